"""The `%%warpdelta` cell magic."""

import argparse
import keyword
import linecache
import shlex
import sys
from dataclasses import dataclass
from types import CodeType
from typing import Any, NoReturn

from warpdelta.api.comparison import Comparison, compare
from warpdelta.api.live import record
from warpdelta.api.profile import Profile
from warpdelta.capture.placement.reach import names_in
from warpdelta.system.errors import InputError

_USAGE = "%%warpdelta [NAME] [--repeat N] [--stalls] [--origins] [--against NAME]"


def register_if_in_ipython() -> None:
    ipython = sys.modules.get("IPython")
    if shell := ipython and ipython.get_ipython():
        load_ipython_extension(shell)


def load_ipython_extension(shell: Any) -> None:
    """IPython calls this for `%load_ext warpdelta`."""

    def warpdelta(line: str, cell: str) -> Profile | Comparison:
        """Record the cell's GPU work. It needs a GPU.

        Args:
            NAME: Keep the profile in this variable.
            --repeat N: Warm up, then run the cell N times, so that its times have intervals.
            --stalls: Run it up to 120 more times, for stall reasons, source lines and causes.
            --origins: Find the Python line behind each kernel, as --repeat does anyway.
            --against NAME: Compare it with the profile in that variable.

        Returns:
            The cell's Profile or, with --against, the Comparison.

        Example:
            %%warpdelta new --repeat 50 --against old
            kernel(grid, block, arguments)
        """
        return _record_cell(shell, _Options().parse_args(shlex.split(line, comments=True)), cell)

    shell.register_magic_function(warpdelta, "cell")


class _Options(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False)
        self.add_argument("name", nargs="?")
        self.add_argument("--repeat", type=int, default=1)
        self.add_argument("--stalls", action="store_true")
        self.add_argument("--origins", action="store_const", const=True)
        self.add_argument("--against")

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. Usage: {_USAGE}")


@dataclass
class _Cell:
    code: CodeType
    namespace: dict[str, Any]

    def __call__(self) -> None:
        exec(self.code, self.namespace)

    def __reduce__(self) -> tuple[Any, ...]:
        """For ncu's process, pickle only the variables that the cell uses, not the notebook's."""
        used = {
            name: self.namespace[name] for name in names_in(self.code) if name in self.namespace
        }
        lines = linecache.getlines(self.code.co_filename)
        return _cell_elsewhere, (self.code, used | {"__name__": "__main__"}, lines)


def _cell_elsewhere(code: CodeType, namespace: dict[str, Any], lines: list[str]) -> _Cell:
    linecache.cache[code.co_filename] = (0, None, lines, code.co_filename)
    return _Cell(code, namespace)


def _record_cell(shell: Any, options: argparse.Namespace, cell: str) -> Profile | Comparison:
    if options.name and (not options.name.isidentifier() or keyword.iskeyword(options.name)):
        raise InputError(f"{options.name!r} cannot name a variable. Usage: {_USAGE}")
    baseline = shell.user_ns.get(options.against)
    if options.against and not isinstance(baseline, Profile):
        raise InputError(f"--against {options.against}: no variable of that name holds a profile.")
    source = shell.transform_cell(cell)
    # Register the text with IPython, so that tracebacks and Triton can find the cell's lines.
    code = compile(source, shell.compile.cache(source), "exec")
    profile = record(
        _Cell(code, shell.user_ns),
        label=options.name or "cell",
        repeat=options.repeat,
        stalls=options.stalls,
        origins=options.origins,
    )
    if options.name:
        shell.user_ns[options.name] = profile
    return profile if baseline is None else compare(baseline, profile)
