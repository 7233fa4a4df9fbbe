import csv
import io

import pytest

from formwatch.errors import FormwatchError
from formwatch.files import write_atomically
from formwatch.spreadsheet import to_csv


def test_a_failed_write_names_the_file_and_leaves_nothing(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(FormwatchError, match="taken"):
        write_atomically(tmp_path / "taken", b"new")
    assert [path.name for path in tmp_path.iterdir()] == ["taken"]


def test_csv_keeps_text_as_text_and_numbers_as_numbers():
    text = to_csv(["grade", "t2", "q"], [{"grade": "=1+1", "t2": -1.5, "q": None}])
    assert list(csv.reader(io.StringIO(text))) == [["grade", "t2", "q"], ["'=1+1", "-1.5", ""]]
