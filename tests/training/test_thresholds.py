import numpy as np

from earmark.training.thresholds import GRID, best_rows

PEAK_AT_HALF = 1 - (GRID[:, None] - 0.5) ** 2 * [1, 8, 1]
FALSE = 2.0 * (GRID[:, None] < [0.79, 0.79, 0])


def chosen(false, budget):
    return GRID[best_rows(PEAK_AT_HALF, false, false_per_hour=budget)].round(2).tolist()


def test_within_the_budget_each_class_gets_its_best_f1():
    assert chosen(FALSE, 4) == [0.5, 0.5, 0.5]


def test_over_the_budget_the_class_that_loses_least_gives_way():
    assert chosen(FALSE, 2) == [0.8, 0.5, 0.5]
    assert chosen(FALSE, 0) == [0.8, 0.8, 0.5]


def test_false_events_that_no_threshold_stops_cost_no_f1():
    assert chosen(np.full_like(FALSE, 50), 0) == [0.5, 0.5, 0.5]
