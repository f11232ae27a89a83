// computed_once: the cuts take an asin and a tan of an anchor's radius for every pair that it is
// in. Work both out with the mini-doublet.
// packed_anchors: the lanes of a warp read scattered anchors. One 16-byte load then costs the
// memory system as much as each of four 4-byte loads.
// storage.cuh includes this.
#pragma once

// A float to the cuts, but bend_angle and stretch find their answers in it.
struct Radius {
  float value, bend, stretch;
  INLINE operator float() const { return value; }
};

INLINE float bend_angle(Radius r) { return r.bend; }
INLINE float stretch(Radius r) { return r.stretch; }

struct Anchor {
  int slot;
  int layer;
  Vec2 xy;
  float z;
  Radius r;
};

#if defined(RECORDS)
// records.cuh loads them.
#elif defined(PACKED_ANCHORS)

INLINE void store_anchor(const MiniDoublets& mds, int slot, int layer, Vec2 xy, float z, float r) {
  mds.position[slot] = {xy.x, xy.y, z, r};
  mds.derived[slot] = {float(layer), bend_angle(r), stretch(r), 0.0f};
}

INLINE Anchor load_anchor(const MiniDoublets& mds, int slot) {
  const auto [x, y, z, r] = mds.position[slot];
  const auto [layer, bend, stretch, unused] = mds.derived[slot];
  return {slot, int(layer), {x, y}, z, {r, bend, stretch}};
}

#else

INLINE void store_anchor(const MiniDoublets& mds, int slot, int, Vec2, float, float r) {
  mds.bend[slot] = bend_angle(r);
  mds.stretch[slot] = stretch(r);
}

INLINE Anchor load_anchor(const MiniDoublets& mds, int slot) {
  const Radius r = {mds.r[slot], mds.bend[slot], mds.stretch[slot]};
  return {slot, mds.layer[slot], {mds.x[slot], mds.y[slot]}, mds.z[slot], r};
}

#endif
