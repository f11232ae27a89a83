"""Takes CUPTI out of the process after each use, which merely turning it off does not.

Left attached, it slows each launch by a tenth and a CUDA graph's by a quarter. It also never again
samples a kernel that it has seen launched while it was off.

The price is one CUDA stream each time, about 0.6 MB of the GPU's memory. CUPTI makes it as it
attaches, and neither destroys it nor gives out its handle.
"""

import threading
from typing import Any

from warpdelta.capture.live import device

# A graph that was traced, and then launched with CUPTI attached but off, faults on the GPU once
# CUPTI is detached. So after one chance to detach has been missed, there is no safe one.
_MUST_STAY = threading.Event()


def detach(cupti: Any) -> None:
    """Call this straight after tracing or counting ends. CUPTI attaches again when it is used."""
    if _MUST_STAY.is_set() or not device.is_usable() or _has_subscriber(cupti):
        _MUST_STAY.set()
    else:
        cupti.finalize()


def _has_subscriber(cupti: Any) -> bool:
    """Whether another profiler uses CUPTI. torch.profiler goes on doing so after its block."""
    try:
        cupti.unsubscribe(cupti.subscribe(lambda *_: None, None))
    except cupti.cuptiError:
        return True
    return False
