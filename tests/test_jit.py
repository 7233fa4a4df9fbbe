import os
import subprocess
import sys

import numpy as np
import pytest

from formwatch_drivers.jit import read_only

PROGRAM = """
from formwatch_drivers.jit import kernel

@kernel
def is_nan(x):
    return x != x

print(is_nan(float("nan")), len(is_nan.stats.cache_hits))
"""


@pytest.fixture
def run_with_nowhere_to_write(tmp_path):
    """Files stand where the cache folders would go, which stops even root."""
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG"))
    } | {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    command = [sys.executable, tmp_path / "program.py"]
    return lambda: subprocess.check_output(command, env=environment, text=True).strip()


def test_a_read_only_install_with_no_home_still_compiles_once(run_with_nowhere_to_write):
    assert [run_with_nowhere_to_write() for _ in range(2)] == ["True 0", "True 1"]


def test_a_folder_open_to_others_is_not_used(run_with_nowhere_to_write, tmp_path):
    shared = tmp_path / f"formwatch-kernels-{os.getuid()}"
    shared.mkdir()
    shared.chmod(0o777)
    assert run_with_nowhere_to_write() == "True 0"
    assert not list(shared.iterdir())


def test_read_only_leaves_the_callers_array_writable_and_uncopied():
    array = np.zeros((3, 4))
    view = read_only(array)
    array[1, 2] = 7
    assert (view[1, 2], view.flags.writeable) == (7, False)
    assert read_only(array.T).flags.c_contiguous
