// A triplet (T3): two segments that share a mini-doublet and lie on one helix.
#pragma once
#include "link.cuh"

// How far the middle anchor may lie from a straight line in r-z, by the three layer codes.
INLINE float straightness_limit(int first, int second, int third) {
  switch (10000 * first + 100 * second + third) {
    case 10203: return 0.53f;
    case 20304: return 1.21f;
    case 30405: return 2.7f;
    case 40506: return 3.06f;
    case 10207: case 10708: case 20307: case 20708: case 70809: case 80910: case 91011: return 1.0f;
    default: return 5.0f;
  }
}

INLINE bool passes_triplet(const MiniDoublets& mds, const Segments& segments, int inner,
                           int outer) {
  const Anchor a = load_anchor(mds, segments.inner[inner]);
  const Anchor b = load_anchor(mds, segments.outer[inner]);
  const Anchor c = load_anchor(mds, segments.outer[outer]);

  const float residual = b.z - a.z - (c.z - a.z) * (b.r - a.r) / (c.r - a.r);
  if (!(fabsf(residual) < straightness_limit(a.layer, b.layer, c.layer))) return false;
  if (!passes_rz_window(a, b, c, c)) return false;
  return passes_link(mds, segments, {inner, outer, a, b, b, c});
}
