"""What was decided of one pair, as plain values. A ladder has hundreds, and tables are slow."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from warpdelta.analysis.columns import Row, first_row, plain_rows
from warpdelta.analysis.comparison_data import COMPARISON_TABLES
from warpdelta.analysis.findings.finding import Finding, findings_in
from warpdelta.analysis.outputs.verdict import Agreement, OutputVerdict
from warpdelta.model.schema import table_of


class Judged(NamedTuple):
    """The pair's rows of the tables of these names. A lone row has its columns as attributes."""

    timing: list[Row]
    total: Any
    elapsed: Any  # None where it is unknown
    headline: Any
    outputs: OutputVerdict
    findings: list[Finding]

    @classmethod
    def of(cls, tables: Mapping[str, pd.DataFrame]) -> "Judged":
        lone = ("total", "elapsed", "headline", "outputs")
        total, elapsed, headline, outputs = (first_row(tables[name]) for name in lone)
        output = OutputVerdict(Agreement(outputs.verdict), outputs.text)
        findings = findings_in(tables["findings"])
        return cls(plain_rows(tables["timing"]), total, elapsed, headline, output, findings)

    def tables(self) -> dict[str, pd.DataFrame]:
        rows = {
            "timing": self.timing,
            "total": [vars(self.total)],
            "elapsed": [vars(self.elapsed)] if self.elapsed else [],
            "headline": [vars(self.headline)],
            "outputs": [{"verdict": self.outputs.verdict.value, "text": self.outputs.text}],
            "findings": [finding.row() for finding in self.findings],
        }
        return {name: table_of(own, COMPARISON_TABLES[name]) for name, own in rows.items()}
