// A quintuplet (T5): two triplets that share a mini-doublet and lie on one helix.
#pragma once
#include "link.cuh"

// Five mini-doublets from the inside out, and the four segments between them.
struct Candidate {
  int ab, bc, cd, de;
  Anchor a, b, c, d, e;
};

INLINE Candidate load_candidate(const MiniDoublets& mds, const Segments& segments,
                                const Triplets& triplets, int inner, int outer) {
#ifdef SHORTER_CHAINS
  const TripletRecord abc = triplets.records[inner], cde = triplets.records[outer];
  return {abc.inner, abc.outer, cde.inner, cde.outer,
          load_anchor(mds, abc.first), load_anchor(mds, abc.middle), load_anchor(mds, abc.last),
          load_anchor(mds, cde.middle), load_anchor(mds, cde.last)};
#else
  const int ab = triplets.inner[inner], bc = triplets.outer[inner];
  const int cd = triplets.inner[outer], de = triplets.outer[outer];
  return {ab, bc, cd, de,
          load_anchor(mds, segments.inner[ab]),
          load_anchor(mds, segments.inner[bc]),
          load_anchor(mds, segments.inner[cd]),
          load_anchor(mds, segments.inner[de]),
          load_anchor(mds, segments.outer[de])};
#endif
}

// The relative errors allowed on the curvatures of a-b-c and of b-c-d.
struct Tolerances {
  float inner, bridge;
};

INLINE Tolerances curvature_tolerances(int barrel_layers, int first_layer, bool soft) {
  switch (barrel_layers) {
    case 5: return soft ? Tolerances{0.1512f, 0.1781f} : Tolerances{0.4449f, 0.4033f};
    case 4: return soft ? Tolerances{0.1781f, 0.2167f} : Tolerances{0.4750f, 0.3903f};
    case 3: return first_layer == 1 ? Tolerances{0.178f, 0.507f} : Tolerances{0.2097f, 0.8557f};
    default: return {0.6376f, 2.1381f};
  }
}

INLINE bool curvatures_agree(const MiniDoublets& mds, const Candidate& t, float inner) {
  const int barrel_layers = in_barrel(t.a.layer) + in_barrel(t.b.layer) + in_barrel(t.c.layer) +
                            in_barrel(t.d.layer) + in_barrel(t.e.layer);
  const bool soft = inner >= BEND;  // 2 GeV or less
  if (barrel_layers < (soft ? 2 : 3)) return true;

  const Tolerances tolerance = curvature_tolerances(barrel_layers, t.a.layer, soft);
  const float bridge = fabsf(curvature(t.b.xy, t.c.xy, t.d.xy));
  float low = fmaxf(0.0f, 1.0f - tolerance.bridge) * bridge;
  float high = (1.0f + tolerance.bridge) * bridge;
  if (has_edges(t.d.layer)) {
    const float at_outer_edge = fabsf(curvature(t.b.xy, t.c.xy, load_edge(mds, t.d, OUTER_EDGE)));
    const float at_inner_edge = fabsf(curvature(t.b.xy, t.c.xy, load_edge(mds, t.d, INNER_EDGE)));
    low = fminf(low, fminf(at_outer_edge, at_inner_edge));
    high = fmaxf(high, fmaxf(at_outer_edge, at_inner_edge));
  }
  return (1.0f - tolerance.inner) * inner <= high && low <= (1.0f + tolerance.inner) * inner;
}

INLINE float arc_length(const Anchor& from, const Anchor& to, float kappa) {
  const float chord = length(to.xy - from.xy);
  return kappa == 0.0f ? chord : 2.0f / kappa * asinf(fminf(0.5f * kappa * chord, 1.0f));
}

// The squared miss along the strip, in cell lengths, where the helix predicts `z`.
INLINE float rz_term(const Anchor& md, float z, float slope) {
  const float miss = in_barrel(md.layer) ? md.z - z : (md.z - z) / slope;
  return square(miss / cell_length(md.layer));
}

// On a helix, z is linear in arc length. The line runs through a and the best measured of b and c.
INLINE bool passes_rz_fit(const Candidate& t, float kappa) {
  const int pixel_layers = has_pixels(t.a.layer) + has_pixels(t.b.layer) + has_pixels(t.c.layer) +
                           has_pixels(t.d.layer) + has_pixels(t.e.layer);
  if (pixel_layers == 5) return true;

  const bool through_c = has_pixels(t.c.layer);
  const Anchor pivot = through_c ? t.c : t.b;
  const Anchor other = through_c ? t.b : t.c;
  const float slope = (pivot.z - t.a.z) / arc_length(pivot, t.a, kappa);
  const float to_other = (through_c ? -1.0f : 1.0f) * arc_length(pivot, other, kappa);
  const float sum = rz_term(other, pivot.z + slope * to_other, slope) +
                    rz_term(t.d, pivot.z + slope * arc_length(pivot, t.d, kappa), slope) +
                    rz_term(t.e, pivot.z + slope * arc_length(pivot, t.e, kappa), slope);
  return 12.0f * sum < (pixel_layers == 4 ? 53.0f : pixel_layers == 3 ? 29.0f : 9.0f);
}

// A disk's cells point outwards, so their length blurs a position in x-y too.
INLINE float disk_variance(const Anchor& md, float kappa) {
  if (in_barrel(md.layer)) return 0.0f;
  const float skew = square(0.5f * md.r * kappa) + square(3.0f / md.r);
  return square(cell_length(md.layer)) * skew / 12.0f;
}

// How far `middle` lies from the circle of curvature kappa through its two neighbours.
INLINE float circle_miss(Vec2 before, Vec2 middle, Vec2 after, float kappa) {
  const float excess = curvature(before, middle, after) - kappa;
  return 0.5f * excess * length(middle - before) * length(after - middle);
}

// The variance of a miss, from the resolution and from scattering.
INLINE float circle_variance(float kappa) {
  return square(0.005f) + square(0.03f * kappa / (2.0f * BEND));
}

// The chi-square of b and d against the circle through a, c and e.
INLINE float circle_chi2(const Candidate& t) {
  const float kappa = curvature(t.a.xy, t.c.xy, t.e.xy);
  const float variance = circle_variance(kappa) +
                         disk_variance(t.a, kappa) + disk_variance(t.b, kappa) +
                         disk_variance(t.c, kappa) + disk_variance(t.d, kappa) +
                         disk_variance(t.e, kappa);
  const float miss_b = circle_miss(t.a.xy, t.b.xy, t.c.xy, kappa);
  const float miss_d = circle_miss(t.c.xy, t.d.xy, t.e.xy, kappa);
  return (square(miss_b) + square(miss_d)) / variance;
}

#ifdef CHEAP_CUTS_FIRST
#include "ladder/cheap_cuts_first.cuh"
#else
INLINE bool passes_quintuplet(const MiniDoublets& mds, const Segments& segments, const Candidate& t,
                              float& score) {
  if (!passes_link(mds, segments, {t.ab, t.cd, t.a, t.b, t.c, t.d})) return false;
  if (!passes_link(mds, segments, {t.ab, t.de, t.a, t.b, t.d, t.e})) return false;

  const float kappa = fabsf(curvature(t.a.xy, t.b.xy, t.c.xy));
  if (!(kappa <= 2.0f * BEND / (0.95f * PT_CUT))) return false;
  if (!curvatures_agree(mds, t, kappa)) return false;
  if (!passes_rz_fit(t, kappa)) return false;
  score = circle_chi2(t);
  return score < 16.0f;
}
#endif

INLINE void store_hits(const MiniDoublets& mds, const Anchor& md, int* hits) {
  hits[0] = mds.lower_hit[md.slot];
  hits[1] = mds.upper_hit[md.slot];
}

// What duplicate removal ranks by. A track comes from the beam line, which a fake seldom does. The
// miss counts half, as it is extrapolated.
INLINE float score_of(const Candidate& t, float chi2) {
  const float kappa = curvature(t.a.xy, t.c.xy, t.e.xy);
  const float miss = circle_miss({0.0f, 0.0f}, t.a.xy, t.c.xy, kappa);
  return chi2 + square(0.5f * miss) / circle_variance(kappa);
}

INLINE void store_hits(const MiniDoublets& mds, const Candidate& t, int* hits) {
  store_hits(mds, t.a, hits);
  store_hits(mds, t.b, hits + 2);
  store_hits(mds, t.c, hits + 4);
  store_hits(mds, t.d, hits + 6);
  store_hits(mds, t.e, hits + 8);
}

INLINE void store_quintuplet(const MiniDoublets& mds, const Quintuplets& quintuplets, int slot,
                             const Candidate& t, float chi2) {
#ifdef RECORDS
  // A load cannot pass a store that might change it, so all the loads come first.
  int hits[10];
  store_hits(mds, t, hits);
  for (int i = 0; i < 10; ++i) quintuplets.hits[10 * slot + i] = hits[i];
#else
  store_hits(mds, t, quintuplets.hits + 10 * slot);
#endif
  quintuplets.score[slot] = score_of(t, chi2);
}
