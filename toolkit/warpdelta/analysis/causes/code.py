"""One kernel's instructions: how often each ran, what waited for it, and its line."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np
import numpy.typing as npt

from warpdelta.analysis.causes.disassembly import Disassembly, Mask, disassembly
from warpdelta.analysis.causes.instruction import PRODUCERS
from warpdelta.analysis.causes.waits import Waits
from warpdelta.analysis.kernel_rows import KernelRows, Line, Place, Reals, kernel_rows
from warpdelta.model.parameters import COLLECTOR, Collector
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.schema import PROFILE_TABLES
from warpdelta.model.snapshot import snapshot

# An export keeps only the end of a path, so CUDA's own headers are told by their names.
_CUDA_HEADER = re.compile(
    r"(^|/)((sm_\d+_|device_|math_|cuda_|vector_|texture_|surface_|cooperative_groups|mma)\w*\.h(pp)?"
    r"|(cub|thrust|cupy|crt|cooperative_groups|triton/language)/.*|cmath|standard\.py)$"
)


class Code:
    """Each array has one entry for each instruction, in order. All are empty without SASS."""

    def __init__(
        self, sass: KernelRows, lines: KernelRows, owners: KernelRows, knows_inlining: bool
    ) -> None:
        """`knows_inlining` is whether `sass` is sure to have each instruction's innermost line."""
        self._knows_inlining = knows_inlining
        self._sass, self._lines, self._owners = sass.sorted_by("address"), lines, owners
        self._counted: dict[str, Reals] = {}
        self._waits: dict[str, Waits] = {}
        self.samples = self.counted("samples")

    def __len__(self) -> int:
        return len(self._sass)

    @cached_property
    def disassembly(self) -> Disassembly:
        return disassembly(tuple(self._sass.texts("instruction")), tuple(self._addresses))

    def matching(self, pattern: str) -> Mask:
        """The instructions whose opcode, with its modifiers, starts with this pattern."""
        return self.disassembly.matching(pattern)

    def counted(self, column: str) -> Reals:
        """A column of `sass`, with 0 where it was not collected."""
        if column not in self._counted:
            self._counted[column] = _or_zero(self._sass.reals(column))
        return self._counted[column]

    def total(self, chosen: Mask, column: str = "") -> float:
        """These instructions' executions, or their sum of another column of `sass`."""
        return float((self.counted(column) if column else self.executed)[chosen].sum())

    @cached_property
    def executed(self) -> Reals:
        """By warps, a launch. A profile with counts only by line has each line's spread evenly."""
        counted = self.counted("instructions")
        if counted.any() or not len(self._lines):
            return counted
        listed = Counter(self._owners.places())
        sizes = [listed[place] or 1 for place in self._own_places]
        return np.asarray(self._of_line("instructions") / sizes, float)

    @cached_property
    def has_counts(self) -> bool:
        """Whether `executed` is known. That takes far longer to work out."""
        if self.counted("instructions").any():
            return True
        counted = set(compress(self._lines.places(), self._lines.reals("instructions") > 0))
        return not counted.isdisjoint(self._sass.places())

    @cached_property
    def stalls(self) -> dict[str, Reals]:
        """Reason -> the samples that each instruction is to blame for."""
        return {
            reason: self.waits(reason).blamed(own) if reason in PRODUCERS and own.any() else own
            for reason, own in self.sampled.items()
        }

    def waits(self, reason: str) -> Waits:
        if reason not in self._waits:
            self._waits[reason] = Waits(self.disassembly, self.executed, reason)
        return self._waits[reason]

    @cached_property
    def sampled(self) -> dict[str, Reals]:
        """Reason -> the samples that were taken at each instruction."""
        reasons = [name for name in self._sass.table if name not in PROFILE_TABLES["sass"]]
        found = {str(reason): self.counted(str(reason)) for reason in reasons}
        if not any(samples.any() for samples in found.values()):  # known only by line
            reasons = [
                name
                for name, dtype in self._lines.table.dtypes.items()
                if dtype.kind in "iuf" and name not in PROFILE_TABLES["lines"]
            ]
            whole = np.maximum(self._of_line("samples"), 1e-9)
            found = {str(r): self.samples * self._of_line(str(r)) / whole for r in reasons}
        return found

    @cached_property
    def blame(self) -> Reals:
        """The samples of all reasons that each instruction is to blame for."""
        return np.sum(list(self.stalls.values()), axis=0) if self.stalls else self.samples

    @cached_property
    def places(self) -> list[Place | None]:
        """Each instruction's innermost line that is not in one of CUDA's headers."""
        in_headers = [bool(own and _is_cudas(own[0])) for own in self._own_places]
        owners = self._owners.having("address", self._sass.reals("address")[in_headers])
        by_users = [(address, own) for address, own in _owned(owners) if not _is_cudas(own[0])]
        # Functions are defined above their callers, so the lowest line is the innermost.
        callers = dict(sorted(by_users, key=lambda owner: -owner[1][1]))
        places: list[Place | None] = []
        latest_callers: dict[Place, Place] = {}
        for address, own in zip(self._addresses, self._own_places, strict=True):
            if own is None or not _is_cudas(own[0]):
                places.append(own)
                continue
            # An export names the caller of only some of a header line's instructions.
            if address in callers:
                latest_callers[own] = callers[address]
            places.append(latest_callers.get(own, places[-1] if places else None))
        return self._with_routines_at_their_call(places)

    def _with_routines_at_their_call(self, places: list[Place | None]) -> list[Place | None]:
        """The compiler's own routines, such as division, follow the kernel under its last line."""
        calls, returns = self.executed * self.matching("CALL"), self.matching("RET")
        if not calls.any():
            return places
        exits = np.flatnonzero(self.matching("EXIT")[: returns.argmax()]).tolist()
        if not exits:
            return places
        end, caller = exits[-1] + 1, places[calls.argmax()]
        routines = [caller if place in (None, places[end - 1]) else place for place in places[end:]]
        return places[:end] + routines

    @cached_property
    def has_user_lines(self) -> bool:
        return any(self.places)

    @cached_property
    def line_numbers(self) -> npt.NDArray[np.intp]:
        """A number for each of `places`, equal for the instructions of one line."""
        numbers: dict[Place | None, int] = {}
        return np.array([numbers.setdefault(place, len(numbers)) for place in self.places], np.intp)

    def by_line(self, weights: Reals) -> dict[Line, float]:
        """The sum of `weights` over each line's instructions, where that is above 0."""
        sums = zip(self._listed, np.bincount(self.line_numbers, weights).tolist(), strict=True)
        return {line: weight for line, weight in sums if line and weight > 0}

    @cached_property
    def _listed(self) -> list[Line | None]:
        """By their `line_numbers`."""
        sources = dict(zip(self._lines.places(), self._lines.texts("source"), strict=True))
        return [own and Line(own, sources.get(own, "")) for own in dict.fromkeys(self.places)]

    @cached_property
    def _addresses(self) -> list[int]:
        return list(self._sass.reals("address").astype(int).tolist())

    @cached_property
    def _own_places(self) -> list[Place | None]:
        """Each instruction's innermost line."""
        places = self._sass.places()
        if self._knows_inlining:
            return places
        # An export does not say which of two files' lines is inlined into the other. But it names
        # the callers of only some instructions, so the inlined line has many to itself.
        owners = defaultdict(list)
        for address, place in _owned(self._owners):
            owners[address].append(place)
        alone = Counter(own[0] for own in owners.values() if len(own) == 1)
        kernels_file = next((place[0] for place in places if place), None)
        for at, (address, guess) in enumerate(zip(self._addresses, places, strict=True)):
            if guess and len(owners[address]) > 1 and not _is_cudas(guess[0]):
                first_lines = dict(sorted(owners[address], reverse=True))
                rivals = [place for place in first_lines.items() if place[0] != kernels_file]
                places[at] = max([guess, *rivals], key=alone.__getitem__)
        return places

    @cached_property
    def _line_rows(self) -> npt.NDArray[np.intp]:
        """Each instruction's row in `lines`, or -1."""
        rows = {place: row for row, place in enumerate(self._lines.places())}
        return np.array([rows.get(place, -1) for place in self._own_places], np.intp)

    def _of_line(self, column: str) -> Reals:
        return np.append(_or_zero(self._lines.reals(column)), 0)[self._line_rows]


def _or_zero(values: Reals) -> Reals:
    return np.where(np.isnan(values), 0, values)


def _owned(owners: KernelRows) -> list[tuple[float, Place]]:
    """Each instruction's address with each line that it is listed under."""
    owned = zip(owners.reals("address").tolist(), owners.places(), strict=True)
    return [(address, place) for address, place in owned if place]


@lru_cache(2**10)
def _is_cudas(file: str) -> bool:
    return bool(_CUDA_HEADER.search(file))


def code_of_kernels(profile: ProfileData) -> Callable[[str], Code]:
    profile, tables = snapshot(profile), ("sass", "lines", "line_instructions")
    knows_inlining = profile.meta["parameters"].get(COLLECTOR) == Collector.CUPTI

    def code_of(kernel: str) -> Code:
        sass, lines, owners = (kernel_rows(profile, table, kernel) for table in tables)
        return Code(sass, lines, owners, knows_inlining)

    return code_of
