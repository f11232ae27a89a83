// pooled_segments: one kernel wrote over a million pairs, and the next read them and dropped nine
// in ten. Screen them where they arise, so that no list is needed. flat_segments.cuh includes this.
#pragma once
#include "pool.cuh"
#include "segment_screens.cuh"

// `links` is the module map, with the barrel's links first, so that a warp needs only one screen.
extern "C" __global__ void __launch_bounds__(MOST_THREADS, 5) create_segments(
    Modules modules, const Pair* links, int link_count, MiniDoublets mds, Segments segments,
    Groups groups) {
  const auto sift_with = [&](int slot, const Ranges& ranges, auto use) {
    const Anchor inner = load_anchor(mds, slot);
#ifdef TRACKML
    return use([&](int slot) { return passes_placement_screen(inner, load_anchor(mds, slot)); });
#else
    const int m = links[ranges.source].inner;
    const SegmentScreen screen(mds, inner, modules.gap[m], modules.scattering[m]);
    if (in_barrel(mds.layer[ranges.first_outer])) {
      return use([&](int outer) { return screen.passes_in_barrel(mds.records[outer]); });
    }
    return use([&](int outer) { return screen.passes_on_disk(mds.records[outer]); });
#endif
  };
  const auto test = [&](SourcedPair candidate, bool exists) {
    const auto [m, outer_module] = links[candidate.source];
    const Anchor inner = load_anchor(mds, candidate.pair.inner);
    const Anchor outer = load_anchor(mds, candidate.pair.outer);
    SegmentAngles angles;
    const bool passes =
        exists && passes_segment(mds, inner, outer, modules.gap[m], modules.scattering[m], angles);
    const unsigned slot = reserve(segments.slots.wanted, passes);
    if (!passes || !has_room(segments.slots, slot)) return;
    store_segment(mds, segments, slot, inner, outer, outer_module, angles);
    join_group(groups, slot, m, inner.slot);
  };
  for_each_in_runs<32>(link_count, [&](int link) {
    const bool exists = link < link_count;
    const auto [inner, outer] = links[exists ? link : 0];
    const Slots& slots = mds.slots;
    const Ranges ranges = {slots.first[inner], slots.first[outer], slots.count[outer], link};
    screen_and_test(ranges, exists ? slots.count[inner] : 0, sift_with, test);
  });
}
