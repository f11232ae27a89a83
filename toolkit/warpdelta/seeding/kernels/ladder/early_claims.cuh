// early_claims: a quintuplet claims its hits while they are in registers, which saves a kernel. And
// it goes straight into one list, with one atomic in place of three.
// flat_quintuplets.cuh includes this.
#pragma once
#include "../duplicates.cuh"

INLINE void claim_and_store(const Quintuplets& quintuplets, const int (&hits)[10], float score) {
  const unsigned slot = atomicAdd(quintuplets.slots.wanted, 1);
  claim_all(quintuplets, score, hits);
  if (!has_room(quintuplets.slots, slot)) return;
  for (int place = 0; place < 10; ++place) quintuplets.hits[10 * slot + place] = hits[place];
  quintuplets.score[slot] = score;
}

#ifdef WARP_JUDGES
#include "warp_judges.cuh"
#else
extern "C" __global__ void create_quintuplets(MiniDoublets mds, Segments segments,
                                              Triplets triplets, Pairs candidates,
                                              Quintuplets quintuplets) {
#ifdef SORTED_CANDIDATES
  const SortedCandidates listed(candidates);
  const int count = listed.count;
#else
  const Pairs& listed = candidates;
  const int count = length_of(candidates.slots);
#endif
  for (int i = first_item() / Judges::SIZE; i < count; i += item_stride() / Judges::SIZE) {
    const Pair pair = listed.load(i);
    const Candidate candidate = load_candidate(mds, segments, triplets, pair.inner, pair.outer);
    int hits[10];
    store_hits(mds, candidate, hits);
    float chi2;
    if (judge(mds, segments, candidate, chi2)) {
      claim_and_store(quintuplets, hits, score_of(candidate, chi2));
    }
  }
}
#endif
