"""The profile that users hold, and how they get one from files."""

from concurrent.futures import Executor
from typing import Self

import pandas as pd

from warpdelta.analysis.causes import Diagnosis
from warpdelta.api.plotting import Views
from warpdelta.api.presentation import FilePath
from warpdelta.model.block_sizes import BlockSizes, with_block_sizes
from warpdelta.model.checking import CheckedProfileData
from warpdelta.model.origins import summarise_origins
from warpdelta.model.profile_data import ProfileData
from warpdelta.model.saved import save_profile
from warpdelta.readers.join.exports import join
from warpdelta.readers.load import load_files
from warpdelta.system.exhaustion import explaining_exhaustion


class Profile(Views, CheckedProfileData):
    """One program's execution, as pandas tables. `load`, `record` and `compile` make one.

    To make your own, pass any of the tables. Columns that you leave out stay missing, and a
    misspelt one is an error. Times are in nanoseconds. The manual lists every column.

    Attributes:
        meta: The label, the GPU, the timer, tools, parameters and notes.
        launches, first_launches, transfers: Each kernel launch, those of the very first call,
            and each copy or memset.
        calls: The elapsed time of each call of a live measurement.
        range_calls: Each call of an NVTX range.
        kernels, ranges: Their sums by name, derived if left out.
        stalls, metrics: Stall reasons and hardware metrics, under ncu's names, by kernel.
        rules: The advice of Nsight Compute's own rules, with the gain that it estimates.
        lines, sass, line_instructions, sampling, sources: Samples by source line and by
            instruction, how they were taken, and the source files.
        resources, instruction_mix, ptx, flags: What the compiler made, and was told.
        outputs: Digests of the results.
        counters, rates: What the application itself counted.

    Example:
        >>> import pandas as pd
        >>> launches = pd.DataFrame({"kernel": "scale", "duration_ns": [7000, 7200]})
        >>> wd.Profile(launches=launches).kernels["total_ns"].tolist()
        [14200]
    """

    _place: int | None = None  # among the variants that were measured together; sets its colour

    @classmethod
    def _from_data(cls, data: ProfileData) -> Self:
        profile = cls.__new__(cls)  # the tables have their columns and types already
        vars(profile).update(vars(data))
        return profile

    @property
    def causes(self) -> pd.DataFrame:
        """Why each kernel is slow, the most time to gain first. It needs `metrics`.

        The columns are kernel, cause, gain (the share of the kernel's time that removing this cause
        alone would save), gain_ns (a call or a run), file, line, evidence and advice.
        """
        return Diagnosis(self).causes

    @property
    def limits(self) -> pd.DataFrame:
        """Each kernel's busiest unit, or `latency`, with its bytes and operations a second."""
        return Diagnosis(self).limits

    @property
    def origins(self) -> pd.DataFrame:
        """Who launched each kernel: the innermost operator, and line of your own Python code.

        The columns are kernel, operator, file, line, source, launches and total_ns, the longest
        first. Launches of unknown origin keep a row, so the totals are those of `kernels`.
        """
        return summarise_origins(self)

    def save(self, path: FilePath) -> None:
        """Write the profile to one file, which `load` opens in this and every later release.

        Args:
            path: The file, by convention with the ending `.wdprof`.

        Example:
            >>> wd.example("unused_path").profiles["compiled_out"].save("before.wdprof")
        """
        save_profile(self, path)


@explaining_exhaustion()
def load(
    *files: FilePath | Profile,
    label: str | None = None,
    threads_per_block: BlockSizes | None = None,
    executor: Executor | None = None,
) -> Profile:
    """Open a saved profile, or join any exports of one run, or a folder of them.

    Args:
        files: Paths, whose formats are told by their content. Profiles may stand among them,
            such as a timed one and that of `compile`.
        label: What comparisons call the profile. By default, the first profile's or file's name.
        threads_per_block: Block sizes for a compiler's output, which lacks them: one for all
            kernels, or a dict by kernel name.
        executor: Its workers read the files, one each.

    Returns:
        One profile, with nothing counted twice.

    Raises:
        WarpdeltaError: A file is unknown or damaged, or the files are not of one run.

    Example:
        >>> wd.load("run.nsys-rep", "run.ncu-rep", label="before")  # doctest: +SKIP
    """
    parts: list[ProfileData] = [file for file in files if isinstance(file, Profile)]
    paths = [file for file in files if not isinstance(file, Profile)]
    if paths or not parts:
        parts.append(load_files(paths, executor=executor))
    profile = Profile._from_data(with_block_sizes(join(parts), threads_per_block))
    profile.meta = profile.meta | {"label": label or parts[0].label}
    return profile
