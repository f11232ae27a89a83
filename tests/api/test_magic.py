import io
import pickle
from contextlib import nullcontext

import pytest
from IPython.core.interactiveshell import InteractiveShell

import warpdelta as wd
from builders import row
from scripted_gpu import ScriptedGpu
from warpdelta.api import live
from warpdelta.api.magic import _Cell
from warpdelta.capture.pickling import dump_callables


@pytest.fixture
def shell(monkeypatch):
    gpu = ScriptedGpu()
    monkeypatch.setattr(live, "live_session", lambda: nullcontext(gpu))
    shell = InteractiveShell.instance(user_ns={"gpu": gpu})
    shell.run_line_magic("load_ext", "warpdelta")
    yield shell
    InteractiveShell.clear_instance()


def test_a_cell_runs_once_and_running_it_again_measures_the_new_code(shell):
    shell.user_ns["calls"] = 0
    for duration in (1000, 700):
        shown = shell.run_cell_magic("warpdelta", "run", f"calls += 1\ngpu.launch('k', {duration})")
        assert shown is shell.user_ns["run"]
        assert list(shown.launches["duration_ns"]) == [duration]
    assert shell.user_ns["calls"] == 2


def test_repeated_cells_are_compared(shell):
    shell.run_cell_magic("warpdelta", "old --repeat 20", "gpu.launch('k', 2e6)")
    result = shell.run_cell_magic("warpdelta", "--repeat 10 --against old", "gpu.launch('k', 1e6)")
    total = row(result.total)
    assert (total["verdict"], total["ratio"], total["per"]) == ("faster", 0.5, "call")


def test_a_failing_cell_keeps_the_earlier_profile(shell):
    earlier = shell.run_cell_magic("warpdelta", "run", "gpu.launch('k', 5)")
    with pytest.raises(ZeroDivisionError):
        shell.run_cell_magic("warpdelta", "run", "1 / 0")
    assert shell.user_ns["run"] is earlier


@pytest.mark.parametrize("line", ["--against nothing", "a.b", "--repeat many", "--repeat 0", "a b"])
def test_a_bad_line_is_refused_before_the_cell_runs(shell, line):
    with pytest.raises(wd.WarpdeltaError):
        shell.run_cell_magic("warpdelta", line, "ran = True")
    assert "ran" not in shell.user_ns


def test_a_cell_travels_with_only_the_variables_that_it_names(tmp_path):
    code = compile("total = sum(scale * n for n in range(4))", "<cell>", "exec")
    file = io.BytesIO()
    dump_callables(_Cell(code, {"scale": 10, "unpicklable": (n for n in ())}), file, tmp_path)
    copy = pickle.loads(file.getvalue())
    copy()
    assert copy.namespace["total"] == 60


@pytest.mark.parametrize(("line", "is_watched"), [("", False), ("--origins", True)])
def test_a_lone_run_is_watched_for_its_origins_on_request(shell, line, is_watched):
    profile = shell.run_cell_magic("warpdelta", line, "gpu.launch('k', 1e6)")
    assert profile.launches["line"].notna().all() == is_watched
