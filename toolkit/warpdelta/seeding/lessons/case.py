"""A slow kernel as a puzzle: its code and symptoms, a guess to check, and then the fix."""

import difflib
import html
import re
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

import warpdelta as wd
from warpdelta.seeding.lessons.checking import Feedback
from warpdelta.seeding.lessons.showing import say
from warpdelta.seeding.lessons.symptoms import SYMPTOMS, UNITS

NOTHING = "nothing"
_TOLERANCE = 0.15  # of the kernel's time, by which a guess of the gain may miss
_BUSY_FROM = 15  # percent


class Case:
    """A kernel with a fault, as recorded on an H100 before and after its fix. It needs no GPU.

    In a notebook it displays its code and its symptoms, but not its cause.

    Args:
        kernel: One of `Case.names()`.

    Attributes:
        causes: Its rows of `Profile.causes`, before the fix.
        measured: The share of its time that the fix saved.

    Example:
        >>> case = lessons.Case("edit_distance")
        >>> case.causes["cause"].tolist(), round(case.measured, 2)
        (['bank_conflicts'], 0.8)
    """

    def __init__(self, kernel: str) -> None:
        self._kernel, self._before = kernel, _profile("before")
        if kernel not in self.names():
            raise wd.WarpdeltaError(f"No case {kernel!r}: choose from {', '.join(self.names())}.")
        sides = [_profile(side).kernels.set_index("name") for side in ("before", "after")]
        self._signature = sides[0]["kernel"][kernel]
        self._times_us = [float(side["total_ns"][kernel]) / 1e3 for side in sides]
        self.causes: pd.DataFrame = self._own(self._before.causes)
        self.measured: float = 1 - self._times_us[1] / self._times_us[0]
        self._metrics = self._own(self._before.metrics).groupby("metric")["value"].mean()

    @staticmethod
    def names() -> list[str]:
        """List the kernels that there are cases of.

        Returns:
            Their names.

        Example:
            >>> len(lessons.Case.names())
            18
        """
        return list(_profile("before").kernels["name"])

    def guess(self, cause: Any, gain: Any) -> Feedback:
        """Check a guess. A wrong one gets a hint, and never raises.

        Args:
            cause: A name from `Profile.causes`, or "nothing" if no edit of that kind would pay.
            gain: The share of the time that its fix saves, from 0 to 1. It may miss by 0.15.

        Returns:
            Feedback, which displays itself in a notebook and is true if both are right.

        Example:
            >>> lessons.Case("edit_distance").guess("divergence", 0.5)
            Not yet. That would show in lanes at work. Here: 29.6 of 32. ...
        """
        if hint := self._hint_on_cause(cause) or self._hint_on_gain(gain):
            return Feedback(False, hint)
        return Feedback(True, f"You said {gain:.0%}, and {self.measured:z.0%} was measured.")

    def reveal(self) -> None:
        """Show, folded away, what warpdelta says of the kernel, its fix and the measurement.

        Example:
            >>> lessons.Case("edit_distance").reveal()
            <IPython.core.display.Markdown object>
        """
        before, after = self._times_us
        edit = difflib.unified_diff(self._source("before"), self._source("after"), n=1, lineterm="")
        lines = ["  ..." if line.startswith("@@") else line for line in list(edit)[3:]]
        say(
            "<details>\n<summary>The cause, the edit and its measurement</summary>",
            self._diagnosis(),
            "\n".join(["```diff", *lines, "```"]),
            f"Measured: {before:,.0f} → {after:,.0f} µs, a gain of **{self.measured:z.0%}**.",
            "</details>",
        )

    def __repr__(self) -> str:
        return f"Case({self._kernel!r})"

    def _repr_markdown_(self) -> str:
        source = self._source("before")
        code = source[: source.index(f"void run_{self._kernel}() {{")]
        launch = next(line.strip() for line in source if "<<<" in line)
        stalls = self._own(self._before.stalls)
        stalls = stalls[stalls["family"] == stalls["family"].iloc[0]].nlargest(2, "share")
        busy = [
            f"{unit} {share:.0f}%" for unit, share in self._busy().items() if share >= _BUSY_FROM
        ]
        rows = {
            "time": f"{self._times_us[0]:,.0f} µs",
            "busy units": ", ".join(busy) or f"none is {_BUSY_FROM}% busy",
            "main stalls": ", ".join(f"`{s.reason}` {s.share:.0%}" for s in stalls.itertuples()),
            **{symptom.name: symptom.read(self._metrics) for symptom in SYMPTOMS.values()},
        }
        table = [f"| {name} | {value} |" for name, value in rows.items()]
        heading = [f"| Symptom | On an {self._before.meta['device']} |", "| :-- | :-- |"]
        return "\n".join(["```cpp", *code, launch, "```", "", *heading, *table])

    def _hint_on_cause(self, cause: Any) -> str:
        causes = list(self.causes["cause"]) or [NOTHING]
        choices = list(dict.fromkeys([*SYMPTOMS, *self._before.causes["cause"], NOTHING]))
        if cause is ...:
            return "Put a cause and a gain in place of the dots, and run this cell again."
        if not (isinstance(cause, str) and cause in choices):
            return f"Give the cause in quotes, as one of: {', '.join(choices)}."
        if cause == causes[0]:
            return ""
        if causes[0] == NOTHING:
            return f"Suppose that you fixed that. {self._busiest()} Would it have less to do?"
        if cause in causes:
            return f"That is there, but another fault hides it. {self._busiest()} What keeps it so?"
        if cause == NOTHING:
            return f"{self._busiest()} Is all of the kernel's work useful?"
        if cause not in SYMPTOMS:
            return "One of the last seven rows has a clearer fault than that."
        if self._busy().iloc[0] < _BUSY_FROM:
            return f"{self._busiest()} No unit is overworked. What do the warps queue for?"
        name, read = SYMPTOMS[cause]
        return f"That would show in {name}. Here: {read(self._metrics)}. {self._busiest()}"

    def _hint_on_gain(self, gain: Any) -> str:
        if not (isinstance(gain, Real) and 0 <= float(gain) <= 1):
            return (
                "The cause is right. Give the gain as the share of the time that is saved, from 0 "
                "to 1: four times as fast is 0.75."
            )
        if abs(float(gain) - self.measured) <= _TOLERANCE:
            return ""
        if self.causes.empty:
            return "If there is nothing to fix, there is nothing to gain."
        if abs(1 - float(gain) - self.measured) <= _TOLERANCE / 2:
            return "The cause is right. Is that the share that is left? Give the share that goes."
        if float(gain) > self.measured:
            return (
                "The cause is right, but the gain is less. Which unit is the busiest after the fix?"
            )
        return (
            "The cause is right, and the gain is more. How little would the units have left to do?"
        )

    def _diagnosis(self) -> str:
        if self.causes.empty:
            return f"warpdelta names no cause. {self._busiest()} Here is the obvious edit anyway:"
        first, *others = self.causes.to_dict("records")
        text = f"warpdelta predicts **{first['gain']:.0%}** for `{first['cause']}`"
        if pd.notna(first["line"]):
            sources = self._before.sources.set_index(["file", "line"])["source"]
            text += f", at `{sources[first['file'], first['line']].strip()}`"
        text += html.escape(f": {first['evidence']}. {first['advice']}", quote=False)
        return text + "".join(
            f" It also finds `{other['cause']}`: {other['gain']:.0%} by itself, and "
            f"{other['gain_next']:.0%} of what the first fix leaves."
            for other in others
        )

    def _busy(self) -> pd.Series:
        busy = pd.Series({unit: self._metrics[metric] for unit, metric in UNITS.items()})
        return busy.sort_values(ascending=False)

    def _busiest(self) -> str:
        busy = self._busy()
        return f"The busiest unit is {busy.index[0]}, at {busy.iloc[0]:.0f}% of its peak."

    def _own(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.loc[table["kernel"].eq(self._signature)]

    def _source(self, side: str) -> list[str]:
        """The kernel, with what stands before it and the function that runs it."""
        text = (_folder() / f"{side}.cu").read_text("utf-8").partition("\n")[2]
        sections = re.findall(r"\n*(.*?^void run_(\w+)\(.*?^})", text, re.DOTALL | re.MULTILINE)
        return next(str(code).splitlines() for code, kernel in sections if kernel == self._kernel)


@cache
def _profile(side: str) -> wd.Profile:
    return wd.load(_folder() / side)


def _folder() -> Path:
    """A wheel has the benchmark's kernels among its data."""
    packaged = wd.data_folder() / "causes"
    return packaged if packaged.is_dir() else packaged.parents[1] / "benchmarks/causes/known"
