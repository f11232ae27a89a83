"""Duplicate removal by shared hits, and the table of claims that it needs."""

import numpy as np
import pytest

from warpdelta.seeding import make_event
from warpdelta.seeding.arrays import matching
from warpdelta.seeding.driver import layout


def test_seeds_share_few_hits_and_a_quintuplet_that_shares_none_is_a_seed(full_seeds):
    found = full_seeds("recomputed")
    ours, theirs = (place // 10 for place in matching(found.seeds.ravel(), found.seeds.ravel()))
    _, shared = np.unique(
        np.column_stack([ours, theirs])[ours < theirs], axis=0, return_counts=True
    )
    assert 0 < shared.max() <= 4  # each of two seeds may lose two

    users = np.bincount(found.quintuplets.ravel())
    alone = found.quintuplets[(users[found.quintuplets] == 1).all(axis=1)]
    assert len(alone) > 10
    assert set(map(tuple, alone.tolist())) <= set(map(tuple, found.seeds.tolist()))


@pytest.mark.parametrize("variant", ["recomputed", "tuned"])
def test_the_claims_grow_with_the_hits(make_chain, monkeypatch, variant):
    events = [make_event(0, pileup) for pileup in (5, 30, 10)]
    roomy = make_chain(variant)
    expected = [roomy.run(event).fetch() for event in events]
    monkeypatch.setattr(layout, "HIT_CAPACITY", 1)
    chain = make_chain(variant)
    assert [chain.run(event).fetch() for event in events] == expected
    assert len(events[1].x) <= chain._program().layout.hit_capacity < 2 * len(events[1].x)
