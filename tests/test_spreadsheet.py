import io
from datetime import date, datetime, timedelta, timezone

import numpy as np
import openpyxl

from formwatch.spreadsheet import to_csv, to_workbook, to_xlsx


def test_each_value_keeps_its_type_in_excel():
    row = {
        "=header": "=1+1",
        "array": "{=SUM(A1)}",
        "link": "https://example.com",
        "lot": "007",
        "index": np.float32(3.5),
        "count": np.int64(4),
        "valid": True,
        "unknown": None,
        "nan": float("nan"),
        "time": datetime(2026, 3, 1, 14, 30, tzinfo=timezone(timedelta(hours=2))),
        "day": date(2026, 3, 1),
        "bands": [1.5, 2.25],
        "types": {"shive": 2, "bark": 1},
    }
    header, cells = openpyxl.load_workbook(io.BytesIO(to_xlsx(list(row), [row]))).active.rows
    assert [cell.value for cell in header] == list(row)
    assert all(cell.data_type != "f" and not cell.hyperlink for cell in header + cells)
    values = [cell.value for cell in cells]
    assert values[:9] == [
        "=1+1",
        "{=SUM(A1)}",
        "https://example.com",
        "007",
        3.5,
        4,
        True,
        None,
        None,
    ]
    assert [value.isoformat() for value in values[9:11]] == [
        "2026-03-01T14:30:00",
        "2026-03-01T00:00:00",
    ]
    assert values[11:] == ["1.5, 2.25", "shive: 2, bark: 1"]


def test_csv_joins_names_and_never_starts_a_formula():
    rows = [{"grades": ["=80 g", "90 g"], "bands": [1, 2]}]
    assert to_csv(["grades", "bands"], rows) == 'grades,bands\n"\'=80 g, 90 g","[1, 2]"\n'


def test_a_sheet_name_is_made_acceptable_to_excel():
    content = to_workbook({"J/W 1.000": (["a"], []), "x" * 40: (["b"], [{"b": 1}])})
    assert openpyxl.load_workbook(io.BytesIO(content)).sheetnames == ["J_W 1.000", "x" * 31]
