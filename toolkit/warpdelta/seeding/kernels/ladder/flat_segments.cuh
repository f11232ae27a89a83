// flat_lists: segments go into one list, whatever module they start in.
// compacted_segments: list the pairs first, then test them with every lane of a warp at work.
#pragma once
#include "../segment.cuh"
#include "groups.cuh"

struct FoundSegment {
  Pair mini_doublets;
  int link;
  SegmentAngles angles;
};

// `search(consider)` calls consider(pair, link) for this thread's share of the pairs.
template <class Search>
INLINE void test_segments(const Modules& modules, const int* link_start, const MiniDoublets& mds,
                          const Segments& segments, const Groups& groups, Search search) {
  SHARED Waiting<FoundSegment> waiting;
  Appender found(segments.slots, waiting, [&](int slot, const FoundSegment& segment) {
    const Anchor inner = load_anchor(mds, segment.mini_doublets.inner);
    const Anchor outer = load_anchor(mds, segment.mini_doublets.outer);
    store_segment(mds, segments, slot, inner, outer, modules.links[segment.link], segment.angles);
    join_group(groups, slot, link_start[segment.link], inner.slot);
  });
  search([&](Pair pair, int link) {
    const int m = link_start[link];
    SegmentAngles angles;
    if (passes_segment(mds, load_anchor(mds, pair.inner), load_anchor(mds, pair.outer),
                       modules.gap[m], modules.scattering[m], angles)) {
      found.push({pair, link, angles});
    }
  });
  found.finish();
}

#if defined(POOLED_SEGMENTS)
#include "pooled_segments.cuh"
#elif !defined(COMPACTED_SEGMENTS)

// Block: inner module, whose linked modules it visits in turn. x: pairs of mini-doublets.
extern "C" __global__ void create_segments(Modules modules, const int* link_start,
                                           MiniDoublets mds, Segments segments, Groups groups) {
  const int m = blockIdx.x;
  const int inner_count = mds.slots.count[m];
  if (inner_count == 0) return;
  test_segments(modules, link_start, mds, segments, groups, [&](auto consider) {
    const int first_inner = mds.slots.first[m];
    const int last_link = modules.first_link[m + 1];
    for (int link = modules.first_link[m]; link < last_link; ++link) {
      const int first_outer = mds.slots.first[modules.links[link]];
      const int outer_count = mds.slots.count[modules.links[link]];
      for (int pair = threadIdx.x; pair < inner_count * outer_count; pair += blockDim.x) {
        consider({first_inner + pair / outer_count, first_outer + pair % outer_count}, link);
      }
    }
  });
}

#else

// A team of lanes takes a link of the module map, and writes its pairs side by side.
extern "C" __global__ void list_segment_candidates(Modules modules, const int* link_start,
                                                   int link_count, MiniDoublets mds,
                                                   SourcedPairs candidates) {
  using Writers = Team<8>;  // launches.py sizes the grid by this
  const int link = first_item() / Writers::SIZE, lane = first_item() % Writers::SIZE;
  const bool exists = link < link_count;
  const int inner_module = exists ? link_start[link] : 0;
  const int outer_module = exists ? modules.links[link] : 0;
  const int first_inner = mds.slots.first[inner_module];
  const int first_outer = mds.slots.first[outer_module];
  const int outer_count = mds.slots.count[outer_module];
  const int pairs = exists ? mds.slots.count[inner_module] * outer_count : 0;

  const Slots& list = candidates.pairs.slots;
  const unsigned first = Writers::from_leader(reserve(list.wanted, lane == 0 ? pairs : 0));
  for (int i = lane; i < pairs; i += Writers::SIZE) {
    const Pair pair = {first_inner + i / outer_count, first_outer + i % outer_count};
    if (has_room(list, first + i)) candidates.store(first + i, {pair, link});
  }
}

// Thread: a candidate.
extern "C" __global__ void create_segments(Modules modules, const int* link_start,
                                           MiniDoublets mds, Segments segments, Groups groups,
                                           SourcedPairs candidates) {
  test_segments(modules, link_start, mds, segments, groups, [&](auto consider) {
    const int count = length_of(candidates.pairs.slots);
    for (int i = first_item(); i < count; i += item_stride()) {
      consider(candidates.pairs.load(i), candidates.source[i]);
    }
  });
}

#endif
