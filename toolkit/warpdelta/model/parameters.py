"""The values in `meta["parameters"]` that comparisons read."""

from enum import StrEnum, auto

PLACEMENT = "placement"
ATTEMPTED_RUNS = "attempted_runs"
FAILED_RUNS = "failed_runs"  # how each ended, such as "was killed by signal 11"
FAILED_VARIANTS = "failed_variants"  # the error of each that `skip_failures` left out, by label
BROKE_THE_GPU = "broke_the_gpu"  # the variant whose fault ended the measurement
COLD_CACHE = "cold_cache"
COLLECTOR = "collector"  # of stalls, metrics and source lines
RTOL, ATOL, ROW_TOLERANCE = "rtol", "atol", "row_tolerance"
LARGEST_DIFFERENCE = "largest_difference"  # from the baseline's results, if all have a size
NOT_COMPARED = "not_compared"  # the parts of a result that are no arrays or numbers
BYTES_MOVED, FLOPS = "bytes_moved", "flops"  # in a call, as the user gave them
PEAK_MEMORY_BYTES = "peak_memory_bytes"  # the most that a call held, above what was held before
ARRAY_BYTES = "array_bytes"  # of the GPU arrays that the callable refers to
L2_BYTES = "l2_bytes"
PEAK_BYTES_PER_S, PEAK_FP32_FLOPS_PER_S = "peak_bytes_per_s", "peak_fp32_flops_per_s"


class Collector(StrEnum):
    CUPTI = auto()
    NCU = auto()


class Placement(StrEnum):
    """Where the arrays of variants that were measured together lay in GPU memory."""

    SHARED = auto()  # no variant has an array of its own
    MOVED = auto()  # each has its own, and all were timed at the same addresses
    SEPARATE = auto()  # each has its own, and they could not be moved
    UNKNOWN = auto()  # the kernels' arguments could not be seen, as in a CUDA graph
