// flat_lists: the segments, not the modules, are dealt out to the threads.
// compacted: one kernel lists the pairs that pass the cheap cut, and another does the costly ones.
#pragma once
#include "../triplet.cuh"
#include "groups.cuh"
#include "sorted_lists.cuh"

constexpr int SEGMENTS_IN_A_ROW = 4;  // as in launches.py

INLINE auto segment_partners(const MiniDoublets& mds, const Segments& segments,
                             const Groups& groups) {
  return [&](int inner) {
#ifdef SHORTER_CHAINS
    return partners_if(!has_edges(mds.layer[segments.inner[inner]]), groups, segments.outer[inner]);
#else
    if (has_edges(mds.layer[segments.inner[inner]])) return Partners{};  // no triplet starts there
    return partners_at(groups, segments.outer_module[inner], segments.outer[inner]);
#endif
  };
}

extern "C" __global__ void reserve_segment_groups(Segments segments, Groups groups) {
  reserve_groups(groups, length_of(segments.slots));
}

extern "C" __global__ void fill_segment_groups(MiniDoublets mds, Segments segments, Groups groups,
                                               SourcedPairs pieces) {
  const int count = length_of(segments.slots);
  fill_groups(groups, count);
  cut_into_pieces<SEGMENTS_IN_A_ROW>(pieces, count, segment_partners(mds, segments, groups));
}

template <class Visit>
INLINE void for_each_segment_pair(const MiniDoublets& mds, const Segments& segments,
                                  const Groups& groups, const SourcedPairs& pieces, Visit visit) {
  const auto partners = segment_partners(mds, segments, groups);
  for_each_pair(groups, pieces, length_of(segments.slots), partners, [&](Pair pair) {
    if (starts_at(segments.inner[pair.outer], segments.outer[pair.inner])) visit(pair);
  });
}

#ifdef COMPACTED
// The first cut of passes_triplet.
INLINE bool is_straight(const MiniDoublets& mds, const Segments& segments, Pair pair) {
  const Anchor a = load_anchor(mds, segments.inner[pair.inner]);
  const Anchor b = load_anchor(mds, segments.outer[pair.inner]);
  const Anchor c = load_anchor(mds, segments.outer[pair.outer]);
  const float residual = b.z - a.z - (c.z - a.z) * (b.r - a.r) / (c.r - a.r);
  return fabsf(residual) < straightness_limit(a.layer, b.layer, c.layer);
}

#ifndef SORTED_CANDIDATES
extern "C" __global__ void list_triplet_candidates(MiniDoublets mds, Segments segments,
                                                   Groups segment_groups, SourcedPairs pieces,
                                                   Pairs candidates) {
  SHARED Waiting<Pair> waiting;
  Appender listed(candidates.slots, waiting,
                  [&](int slot, Pair pair) { candidates.store(slot, pair); });
  for_each_segment_pair(mds, segments, segment_groups, pieces, [&](Pair pair) {
    if (is_straight(mds, segments, pair)) listed.push(pair);
  });
  listed.finish();
}
#else
extern "C" __global__ void list_triplet_candidates(MiniDoublets mds, Segments segments,
                                                   Groups segment_groups, SourcedPairs pieces,
                                                   Pairs candidates) {
  SHARED Sorter::Room room;
  Sorter listed(candidates, room);
  for_each_segment_pair(mds, segments, segment_groups, pieces, [&](Pair pair) {
    const int kind = kind_of(load_anchor(mds, segments.inner[pair.inner]),
                             load_anchor(mds, segments.outer[pair.inner]),
                             load_anchor(mds, segments.outer[pair.outer]));
    if (is_straight(mds, segments, pair)) listed.push(pair, kind);
  });
  listed.finish();
}
#endif
#endif

// fewer_registers: five blocks to an SM, not four, so that all of an event's candidates fit on
// the GPU at once. The compiler pays for it with spills.
#ifdef FEWER_REGISTERS
#define TRIPLET_BOUNDS __launch_bounds__(256, 5)
#else
#define TRIPLET_BOUNDS
#endif

extern "C" __global__ void TRIPLET_BOUNDS create_triplets(
    MiniDoublets mds, Segments segments, Groups segment_groups, SourcedPairs pieces,
    Pairs candidates, Triplets triplets, Groups triplet_groups) {
  SHARED Waiting<Pair> waiting;
  Appender found(triplets.slots, waiting, [&](int slot, Pair pair) {
#ifdef SHORTER_CHAINS
    const TripletRecord record = {pair.inner, pair.outer, segments.inner[pair.inner],
                                  segments.outer[pair.inner], segments.outer[pair.outer]};
    triplets.records[slot] = record;
    join_group(triplet_groups, slot, segment_groups.module[pair.inner], record.first);
#else
    triplets.inner[slot] = pair.inner;
    triplets.outer[slot] = pair.outer;
    join_group(triplet_groups, slot, segment_groups.module[pair.inner], segments.inner[pair.inner]);
#endif
  });
  const auto consider = [&](Pair pair) {
    if (passes_triplet(mds, segments, pair.inner, pair.outer)) found.push(pair);
  };
#if defined(SORTED_CANDIDATES)
  const SortedCandidates sorted(candidates);
  for (int i = first_item(); i < sorted.count; i += item_stride()) consider(sorted.load(i));
#elif defined(COMPACTED)
  const int count = length_of(candidates.slots);
  for (int i = first_item(); i < count; i += item_stride()) consider(candidates.load(i));
#else
  for_each_segment_pair(mds, segments, segment_groups, pieces, consider);
#endif
  found.finish();
}
