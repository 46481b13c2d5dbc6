import pytest

from earmark.common.errors import EarmarkError
from earmark.datasets.labels import read_labels
from earmark.inference.events import Event


@pytest.fixture
def read(tmp_path):
    def read(rows):
        path = tmp_path / "labels.tsv"
        path.write_text("filename\tonset\toffset\tevent_label\n" + rows)
        return read_labels(path)

    return read


def test_events_are_grouped_by_file_and_quiet_files_are_kept(read):
    assert read("a.wav\t2\t3.5\tdog\nb.wav\t\t\t\nc.wav\na.wav\t0\t0\tcat\n") == {
        "a.wav": [Event(2, 3.5, "dog"), Event(0, 0, "cat")],
        "b.wav": [],
        "c.wav": [],
    }


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("a.wav\t2\t1\tdog", "offset 1 is before onset 2"),
        ("a.wav\t-1\t1\tdog", "onset -1 is negative"),
        ("a.wav\t0\tinf\tdog", "offset is 'inf'"),
        ("a.wav\t\t\tdog", "onset is empty"),
        ("a.wav\t0\t1\t", "event_label is empty"),
        ("\t0\t1\tdog", "filename is empty"),
    ],
)
def test_a_bad_row_is_named(read, row, cause):
    with pytest.raises(EarmarkError, match=rf"labels\.tsv: line 2: {cause}"):
        read(row)


def test_desed(shared):
    labels = read_labels(shared / "data/formats/desed/validation.tsv")
    assert len(labels) == 1168
    assert len({event.label for events in labels.values() for event in events}) == 10
    assert [] in labels.values()


def test_an_unlikely_label_is_no_event_but_an_unlikely_detection_is(tmp_path):
    (path := tmp_path / "a.csv").write_text("filename,onset,offset,event_label,confidence\na,0,1,dog,0.02")
    assert read_labels(path) == {"a": []}
    assert read_labels(path, detections=True) == {"a": [Event(0, 1, "dog")]}
