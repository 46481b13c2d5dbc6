"""The study's plots. `python benchmarks/study/figures.py` draws them again from the stored results."""

import json
from pathlib import Path

from matplotlib.figure import Figure
from systems import Row, in_a_packet

NAMES = {
    "earmark": "earmark",
    "none": "uncompressed",
    "sedac": "SEDAC",
    "deepcod": "DeepCOD",
    "bottlefit": "BottleFit",
    "loudest": "loudest",
    "even": "evenly spaced",
    "random": "random",
    "gate": "gate",
    "denoised-gate": "denoised gate",
}
COLOURS = {kind: f"C{number}" for number, kind in enumerate(NAMES)} | {"earmark": "C3", "deepcod": "C0"}
SCORES = {"segment_f1": "segment F1", "hit_f1": "hit F1 (the paper's)"}
LOSSES = {
    "plain": "plain",
    "weighted": "weighted",
    "selected": "selected\nonly",
    "presence": "with\npresence",
    "more-presence": "presence\n× 10",
}


def draw(results, folder):
    runs = {Row(*(run[field] for field in Row._fields)): run for run in results["runs"]}
    for name, panels, plot in (
        ("bytes", 2, against_bytes),
        ("losses", 3, losses),
        ("selection", 3, selection),
        ("costs", 2, lambda axes, _: costs(axes, results["sensor_costs"])),
    ):
        figure = Figure((11, 4.4 if name == "bytes" else 3.3), layout="constrained")
        axes = figure.subplots(1, panels)
        plot(axes, runs)
        for each in axes:
            each.spines[["top", "right"]].set_visible(False)
            each.tick_params(labelsize=8)
        figure.savefig(folder / f"study-{name}.png", dpi=90)


def against_bytes(axes, runs):
    """Figure 13, on real bytes."""
    shown = {
        row: run
        for row, run in runs.items()
        if row.detector == "conformer" and not row.weak and row.loss in ("presence", "everywhere")
    }
    for each, (score, title) in zip(axes, SCORES.items(), strict=True):
        each.axvline(244, color="0.8", zorder=0)
        for kind, name in NAMES.items():
            ours = {row: run for row, run in shown.items() if row.kind == kind}
            points = [(run["mean_bytes"], run[score]) for run in ours.values()]
            look = {"marker": "*", "s": 90, "zorder": 3} if kind == "earmark" else {}
            each.scatter(*zip(*points, strict=True), color=COLOURS[kind], label=name, **look)
            published = sorted(
                (run["mean_bytes"], run[score]) for r, run in ours.items() if not r.packet_bytes
            )
            each.plot(*zip(*published, strict=True), color=COLOURS[kind])
        for row, run in shown.items():
            if row.kind == "sedac" and not row.seed:
                place = (run["mean_bytes"], run[score])
                each.annotate(f"{100 * row.share:g}%", place, (6, -9), textcoords="offset points", size=8)
        each.set(xscale="log", xlabel="bytes sent for each 2.5 s", ylabel=title)
        each.set_xticks([244, 500, 1000, 2000, 4000], [244, 500, 1000, 2000, 4000])
        each.set_xticks([], minor=True)
    axes[1].legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def losses(axes, runs):
    """Figure 10."""
    cases = (("conformer", 0.25), ("conformer", 0.125), ("fdy-crnn", 0.25))
    for each, (detector, share) in zip(axes, cases, strict=True):
        rows = {name: Row("sedac", share, loss=loss, detector=detector) for loss, name in LOSSES.items()}
        _bars(each, {name: runs[row]["hit_f1"] for name, row in rows.items() if row in runs})
        each.axhline(
            runs[Row("none", detector=detector)]["hit_f1"], color="0.4", ls="--", label="uncompressed"
        )
        each.set(title=f"{detector}, SEDAC at {100 * share:g}%", ylim=(0, 0.75))
    axes[0].set_ylabel(SCORES["hit_f1"])
    axes[0].legend(frameon=False)


def selection(axes, runs):
    """Figures 11 and 12."""
    systems = {
        "uncompressed": Row("none"),
        "earmark": in_a_packet("earmark"),
        "SEDAC\n25%": Row("sedac", 0.25),
        "SEDAC\n12.5%": Row("sedac", 0.125),
    }
    for offset, weak, label in ((-0.2, False, "labels with times"), (0.2, True, "weak labels alone")):
        values = [runs[row._replace(weak=weak)]["hit_f1"] for row in systems.values()]
        bars = axes[0].bar([at + offset for at in range(len(systems))], values, 0.4, label=label)
        axes[0].bar_label(bars, fmt="%.2f", size=8)
    axes[0].set_xticks(range(len(systems)), systems)
    axes[0].set(title="hit F1", ylim=(0, 0.85))
    axes[0].legend(frameon=False, fontsize=8)
    choosers = {"SEDAC": Row("sedac", 0.25), "SEDAC,\nweak": Row("sedac", 0.25, weak=True)}
    choosers |= {kind: Row(kind, 0.25) for kind in ("loudest", "even", "random")}
    titles = {
        "events_reached": "events that hold a selected frame",
        "blocks_in_events": "selected frames in events",
    }
    for each, (figure, title) in zip(axes[1:], titles.items(), strict=True):
        _bars(each, {name: runs[row][figure] for name, row in choosers.items()})
        each.set(title=f"{title}, at 25%", ylim=(0, 1.1))


def costs(axes, counted):
    """Figure 14."""
    titles = {"memory_bytes": "KB of memory, at a byte a value", "macs": "thousands of MACs a window"}
    for each, (figure, title) in zip(axes, titles.items(), strict=True):
        _bars(each, {NAMES[kind]: cost[figure] / 1000 for kind, cost in counted.items()}, "%.0f")
        each.set_title(title)


def _bars(axes, values, form="%.2f"):
    axes.bar_label(axes.bar(list(values), list(values.values())), fmt=form, size=8)


if __name__ == "__main__":
    root = Path(__file__).parents[2]
    draw(json.loads((root / "benchmarks/results/study.json").read_text()), root / "docs/images")
