"""The structures of CUPTI's profiling interfaces, which cupti-python does not bind.

All names are those of CUPTI's headers, and a test checks every offset against them.
"""

import ctypes
from ctypes import c_char_p, c_int, c_size_t, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from typing import Any

STRUCTURES: list[Any] = []


def _structure(name: str, /, **fields: Any) -> Any:
    STRUCTURES.append(type(f"CUpti_{name}", (ctypes.Structure,), {"_fields_": [*fields.items()]}))
    return STRUCTURES[-1]


def _sampling(name: str, /, **fields: Any) -> Any:
    return _structure(
        f"PCSampling{name}Params", size=c_size_t, pPriv=c_void_p, ctx=c_void_p, **fields
    )


def _parameters(name: str, /, **fields: Any) -> Any:
    return _structure(f"{name}_Params", structSize=c_size_t, pPriv=c_void_p, **fields)


def _host(name: str, /, **fields: Any) -> Any:
    return _parameters(f"Profiler_Host_{name}", pHostObject=c_void_p, **fields)


def _ranges(name: str, /, **fields: Any) -> Any:
    return _parameters(f"RangeProfiler_{name}", pRangeProfilerObject=c_void_p, **fields)


ResourceData = _structure(
    "ResourceData", context=c_void_p, resourceHandle=c_void_p, resourceDescriptor=c_void_p
)
ModuleData = _structure(
    "ModuleResourceData", moduleId=c_uint32, cubinSize=c_size_t, pCubin=c_void_p
)
SamplingAttribute = _structure(
    "PCSamplingConfigurationInfo",
    attributeType=c_int,
    attributeStatus=c_int,
    attributeData=c_uint64 * 3,
)
ReasonSamples = _structure(
    "PCSamplingStallReason", pcSamplingStallReasonIndex=c_uint32, samples=c_uint32
)
SampledInstruction = _structure(
    "PCSamplingPCData",
    size=c_size_t,
    cubinCrc=c_uint64,
    pcOffset=c_uint64,
    functionIndex=c_uint32,
    pad=c_uint32,
    functionName=c_char_p,
    stallReasonCount=c_size_t,
    stallReason=ctypes.POINTER(ReasonSamples),
    correlationId=c_uint32,
)
SampleBuffer = _structure(
    "PCSamplingData",
    size=c_size_t,
    collectNumPcs=c_size_t,
    totalSamples=c_uint64,
    droppedSamples=c_uint64,
    totalNumPcs=c_size_t,
    remainingNumPcs=c_size_t,
    rangeId=c_uint64,
    pPcData=ctypes.POINTER(SampledInstruction),
    nonUsrKernelsTotalSamples=c_uint64,
    hardwareBufferFull=c_uint8,
)
CountDetails = _structure(
    "SassMetrics_MetricDetails",
    metricId=c_uint64,
    pMetricName=c_char_p,
    pMetricDescription=c_char_p,
)
CountChoice = _structure("SassMetrics_Config", metricId=c_uint64, outputGranularity=c_uint8)
CountValue = _structure("SassMetrics_InstanceValue", metricId=c_uint64, value=c_uint64)
CountedInstruction = _structure(
    "SassMetrics_Data",
    structSize=c_size_t,
    pPriv=c_void_p,
    cubinCrc=c_uint32,
    functionIndex=c_uint32,
    functionName=c_char_p,
    pcOffset=c_uint32,
    pInstanceValues=c_void_p,
)

_METRICS = {"ppMetricNames": c_void_p, "numMetrics": c_size_t}
_DATA_IMAGE = {"pCounterDataImage": c_void_p, "counterDataImageSize": c_size_t}
_RECORDS = {"ctx": c_void_p, "numOfPatchedInstructionRecords": c_size_t, "numOfInstances": c_size_t}

# Each function, less its prefix "cupti", and the one structure that it takes.
PARAMETERS = {
    "ProfilerInitialize": _parameters("Profiler_Initialize"),
    "ProfilerDeInitialize": _parameters("Profiler_DeInitialize"),
    "DeviceGetChipName": _parameters(
        "Device_GetChipName", deviceIndex=c_size_t, pChipName=c_char_p
    ),
    "GetCubinCrc": _structure(
        "GetCubinCrcParams", size=c_size_t, cubinSize=c_size_t, cubin=c_char_p, cubinCrc=c_uint64
    ),
    **{f"PCSampling{step}": _sampling(step) for step in ("Enable", "Start", "Stop", "Disable")},
    "PCSamplingGetNumStallReasons": _sampling("GetNumStallReasons", numStallReasons=c_void_p),
    "PCSamplingGetStallReasons": _sampling(
        "GetStallReasons",
        numStallReasons=c_size_t,
        stallReasonIndex=c_void_p,
        stallReasons=c_void_p,
    ),
    "PCSamplingSetConfigurationAttribute": _sampling(
        "ConfigurationInfo", numAttributes=c_size_t, pPCSamplingConfigurationInfo=c_void_p
    ),
    "PCSamplingGetData": _sampling("GetData", pcSamplingData=c_void_p),
    "ProfilerHostInitialize": _parameters(
        "Profiler_Host_Initialize",
        profilerType=c_int,
        pChipName=c_char_p,
        pCounterAvailabilityImage=c_void_p,
        pHostObject=c_void_p,
    ),
    "ProfilerHostGetMetricProperties": _host(
        "GetMetricProperties",
        **dict.fromkeys(("pMetricName", "pDescription", "pHwUnit", "pDimUnit"), c_char_p),
        metricType=c_int,
    ),
    "ProfilerHostConfigAddMetrics": _host("ConfigAddMetrics", **_METRICS),
    "ProfilerHostGetConfigImageSize": _host("GetConfigImageSize", configImageSize=c_size_t),
    "ProfilerHostGetConfigImage": _host(
        "GetConfigImage", configImageSize=c_size_t, pConfigImage=c_void_p
    ),
    "ProfilerHostEvaluateToGpuValues": _host(
        "EvaluateToGpuValues",
        **_DATA_IMAGE,
        rangeIndex=c_size_t,
        **_METRICS,
        pMetricValues=c_void_p,
    ),
    "RangeProfilerEnable": _parameters(
        "RangeProfiler_Enable", ctx=c_void_p, pRangeProfilerObject=c_void_p
    ),
    "RangeProfilerGetCounterDataSize": _ranges(
        "GetCounterDataSize",
        pMetricNames=c_void_p,
        numMetrics=c_size_t,
        maxNumOfRanges=c_size_t,
        maxNumRangeTreeNodes=c_uint32,
        counterDataSize=c_size_t,
    ),
    "RangeProfilerCounterDataImageInitialize": _ranges(
        "CounterDataImage_Initialize", counterDataSize=c_size_t, pCounterData=c_void_p
    ),
    "RangeProfilerSetConfig": _ranges(
        "SetConfig",
        configSize=c_size_t,
        pConfig=c_void_p,
        counterDataImageSize=c_size_t,
        pCounterDataImage=c_void_p,
        range=c_int,
        replayMode=c_int,
        maxRangesPerPass=c_size_t,
        numNestingLevels=c_uint16,
        minNestingLevel=c_uint16,
        passIndex=c_size_t,
        targetNestingLevel=c_uint16,
    ),
    "RangeProfilerStart": _ranges("Start"),
    "RangeProfilerStop": _ranges(
        "Stop", passIndex=c_size_t, targetNestingLevel=c_size_t, isAllPassSubmitted=c_uint8
    ),
    "RangeProfilerDecodeData": _ranges("DecodeData", numOfRangeDropped=c_size_t),
    "RangeProfilerGetCounterDataInfo": _parameters(
        "RangeProfiler_GetCounterDataInfo", **_DATA_IMAGE, numTotalRanges=c_size_t
    ),
    "RangeProfilerDisable": _ranges("Disable"),
    "SassMetricsGetProperties": _parameters(
        "SassMetrics_GetProperties", pChipName=c_char_p, pMetricName=c_char_p, metric=CountDetails
    ),
    "SassMetricsSetConfig": _parameters(
        "SassMetricsSetConfig", numOfMetricConfig=c_size_t, pConfigs=c_void_p, deviceIndex=c_uint32
    ),
    "SassMetricsEnable": _parameters("SassMetricsEnable", ctx=c_void_p, enableLazyPatching=c_uint8),
    "SassMetricsGetDataProperties": _parameters("SassMetricsGetDataProperties", **_RECORDS),
    "SassMetricsFlushData": _parameters("SassMetricsFlushData", **_RECORDS, pMetricsData=c_void_p),
    "SassMetricsDisable": _parameters(
        "SassMetricsDisable", ctx=c_void_p, numOfDroppedRecords=c_size_t
    ),
}


def declared_size(structure: Any) -> int:
    """What CUPTI wants in a structure's first field: its size without the padding at its end."""
    # The header leaves pMetricsData out of its structure's size, and CUPTI accepts no other.
    names = [name for name, _ in structure._fields_ if name != "pMetricsData"]
    last = getattr(structure, names[-1])
    return int(last.offset + last.size)
