"""The panels that the report and the explorer are made of, and the figures behind the others."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import pandas as pd
from markupsafe import Markup

from warpdelta.views import figures, missing
from warpdelta.views.blocks import Block, left_out
from warpdelta.views.causes import cause_rows, limit_line
from warpdelta.views.origins import origin_folds
from warpdelta.views.page import side_data
from warpdelta.views.page.any_pair import AnyPair
from warpdelta.views.pairs import (
    IndexedProfile,
    Pair,
    all_sides,
    are_many,
    kernel_names,
    leading_kernel,
)
from warpdelta.views.plots.occupancy import occupancy_plot
from warpdelta.views.plots.plot import Plot
from warpdelta.views.plots.rates import MOST_RATES, rate_names, rates_caption
from warpdelta.views.renderers.html import render
from warpdelta.views.source.page_data import SourceData
from warpdelta.views.steps import steps_of
from warpdelta.views.summary import builds, outline
from warpdelta.views.summary.rates import rate_table
from warpdelta.views.text import cell_text

MOST_TABLE_ROWS = 600
# The stalls are in the panel beside the summary.
_ROOM = outline.Room(findings=MOST_TABLE_ROWS, kernels=MOST_TABLE_ROWS, stalls=0, others=8)


class Panels:
    """Text by key. A key is a name and the numbers of its arguments, such as 'why/0/2/5'.

    Python draws what takes a decision, as HTML. Stalls, metrics and source lines are JSON, by side:
    there are too many pairs and kernels to draw them all, so the page sets two sides together.
    """

    def __init__(self, pairs: Sequence[Pair], *, source: bool = True) -> None:
        self.pairs, self.sides, self.names = pairs, all_sides(pairs), kernel_names(pairs)
        self.kernels, self.with_source = list(self.names), source
        self.pair, self.source = AnyPair(pairs), SourceData(self.sides, code=source)
        self._numbers = {side.variant: number for number, side in enumerate(self.sides)}
        self._timing_plots = cache(
            lambda own: [figures.timing(own, self.names), figures.ranges(own)]
        )
        metrics, side, kernel = side_data.Metrics(), self.sides, self.kernels
        explained, judged = self.pair.explained, self.pair.judged

        def of_pair(draw: Callable[..., Any], pair: Callable[[int, int], Pair] = explained) -> Any:
            return lambda old, new, *own: draw(pair(old, new), *(kernel[k] for k in own))

        def of_side(give: Callable[..., Any]) -> Any:
            return lambda number, *own: give(side[number], *(kernel[k] for k in own))

        self._makers: dict[str, Callable[..., Any]] = {
            "summary": of_pair(self._summary),
            "verdicts": of_pair(self._summary, judged),
            "outcome": of_pair(self._outcome, judged),
            "csv": of_pair(lambda pair: _csv(pair.ranked.head(MOST_TABLE_ROWS))),
            "ladder_csv": self._ladder_csv,
            "timing": of_pair(self._timing),
            "origins": of_pair(self._origins, judged),
            "timeline": of_pair(self._timeline),
            "roofline": of_pair(self._roofline),
            "build": of_pair(self._build),
            "rates": of_pair(self._rates),
            "why": of_pair(self._why),
            "facts": of_pair(lambda pair, own: self._why(pair, own, causes=False)),
            "occupancy": of_pair(self._occupancy),
            "launches": lambda number: self._launches(kernel[number]),
            "stalls": of_side(side_data.stalls),
            "metric_names": of_side(metrics.names),
            "metrics": of_side(metrics.values),
            "rules": of_side(self._rules),
            "lines": of_side(self.source.lines),
            "owners": of_side(self.source.owners),
            "sass": of_side(self.source.sass),
            "blames": of_side(self.source.blames),
            "files": lambda old, new: self.source.files(side[old], side[new]),
            "diff": self.source.diff,
        }

    def __getitem__(self, key: str) -> str:
        name, *numbers = key.split("/")
        made = self._makers[name](*map(int, numbers))
        return made if isinstance(made, str) else side_data.as_json(made)

    def _is_featured(self, pair: Pair) -> bool:
        """Whether it is one of a few candidates against the baseline, which are shown together."""
        return pair in self.pairs and not are_many(self.pairs)

    def _beside(self, pair: Pair) -> tuple[Pair, ...]:
        """What a plot of several variants draws with this pair."""
        return tuple(self.pairs) if self._is_featured(pair) else (pair,)

    def _summary(self, pair: Pair) -> Markup:
        # A featured pair's headline stands above the panel, as a card to choose.
        blocks: list[Block] = [] if self._is_featured(pair) else [outline.headline(pair)]
        blocks += outline.details(pair, self.names, _ROOM, source=self.with_source)
        left = "" if pair.explained else missing.FINDINGS_LEFT_OUT
        return render("details", blocks=blocks, left_out=left)

    def _outcome(self, pair: Pair) -> dict[str, Any]:
        """The verdict in a few words, for every tab, and the kernel to look at first."""
        return {
            "verdict": render("outcome", head=outline.headline(pair)),
            "kernel": self.names.ids.get(leading_kernel(pair, self.names)),
        }

    def _ladder_csv(self) -> str:
        figures = ("before_ns", "after_ns", "ratio", "ratio_low", "ratio_high")
        rows = [
            {"variant": step.label, "baseline": self.sides[0].label, "per": step.total.per}
            | {name: getattr(step.total, name) for name in figures}
            | {"elapsed_ratio": step.elapsed.ratio if step.elapsed else None}
            | {"verdict": step.verdict, "doubt": step.doubt, "result": step.output.verdict}
            | {"previous": step.step.previous}
            | {f"step_{name}": getattr(step.step, name) for name in figures[2:]}
            | {"step_verdict": step.step_word}
            for step in steps_of(self.pairs)
        ]
        return _csv(pd.DataFrame(rows).dropna(axis=1, how="all"))

    def _timing(self, pair: Pair) -> Markup:
        kernels, ranges = self._timing_plots(self._beside(pair))
        waterfall = figures.waterfall(pair, self.names) if pair.compared else None
        return render("plots", plots=[plot for plot in (kernels, waterfall, ranges) if plot])

    def _origins(self, pair: Pair) -> Markup:
        folds = origin_folds(pair, self.names, source=self.with_source)
        return render("origins", **folds._asdict())

    def _timeline(self, pair: Pair) -> Markup:
        return render("plots", plots=[figures.timeline(pair, self.names)])

    def _roofline(self, pair: Pair) -> Markup:
        if all(side.profile.metrics.empty for side in pair.sides):
            return Markup()  # the panel of metrics below it says how to record them
        return render("plots", plots=[figures.roofline(pair, self.names)])

    def _build(self, pair: Pair) -> Markup:
        blocks: list[Block] = [*builds.resource_table(*pair.resources, self.names, MOST_TABLE_ROWS)]
        blocks += builds.ptx_sizes(pair.before.profile.ptx, pair.after.profile.ptx)
        if pair.compared:
            blocks += builds.flag_table(pair.tables["flags"], pair.variants, MOST_TABLE_ROWS)
        blocks += builds.common_flags([side.profile.flags for side in pair.sides])
        return render("build", blocks=blocks, compared=pair.compared, no_data=missing.RESOURCES)

    def _rates(self, pair: Pair) -> Markup:
        names = rate_names([pair.rates])
        if not names:
            return render("plots", plots=[figures.rates([pair])])
        return render(
            "rates",
            blocks=rate_table(pair.rates, pair.variants, MOST_RATES),
            plots=[
                plot for name in names[:MOST_RATES] if (plot := figures.rates([pair], name)).data
            ],
            left_out=left_out(len(names) - MOST_RATES, "rate"),
            caption=rates_caption(compared=pair.compared),
        )

    def _why(self, pair: Pair, kernel: str, *, causes: bool = True) -> Markup:
        diagnoses = figures.kernel_diagnoses(pair, kernel) if causes else {}
        stalls = any(len(side.rows("stalls", kernel)) for side in pair.sides)
        no_causes = "" if pair.untimed or not stalls else missing.CAUSES
        if not causes and any(side.diagnoses.of(kernel) for side in pair.sides):
            no_causes = missing.CAUSES_LEFT_OUT
        beside = self._beside(pair)
        return render(
            "why",
            resources=builds.resource_facts(list(pair.resources_of(kernel).values())),
            sides=pair.variants,
            numbers=self._numbers,
            limits={
                side: limit_line(found, latest=side == pair.after.variant)
                for side, found in diagnoses.items()
            },
            causes=cause_rows(diagnoses),
            no_causes=no_causes,
            stairs=self._stairs(pair, kernel) if pair.untimed else None,
            spread=None if stalls else figures.distribution(beside, self.names, kernel, height=210),
        )

    def _launches(self, kernel: str) -> Markup:
        """Of all the sides. Of many, each trace says whose it is, and the page shows two."""
        many = are_many(self.pairs)
        plots = [
            draw(self.pairs, self.names, kernel, apart=many)
            for draw in (figures.distribution, figures.launches)
        ]
        if many:
            having = [n for n, side in enumerate(self.sides) if kernel in side.durations]
            plots = [
                replace(p, data=[t | {"side": n} for t, n in zip(p.data, having, strict=True)])
                for p in plots
            ]
        return render("plots", plots=[plot for plot in plots if plot.data] or plots[:1])

    def _rules(self, side: IndexedProfile, kernel: str) -> Markup:
        # Users can add rules to Nsight Compute, and their text may quote code.
        own = side.rows("rules", kernel)
        if not len(own) or not self.with_source:
            return Markup()
        rules = own.frame().sort_values("gain", ascending=False).to_dict("records")
        return render("rules", rules=rules, side=side.variant if self.sides[1:] else None)

    def _occupancy(self, pair: Pair, kernel: str) -> Markup:
        archs = {side: row["arch"] for side, row in pair.resources_of(kernel).items()}
        mixes = [
            {row["opcode"]: row["count"] for row in mix if row["arch"] == archs.get(side.variant)}
            for side in pair.sides
            for mix in [side.rows("instruction_mix", kernel).records()]
        ]
        plot, opcodes = self._stairs(pair, kernel), list(builds.opcode_table(mixes))
        return render("occupancy", plot=plot, opcodes=opcodes, compared=pair.compared)

    def _stairs(self, pair: Pair, kernel: str) -> Plot:
        return occupancy_plot(self.names[kernel], pair.resources_of(kernel))


def _csv(table: pd.DataFrame) -> str:
    """With whole names and unrounded figures, safe for a spreadsheet."""
    texts = table.select_dtypes(exclude="number").columns
    table = table.assign(**{c: table[c].map(cell_text, na_action="ignore") for c in texts})
    return table.to_csv(index=False, float_format="%.12g", lineterminator="\n")
