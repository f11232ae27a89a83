"""Short sentences about a comparison, each from the rule of its kind."""

import importlib
import pkgutil
from collections.abc import Iterable

from warpdelta.analysis.findings import rules
from warpdelta.analysis.findings.evidence import Evidence
from warpdelta.analysis.findings.finding import Finding, Kind, Severity, Side
from warpdelta.analysis.findings.rule import REGISTERED, Rule

for _module in pkgutil.iter_modules(rules.__path__, f"{rules.__name__}."):
    importlib.import_module(_module.name)

RULES = {kind: REGISTERED[kind] for kind in Kind}


def find_all(evidence: Evidence, wanted: Iterable[Rule]) -> list[Finding]:
    """These rules' findings, most important first, with one kernel's explanations together."""
    findings = [finding for rule in wanted for finding in rule.find(evidence)]
    explained = [f.kernel for f in findings if f.severity is Severity.EXPLANATION]
    places = {kernel: place for place, kernel in enumerate(evidence.by_importance(explained))}

    def importance(finding: Finding) -> tuple[int, int]:
        # A fault that only the baseline has, such as debug code, may be the whole gain.
        severity = Severity.WARNING if finding.side is Side.BASELINE else finding.severity
        place = places.get(finding.kernel or "", 0) if severity is Severity.EXPLANATION else 0
        # What to fix next belongs on the first screen, whichever kernel it is in.
        return list(Severity).index(severity), 0 if finding.kind is Kind.NEXT_FIX else place

    return sorted(findings, key=importance)
