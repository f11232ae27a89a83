// The same two steps as in flat_triplets.cuh. Quintuplets stay filed by module until early_claims.
#pragma once
#include "../quintuplet.cuh"
#include "groups.cuh"
#include "sorted_lists.cuh"

constexpr int TRIPLETS_IN_A_ROW = 16;  // as in launches.py

INLINE auto triplet_partners(const MiniDoublets& mds, const Segments& segments,
                             const Triplets& triplets, const Groups& groups) {
  return [&](int inner) {
#ifdef SHORTER_CHAINS
    const TripletRecord& triplet = triplets.records[inner];
    const int layer = mds.layer[triplet.first];
    return partners_if(layer <= 2 || layer == 7, groups, triplet.last);
#else
    const int layer = mds.layer[segments.inner[triplets.inner[inner]]];
    if (layer > 2 && layer != 7) return Partners{};  // no quintuplet starts there
    const int last = triplets.outer[inner];
    return partners_at(groups, segments.outer_module[last], segments.outer[last]);
#endif
  };
}

extern "C" __global__ void reserve_triplet_groups(Triplets triplets, Groups groups) {
  reserve_groups(groups, length_of(triplets.slots));
}

extern "C" __global__ void fill_triplet_groups(MiniDoublets mds, Segments segments,
                                               Triplets triplets, Groups groups,
                                               SourcedPairs pieces) {
  const int count = length_of(triplets.slots);
  fill_groups(groups, count);
  const auto partners = triplet_partners(mds, segments, triplets, groups);
  cut_into_pieces<TRIPLETS_IN_A_ROW>(pieces, count, partners);
}

template <class Visit>
INLINE void for_each_triplet_pair(const MiniDoublets& mds, const Segments& segments,
                                  const Triplets& triplets, const Groups& groups,
                                  const SourcedPairs& pieces, Visit visit) {
  const auto partners = triplet_partners(mds, segments, triplets, groups);
  for_each_pair(groups, pieces, length_of(triplets.slots), partners, [&](Pair pair) {
    const int shared_md = segments.outer[triplets.outer[pair.inner]];
    if (starts_at(segments.inner[triplets.inner[pair.outer]], shared_md)) visit(pair);
  });
}

#ifdef PAIRED_LINKS
#include "paired_links.cuh"
#else
using Judges = Team<1>;

INLINE bool judge(const MiniDoublets& mds, const Segments& segments, const Candidate& t,
                  float& score) {
  return passes_quintuplet(mds, segments, t, score);
}
#endif

#ifdef COMPACTED
#ifndef SORTED_CANDIDATES
extern "C" __global__ void list_quintuplet_candidates(MiniDoublets mds, Segments segments,
                                                      Triplets triplets, Groups groups,
                                                      SourcedPairs pieces, Pairs candidates) {
  SHARED Waiting<Pair> waiting;
  Appender listed(candidates.slots, waiting,
                  [&](int slot, Pair pair) { candidates.store(slot, pair); });
  for_each_triplet_pair(mds, segments, triplets, groups, pieces, [&](Pair pair) {
    const Candidate candidate = load_candidate(mds, segments, triplets, pair.inner, pair.outer);
    if (circle_chi2(candidate) < MAX_CIRCLE_CHI2) listed.push(pair);
  });
  listed.finish();
}
#else
extern "C" __global__ void list_quintuplet_candidates(MiniDoublets mds, Segments segments,
                                                      Triplets triplets, Groups groups,
                                                      SourcedPairs pieces, Pairs candidates) {
  SHARED Sorter::Room room;
  Sorter listed(candidates, room);
  for_each_triplet_pair(mds, segments, triplets, groups, pieces, [&](Pair pair) {
    const Candidate t = load_candidate(mds, segments, triplets, pair.inner, pair.outer);
    if (circle_chi2(t) < MAX_CIRCLE_CHI2) listed.push(pair, kind_of(t.a, t.c, t.d));
  });
  listed.finish();
}
#endif
#endif

#ifdef EARLY_CLAIMS
#include "early_claims.cuh"
#else
// `stored` lists each quintuplet's module and slot, for parallel_duplicates.cuh.
extern "C" __global__ void create_quintuplets(MiniDoublets mds, Segments segments,
                                              Triplets triplets, Groups groups,
                                              SourcedPairs pieces, Pairs candidates,
                                              Quintuplets quintuplets, Pairs stored) {
#ifdef PARALLEL_DUPLICATES
  SHARED Waiting<Pair> waiting;
  Appender listed(stored.slots, waiting, [&](int slot, Pair pair) { stored.store(slot, pair); });
#endif
  const auto consider = [&](Pair pair) {
    const Candidate candidate = load_candidate(mds, segments, triplets, pair.inner, pair.outer);
    float score;
    if (!judge(mds, segments, candidate, score)) return;
    const int module = groups.module[pair.inner];
    const int slot = take_slot(quintuplets.slots, module);
    if (slot == NO_ROOM) return;
    store_quintuplet(mds, quintuplets, slot, candidate, score);
#ifdef PARALLEL_DUPLICATES
    listed.push({module, slot});
#endif
  };
#ifdef COMPACTED
  const int count = length_of(candidates.slots);
  for (int i = first_item() / Judges::SIZE; i < count; i += item_stride() / Judges::SIZE) {
    consider(candidates.load(i));
  }
#else
  for_each_triplet_pair(mds, segments, triplets, groups, pieces, consider);
#endif
#ifdef PARALLEL_DUPLICATES
  listed.finish();
#endif
}
#endif
