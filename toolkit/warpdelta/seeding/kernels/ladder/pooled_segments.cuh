// pooled_segments: one kernel wrote over a million pairs, and the next read them and dropped nine
// in ten. Screen them where they arise, so that no list is needed. flat_segments.cuh includes this.
#pragma once
#include "pool.cuh"

// Both screens are a little wider than the cut on chi, which still decides.
// sin(a) <= a, and sqrt(a^2 + b^2) <= a + b. Beyond r = 10, MISALIGNMENT / r is under 0.01.
INLINE bool passes_barrel_screen(const Anchor& inner, const Anchor& outer, float scattering) {
  const float sine = outer.r > 10.0f ? bend_angle(outer.r) + scattering + 0.011f : 2.0f;
  const bool points = sine_at_most(inner.xy, outer.xy - inner.xy, sine);
#ifdef NOZ
  return points;
#endif
  return points & passes_z_window(inner, outer, barrel_stretch(inner, outer), barrel_cells(inner));
}

INLINE bool passes_disk_screen(const Anchor& inner, const Anchor& outer, float delta) {
  const bool points = fabsf(delta * outer.z) <= 1.001f * bend_angle(outer.r) * fabsf(outer.z - inner.z);
#ifdef NOR
  return points;
#endif
  return points & passes_r_window(inner, outer);
}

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
    if (in_barrel(modules.layer[modules.links[link]])) {
      const float scattering = modules.scattering[link_start[link]];
      return use([&](int outer) {
        return passes_barrel_screen(inner, load_anchor(mds, outer), scattering);
      });
    }
    const float inner_phi = anchor_phi(mds, inner);
    return use([&](int slot) {
      const Anchor outer = load_anchor(mds, slot);
      return passes_disk_screen(inner, outer, turn(inner_phi, anchor_phi(mds, outer)));
    });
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
