import pytest

from earmark import EarmarkError
from earmark.evaluation import Benchmark, evaluate


@pytest.fixture
def labelled(alarm_wav, tmp_path):
    (tmp_path / "audio").mkdir()
    alarm_wav.rename(tmp_path / "audio/a.wav")

    def benchmark(row):
        (tmp_path / "labels.tsv").write_text(f"filename,onset,offset,event_label\na.wav,{row}\n")
        return Benchmark.read(tmp_path)

    return benchmark


def test_labels_match_however_they_are_typed(model, labelled):
    assert evaluate(model, labelled("3,5.5,Alarm.")).classes["alarm"]["hit_f1"] == 1
    assert labelled("3,4,Running water").truth_for(model.labels)["a.wav"][0].label == "running_water"


@pytest.mark.parametrize(
    ("row", "cause"),
    [("3,5.5,Rauchmelder", "none of the model's classes"), ("3000,5500,alarm", "in seconds")],
)
def test_labels_that_could_only_score_zero_are_refused(model, labelled, row, cause):
    with pytest.raises(EarmarkError, match=cause):
        evaluate(model, labelled(row))
