"""Samples and counts by instruction, as a profile's tables of source and machine code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from warpdelta.capture.sampling.disassembly import Instruction
from warpdelta.capture.sampling.readings import ByInstruction
from warpdelta.model.schema import EXECUTION_COUNTS
from warpdelta.readers.tables.paths import shortest_unique_tails

_LINE = ["kernel", "file", "line"]


@dataclass(frozen=True)
class KernelCode:
    kernel: str  # as the tables spell it
    instructions: Sequence[Instruction]
    samples: ByInstruction
    sampled_launches: int
    counts: ByInstruction
    counted_launches: int


def code_tables(
    kernels: Sequence[KernelCode], texts: Mapping[str, Sequence[str]]
) -> dict[str, pd.DataFrame]:
    """`texts` has the lines of each file that the instructions name, or none where it is gone."""
    # Without samples the causes would take every instruction to be free of waits.
    kernels = [code for code in kernels if code.samples]
    tables = {"stalls": _stalls(kernels)} if kernels else {}
    kernels = [code for code in kernels if code.instructions]
    if not kernels:
        return tables
    files = shortest_unique_tails(texts)
    reasons = sorted({name for code in kernels for own in code.samples.values() for name in own})
    sass = pd.concat([_sass(code, reasons, files) for code in kernels], ignore_index=True)
    owners = pd.DataFrame(
        [
            (code.kernel, files[path], line, instruction.address)
            for code in kernels
            for instruction in code.instructions
            for path, line in dict.fromkeys(instruction.places)
        ],
        columns=[*_LINE, "address"],
    )
    tables["sass"] = sass
    if owners.empty:
        return tables
    sources = pd.DataFrame(
        [(files[path], *line) for path, lines in texts.items() for line in enumerate(lines, 1)],
        columns=["file", "line", "source"],
    ).astype({"file": owners["file"].dtype, "line": int, "source": "string"})
    summed = ["samples", "instructions", *reasons]
    lines = (
        owners.merge(sass[["kernel", "address", *summed]])
        .groupby(_LINE, as_index=False)[summed]
        .sum(min_count=1)
        .merge(sources, how="left")
    )
    lines["source"] = lines["source"].fillna("").str.strip()
    lines["share"] = lines["samples"] / lines["kernel"].map(sass.groupby("kernel")["samples"].sum())
    return tables | {"lines": lines, "line_instructions": owners, "sources": sources}


def _stalls(kernels: Sequence[KernelCode]) -> pd.DataFrame:
    by_kernel = {code.kernel: pd.DataFrame(code.samples.values()).sum() for code in kernels}
    sums = pd.DataFrame(by_kernel).T.fillna(0).rename_axis(index="kernel")
    shares = sums.div(sums.sum(axis="columns"), axis="index").reset_index()
    return shares.melt("kernel", var_name="reason", value_name="share").assign(family="pc_samples")


def _sass(code: KernelCode, reasons: list[str], files: Mapping[str, str]) -> pd.DataFrame:
    addresses = [instruction.address for instruction in code.instructions]

    def per_launch(found: ByInstruction, columns: Sequence[str], launches: int) -> pd.DataFrame:
        table = pd.DataFrame.from_dict(found, orient="index").reindex(addresses, columns=[*columns])
        # What was not collected at all stays missing, so that it does not read as 0.
        absent = 0 if found else float("nan")
        return table.astype(float).fillna(absent).reset_index(drop=True) / launches

    samples = per_launch(code.samples, reasons, code.sampled_launches)
    innermost = [each.places[0] if each.places else None for each in code.instructions]
    listing = pd.DataFrame(
        {
            "kernel": code.kernel,
            "address": addresses,
            "file": pd.array([place and files[place[0]] for place in innermost], "string"),
            "line": pd.array([place and place[1] for place in innermost], "Int64"),
            "instruction": [instruction.text for instruction in code.instructions],
            "samples": samples.sum(axis="columns", min_count=1),
        }
    )
    counts = per_launch(code.counts, EXECUTION_COUNTS, code.counted_launches)
    return pd.concat([listing, counts, samples], axis="columns")
