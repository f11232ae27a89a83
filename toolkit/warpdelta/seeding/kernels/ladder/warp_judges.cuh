// warp_judges: the kernel still lasts as long as one warp does, and that runs the cheap cuts and
// then a link test. Three warps share 32 candidates, and run one of the three tests each.
// early_claims.cuh includes this.
#pragma once

enum Test { CHEAP_CUTS, NEAR_LINK, FAR_LINK, TESTS };  // launches.py gives a block TESTS warps

extern "C" __global__ void create_quintuplets(MiniDoublets mds, Segments segments,
                                              Triplets triplets, Pairs candidates,
                                              Quintuplets quintuplets) {
  const SortedCandidates listed(candidates);
  const int count = listed.count;
  SHARED bool passed[TESTS][WARP];
  const int warps = threads_in_block() / WARP, warp = rank_in_block() / WARP;
  const int lane = rank_in_block() % WARP;
  for (int start = first_item() / threads_in_block() * WARP; start < count;
       start += item_stride() / warps) {
    const bool exists = start + lane < count;
    const Pair pair = listed.load(exists ? start + lane : start);
    const Candidate t = load_candidate(mds, segments, triplets, pair.inner, pair.outer);
    float score = 0.0f;
    int hits[10] = {};
    for (int test = warp; test < TESTS; test += warps) {
      if (test == CHEAP_CUTS) {
        store_hits(mds, t, hits);
        passed[test][lane] = passes_cheap_cuts(mds, t, score);
        score = score_of(t, score);
      } else {
        const Link link = test == NEAR_LINK ? Link{t.ab, t.cd, t.a, t.b, t.c, t.d}
                                            : Link{t.ab, t.de, t.a, t.b, t.d, t.e};
        passed[test][lane] = passes_link(mds, segments, link);
      }
    }
    wait_for_block();
    const bool stores = exists && warp == CHEAP_CUTS && passed[CHEAP_CUTS][lane] &&
                        passed[NEAR_LINK][lane] && passed[FAR_LINK][lane];
    wait_for_block();
    if (stores) claim_and_store(quintuplets, hits, score);
  }
}
