// A mini-doublet: a hit in each sensor of one module, lined up as a stiff track would leave them.
// Here and in the other stages a cut is written as the condition to pass, so that a NaN fails.
#pragma once
#include "azimuth.cuh"

struct Module {
  int layer;
  float gap;
  float slack;  // the squared angle allowed for scattering and misalignment
  Vec2 outward;
};

struct Hit {
  int index;
  Vec2 xy;
  float z;
  float r;
};

struct Direction {
  float alpha;
  float spread;
};

INLINE Module load_module(const Modules& modules, int m) {
  const float slack = square(modules.scattering[m]) + square(MISALIGNMENT / modules.nominal[m]);
  return {modules.layer[m], modules.gap[m], slack, {modules.outward_x[m], modules.outward_y[m]}};
}

INLINE Hit load_hit(const Hits& hits, int index) {
  const Vec2 xy = {hits.x[index], hits.y[index]};
  return {index, xy, hits.z[index], length(xy)};
}

// How far apart the two hits may be along the strips.
INLINE float strip_window(const Module& module) { return has_pixels(module.layer) ? 2.0f : 10.0f; }

INLINE float alpha_limit(const Module& module, const Hit& lower, const Hit& upper, float spread) {
  const float r = has_pixels(module.layer) ? lower.r : upper.r;
  return bend_angle(r) + sqrtf(module.slack + square(spread));
}

INLINE bool passes_barrel_doublet(const Module& module, const Hit& lower, const Hit& upper,
                                  Direction& direction) {
  const float dz = upper.z - lower.z;
  if (!(fabsf(dz - module.gap * lower.z / lower.r) < strip_window(module))) return false;
  const bool leans_back = fabsf(dz) > 2.0f && dz * lower.z < 0.0f;
  if (leans_back) return false;

  const float limit = alpha_limit(module, lower, upper, 0.0f);
  const float lower_phi = phi(lower.xy);
  if (!(fabsf(turn(lower_phi, phi(upper.xy))) < limit)) return false;
  direction = {turn(lower_phi, phi(upper.xy - lower.xy)), 0.0f};
  return fabsf(direction.alpha) < limit;
}

INLINE bool passes_disk_doublet(const Module& module, const Hit& lower, const Hit& upper,
                                Direction& direction) {
  if (!(fabsf(lower.r - upper.r) < strip_window(module))) return false;

  // A strip does not tell where along it the track passed: take the line of sight to the anchor.
  const float z = fabsf(lower.z);
  const float slide = dot(lower.xy - upper.xy, module.outward) + module.gap * lower.r / z;
  const float delta = turn(phi(lower.xy), phi(upper.xy + slide * module.outward));

  direction = {delta * (z + module.gap) / module.gap, BEAM_SPOT * fabsf(delta) / module.gap};
  const float limit = alpha_limit(module, lower, upper, direction.spread);
  return fabsf(delta) < limit && fabsf(direction.alpha) < limit;
}

INLINE bool passes_mini_doublet(const Module& module, const Hit& lower, const Hit& upper,
                                Direction& direction) {
  if (in_barrel(module.layer)) return passes_barrel_doublet(module, lower, upper, direction);
  return passes_disk_doublet(module, lower, upper, direction);
}

#ifdef RECORDS
INLINE void store_mini_doublet(const MiniDoublets& mds, int slot, const Module& module,
                               const Hit& lower, const Hit& upper, Direction direction) {
  MiniDoubletRecord record = {{lower.xy.x, lower.xy.y, lower.z, lower.r},
                              {module.layer, bend_angle(lower.r), stretch(lower.r), phi(lower.xy)},
                              lower.index, upper.index, direction.alpha, direction.spread};
  if (has_edges(module.layer)) {
    record.half_strip = (0.5f * STRIP_LENGTH) * module.outward;
    record.edge_phi[OUTER_EDGE] = phi(lower.xy + record.half_strip);
    record.edge_phi[INNER_EDGE] = phi(lower.xy - record.half_strip);
  }
  mds.records[slot] = record;
}
#else
INLINE void store_edge(const MiniDoublets& mds, int slot, Edge edge, Vec2 position) {
  mds.edge_x[edge][slot] = position.x;
  mds.edge_y[edge][slot] = position.y;
  cache_edge_phi(mds, slot, edge, position);
}

INLINE void store_mini_doublet(const MiniDoublets& mds, int slot, const Module& module,
                               const Hit& lower, const Hit& upper, Direction direction) {
  mds.lower_hit[slot] = lower.index;
  mds.upper_hit[slot] = upper.index;
  mds.layer[slot] = module.layer;
  mds.x[slot] = lower.xy.x;
  mds.y[slot] = lower.xy.y;
  mds.z[slot] = lower.z;
  mds.r[slot] = lower.r;
  mds.alpha[slot] = direction.alpha;
  mds.alpha_spread[slot] = direction.spread;
  cache_anchor_phi(mds, slot, lower.xy);
#ifdef COMPUTED_ONCE
  store_anchor(mds, slot, module.layer, lower.xy, lower.z, lower.r);
#endif
  if (has_edges(module.layer)) {
    const Vec2 half_strip = (0.5f * STRIP_LENGTH) * module.outward;
    store_edge(mds, slot, OUTER_EDGE, lower.xy + half_strip);
    store_edge(mds, slot, INNER_EDGE, lower.xy - half_strip);
  }
}
#endif
