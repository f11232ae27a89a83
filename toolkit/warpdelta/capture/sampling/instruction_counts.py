"""How often each instruction ran and what memory it touched, from kernels that CUPTI patches."""

import ctypes
from collections import defaultdict
from collections.abc import Collection
from functools import cache

import numpy as np

from warpdelta.capture.live.device import keep_primary_context
from warpdelta.capture.sampling.library import Replay, Target, call, ending_with
from warpdelta.capture.sampling.readings import ByInstruction, Function
from warpdelta.capture.sampling.structures import CountChoice, CountedInstruction, CountValue

# All but the last are columns of `sass`.
COUNTS = {
    "instructions": "smsp__sass_inst_executed",
    "threads": "smsp__sass_thread_inst_executed_pred_on",
    "sectors": "smsp__sass_sectors_mem_global",
    "ideal_sectors": "smsp__sass_sectors_mem_global_ideal",
    "wavefronts": "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared",
    "ideal_wavefronts": "smsp__sass_l1tex_pipe_lsu_wavefronts_mem_shared_ideal",
    "local_sectors": "smsp__sass_sectors_mem_local",
}
_WHOLE_GPU = 0


def count_instructions(
    target: Target, chip: bytes, replay: Replay, kernels: Collection[str]
) -> dict[Function, ByInstruction]:
    """The counts of one call, for the kernels of these mangled names."""
    names = _configure(target.device, chip)
    if replay.prepare:
        replay.prepare()
    call("SassMetricsEnable", ctx=target.context, enableLazyPatching=1)
    with ending_with("SassMetricsDisable", ctx=target.context):
        replay.run()
        return _flushed(target.context, names, kernels)


@cache
def _configure(device: int, chip: bytes) -> dict[int, str]:
    """The counts' names by CUPTI's ids.

    The configuration patches nothing, and is left in place: once one has been unset, CUPTI 13.0
    refuses the next as out of memory.
    """
    # As Python exits, CUPTI frees what it has patched, and crashes if CUDA's runtime has let the
    # context go before that. It does wherever the runtime was loaded after CUPTI.
    keep_primary_context(device)
    names = {}
    for name, metric in COUNTS.items():
        found = call("SassMetricsGetProperties", pChipName=chip, pMetricName=metric.encode())
        names[found.metric.metricId] = name
    choices = (CountChoice * len(names))(*((number, _WHOLE_GPU) for number in names))
    call("SassMetricsSetConfig", numOfMetricConfig=len(names), pConfigs=choices, deviceIndex=device)
    return names


def _flushed(
    context: int, names: dict[int, str], kernels: Collection[str]
) -> dict[Function, ByInstruction]:
    held = call("SassMetricsGetDataProperties", ctx=context)
    if not held.numOfPatchedInstructionRecords:
        return {}
    records = (CountedInstruction * held.numOfPatchedInstructionRecords)()
    values = np.zeros((len(records), held.numOfInstances * len(names)), np.dtype(CountValue))
    first, stride = values.ctypes.data, values.strides[0]
    for row, record in enumerate(records):
        record.structSize = ctypes.sizeof(CountedInstruction)
        record.pInstanceValues = first + row * stride
    call(
        "SassMetricsFlushData",
        ctx=context,
        numOfPatchedInstructionRecords=len(records),
        numOfInstances=held.numOfInstances,
        pMetricsData=records,
    )
    wanted = {kernel.encode() for kernel in kernels}
    found: dict[Function, ByInstruction] = defaultdict(dict)
    by_row = {
        row: found[Function(name.decode(), record.cubinCrc)].setdefault(record.pcOffset, {})
        for row, record in enumerate(records)
        if (name := record.functionName) in wanted
    }
    counted = np.nonzero(values["value"])
    for row, (number, value) in zip(counted[0].tolist(), values[counted].tolist(), strict=True):
        if (counts := by_row.get(row)) is not None:
            counts[names[number]] = counts.get(names[number], 0) + value
    return dict(found)
