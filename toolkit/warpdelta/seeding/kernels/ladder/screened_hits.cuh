// screened_hits: a cross product throws out most pairs of hits before any atan2 or asin.
// The screen is a little wider than the cuts, which still decide, so the result cannot change.
#pragma once
#include "../mini_doublet.cuh"
#include "lists.cuh"

// Whether the angle between two vectors can have a sine of at most `sine`.
INLINE bool sine_at_most(Vec2 a, Vec2 b, float sine) {
  return square(cross(a, b)) <= square(sine) * dot(a, a) * dot(b, b);
}

// What the screen needs of a lower hit, worked out once for all its upper hits.
struct Screen {
  float shift;  // along the strips, from the lower sensor to the upper
  float sine;
};

// sin(asin(s) + e) <= s + e. The last term is far more than atan2f's rounding.
INLINE Screen barrel_screen(const Module& module, const Hit& lower) {
  return {module.gap * lower.z / lower.r, BEND / PT_CUT * lower.r + sqrtf(module.slack) + 1e-3f};
}

INLINE bool passes_barrel_screen(const Module& module, const Hit& lower, Screen screen, Vec2 upper,
                                 float upper_z) {
  const Vec2 step = upper - lower.xy;
  const float further_out = fabsf(step.x) + fabsf(step.y);  // the upper hit, at most
  return fabsf(upper_z - lower.z - screen.shift) < strip_window(module) &&
         sine_at_most(lower.xy, step, screen.sine + BEND / PT_CUT * further_out);
}

// The cut on alpha, solved for delta, with sqrt(a^2 + b^2) <= a + b.
INLINE Screen disk_screen(const Module& module, const Hit& lower) {
  const float z = fabsf(lower.z);
  const float limit = bend_angle(lower.r + strip_window(module)) + sqrtf(module.slack);
  const float lever = fmaxf(z - BEAM_SPOT, module.gap * limit);
  return {module.gap * lower.r / z, limit * module.gap / lever + 1e-5f};
}

INLINE bool passes_disk_screen(const Module& module, const Hit& lower, Screen screen, Vec2 upper) {
  const float slide = dot(lower.xy - upper, module.outward) + screen.shift;
  return sine_at_most(lower.xy, upper + slide * module.outward, screen.sine);
}

INLINE void test_mini_doublet(const Modules& modules, const Hits& hits, const MiniDoublets& mds,
                              SourcedPair candidate) {
  const auto [pair, m] = candidate;
  const Module module = load_module(modules, m);
  const Hit lower = load_hit(hits, pair.inner), upper = load_hit(hits, pair.outer);
  Direction direction;
  if (!passes_mini_doublet(module, lower, upper, direction)) return;
  const int slot = take_slot(mds.slots, m);
  if (slot != NO_ROOM) store_mini_doublet(mds, slot, module, lower, upper, direction);
}

#ifdef POOLED_HITS
#include "pooled_hits.cuh"
#else
// y: module. x: its lower hits.
extern "C" __global__ void list_mini_doublet_candidates(Modules modules, int module_count,
                                                        Hits hits, SourcedPairs candidates) {
  SHARED Waiting<SourcedPair> waiting;
  Appender listed(candidates.pairs.slots, waiting,
                  [&](int slot, SourcedPair pair) { candidates.store(slot, pair); });
  if (const int m = first_row(); m < module_count) {
    const Module module = load_module(modules, m);
    const bool barrel = in_barrel(module.layer);
    const int first_upper = hits.first[2 * m + 1], end_upper = hits.first[2 * m + 2];
    for (int index = hits.first[2 * m] + threadIdx.x; index < first_upper; index += blockDim.x) {
      const Hit lower = load_hit(hits, index);
      const Screen screen = barrel ? barrel_screen(module, lower) : disk_screen(module, lower);
      for (int upper = first_upper; upper < end_upper; ++upper) {
        const Vec2 xy = {hits.x[upper], hits.y[upper]};
        if (barrel ? passes_barrel_screen(module, lower, screen, xy, hits.z[upper])
                   : passes_disk_screen(module, lower, screen, xy)) {
          listed.push({{index, upper}, m});
        }
      }
    }
  }
  listed.finish();
}

// Thread: a candidate.
extern "C" __global__ void create_mini_doublets(Modules modules, Hits hits, MiniDoublets mds,
                                                SourcedPairs candidates) {
  const int count = length_of(candidates.pairs.slots);
  for (int i = first_item(); i < count; i += item_stride()) {
    test_mini_doublet(modules, hits, mds, candidates.load(i));
  }
}
#endif
