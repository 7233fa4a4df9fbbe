import pytest

from formwatch.errors import StorageError, UsageError
from formwatch.storage.trials import TrialStore


@pytest.mark.parametrize("name", ["../x", "..", "=1+1", "80 g/m² Kraft", "C:\\x", "%2F", "a."])
def test_a_name_stays_text_and_inside_the_folder(tmp_path, name):
    store = TrialStore(tmp_path / "trials", 100)
    store.add(name, name, "1.png", b"frame")
    (trial,) = store.trials()
    assert (trial.trial, trial.frames) == (name, {name: 1})
    assert list(tmp_path.rglob("*.png")) == list(tmp_path.glob("trials/*/*/1.png"))
    store.remove(trial)
    assert list(tmp_path.rglob("*")) == [tmp_path / "trials"]


def test_a_name_too_long_for_a_folder_is_refused(tmp_path):
    with pytest.raises(UsageError, match="320 bytes"):
        TrialStore(tmp_path, 100).add("🙂" * 80, "a", "1.png", b"frame")


def test_the_quota_counts_what_an_earlier_run_saved(tmp_path):
    TrialStore(tmp_path, 10).add("blades", "a", "1.png", b"123456")
    store = TrialStore(tmp_path, 10)
    assert store.has_room()
    with pytest.raises(StorageError, match="quota"):
        store.add("blades", "a", "2.png", b"123456")
