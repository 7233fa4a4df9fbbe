import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from formwatch.errors import StorageError
from formwatch.storage.database import explained
from formwatch.storage.folder import claim
from formwatch.storage.folder_check import FolderCheck
from formwatch.storage.models import ModelStore

SAMPLE = Path(__file__).parents[1] / "formats" / "1" / "demonstration"


@pytest.fixture
def folder(tmp_path):
    with claim(tmp_path, "simulated") as folder:
        yield folder


@pytest.mark.parametrize("content", [b"", b"\n", bytes(44)])
def test_a_damaged_token_is_kept_replaced_and_reported(folder, content):
    folder.token_file("plc").write_bytes(content)
    token = folder.token("plc")
    assert (len(token), folder.token("plc")) == (43, token)
    check = FolderCheck(folder)
    check.run()
    ((name, problem),) = check.problems.items()
    assert (folder.root / name).read_bytes() == content
    assert problem.startswith("token-plc was damaged")


@pytest.mark.parametrize("whole_folder", [False, True])
def test_deleted_models_are_put_back_with_the_latest_change(folder, whole_folder):
    shutil.copy(SAMPLE / "models.sqlite", folder.models)
    store = ModelStore(folder.models, "wire")
    with closing(FolderCheck(folder)) as check:
        check.run()
        store.put_in_force(store.versions()[-1], rolling_back=False)
        versions = store.versions()
        shutil.rmtree(folder.records) if whole_folder else folder.models.unlink()
        with pytest.raises(StorageError, match="try again"):
            store.last_in_force("default")
        check.run()
    assert "has been put back" in check.problems["models.sqlite"]
    assert ModelStore(folder.models, "wire").versions() == versions


def test_an_error_on_a_full_disk_names_that_cause(folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(StorageError, match="the disk is full"), explained(folder.history):
        raise sqlite3.OperationalError("disk I/O error")
