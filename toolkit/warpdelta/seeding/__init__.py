"""The track-seeding workload: simulated events, and CUDA kernels that find track seeds in them.

Each stage of the chain joins objects of the stage before: two hits in one detector module make a
mini-doublet, two mini-doublets a segment, two segments a triplet, and two triplets a quintuplet.
The quintuplets that are left after duplicate removal are the seeds.

Attributes:
    VARIANTS: The names of the first three variants of the kernels, which differ only in the
        azimuths that they cache. The first is the baseline.
    LADDER: The names of all the variants, from the baseline to "tuned", the fastest.

Example:
    >>> seeding.VARIANTS
    ('recomputed', 'cached_anchor', 'cached_edges')
    >>> found = seeding.Chain("tuned").run(seeding.make_event(0)).fetch()  # doctest: +SKIP
"""

from warpdelta.seeding.driver.build import source_hash
from warpdelta.seeding.driver.chain import Chain
from warpdelta.seeding.driver.variants import LADDER, VARIANTS
from warpdelta.seeding.events.event import Event
from warpdelta.seeding.events.simulation import make_event
from warpdelta.seeding.events.trackml.reading import read_trackml
from warpdelta.seeding.physics import physics
from warpdelta.seeding.sample import sample_event
from warpdelta.seeding.seeds import Seeds
from warpdelta.seeding.streams.pipeline import Pipeline

__all__ = [
    "LADDER",
    "VARIANTS",
    "Chain",
    "Event",
    "Pipeline",
    "Seeds",
    "make_event",
    "physics",
    "read_trackml",
    "sample_event",
    "source_hash",
]
