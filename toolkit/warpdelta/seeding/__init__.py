"""The track-seeding workload: simulated events, and CUDA kernels that find track seeds in them."""

from warpdelta.seeding.build import VARIANTS, source_hash
from warpdelta.seeding.chain import Chain
from warpdelta.seeding.events import Event, make_event
from warpdelta.seeding.sample import sample_event
from warpdelta.seeding.seeds import Seeds

__all__ = ["VARIANTS", "Chain", "Event", "Seeds", "make_event", "sample_event", "source_hash"]
