// pooled_segments: one kernel wrote over a million pairs, and the next read them and dropped nine
// in ten. Screen them where they arise, so that no list is needed. flat_segments.cuh includes this.
#pragma once
#include "pool.cuh"
#include "segment_screens.cuh"

#ifndef LRUN
#define LRUN 4
#endif
#ifndef LB
#define LB 5
#endif
extern "C" __global__ void __launch_bounds__(256, LB) create_segments(
    Modules modules, const int* link_start, int link_count, MiniDoublets mds, Segments segments,
    Groups groups) {
  const auto sift_with = [&](int slot, int link, auto use) {
    const Anchor inner = load_anchor(mds, slot);
#ifdef TRACKML
    return use([&](int slot) { return passes_placement_screen(inner, load_anchor(mds, slot)); });
#else
    const int m = link_start[link];
    const SegmentScreen screen(mds, inner, modules.gap[m], modules.scattering[m]);
    if (in_barrel(modules.layer[modules.links[link]])) {
      return use([&](int outer) { return screen.passes_in_barrel(mds.records[outer]); });
    }
    return use([&](int outer) { return screen.passes_on_disk(mds.records[outer]); });
#endif
  };
  const auto test = [&](SourcedPair candidate, bool exists) {
#ifdef COUNT
    atomicAdd(segments.slots.count, exists);
#endif
    const int m = link_start[candidate.source];
    const Anchor inner = load_anchor(mds, candidate.pair.inner);
    const Anchor outer = load_anchor(mds, candidate.pair.outer);
    SegmentAngles angles;
    const bool passes =
        exists && passes_segment(mds, inner, outer, modules.gap[m], modules.scattering[m], angles);
    const unsigned slot = reserve(segments.slots.wanted, passes);
    if (!passes || !has_room(segments.slots, slot)) return;
    store_segment(mds, segments, slot, inner, outer, modules.links[candidate.source], angles);
    join_group(groups, slot, m, inner.slot);
  };
  for_each_in_runs<LRUN>(link_count, [&](int link) {
    const bool exists = link < link_count;
    const int inner = exists ? link_start[link] : 0, outer = exists ? modules.links[link] : 0;
    const Slots& slots = mds.slots;
    const Ranges ranges = {slots.first[inner], slots.first[outer], slots.count[outer], link};
    screen_and_test(ranges, exists ? slots.count[inner] : 0, sift_with, test);
  });
}
