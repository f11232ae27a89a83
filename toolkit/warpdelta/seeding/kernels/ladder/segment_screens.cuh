// The screens of pooled_segments.cuh: directions_agree in rough arithmetic, with no branch.
// They are a little wider than the cuts, which still decide, so the result cannot change.
#pragma once
#include "../segment.cuh"

// One instruction each, and good to a few parts in ten million.
#ifdef __CUDACC__
INLINE float rough_inverse(float a) { return __fdividef(1.0f, a); }
INLINE float rough_inverse_root(float a) { return rsqrtf(a); }
#else
INLINE float rough_inverse(float a) { return 1.0f / a; }
INLINE float rough_inverse_root(float a) { return 1.0f / sqrtf(a); }
#endif
INLINE float rough_root(float a) { return a * rough_inverse_root(a); }

// A NaN, as from two anchors in one place, is left to the cuts.
INLINE bool may_be_within(float value, float limit) { return !(fabsf(value) > limit + 1e-3f); }

// asin(s) <= s + 0.6 s^3, up to s = 1.
INLINE float most_bend(float chord) {
  const float sine = BEND / PT_CUT * chord;
  return sine + 0.6f * sine * square(sine);
}

// What the screens need of an inner mini-doublet, worked out once for all its outer ones.
struct SegmentScreen {
  Vec2 xy, radial;
  float z, phi, alpha, spread, slant, blur, scattering;

  INLINE SegmentScreen(const MiniDoublets& mds, const Anchor& inner, float gap, float scattering)
      : xy(inner.xy),
        radial(rough_inverse(inner.r) * inner.xy),
        z(inner.z),
        phi(anchor_phi(mds, inner)),
        alpha(mds.alpha[inner.slot]),
        spread(mds.alpha_spread[inner.slot]),
        slant(in_barrel(inner.layer) ? 1.0f : fabsf(inner.z) * rough_inverse(inner.r)),
        blur(RESOLUTION * rough_inverse(gap)),
        scattering(scattering) {}

  // Chi is the series of asin, whose further terms add up to less than sine^6 / 3. That holds up
  // to a right angle, which is more than the cuts allow, except within a centimetre of the beam.
  INLINE bool passes_in_barrel(const MiniDoubletRecord& outer) const {
    const auto [outer_x, outer_y, outer_z, outer_r] = outer.position;
    const Vec2 step = Vec2{outer_x, outer_y} - xy;
    const float per_chord = rough_inverse_root(dot(step, step));
    const float sine = cross(radial, step) * per_chord, sine2 = square(sine);
    const float chi = sine * (1.0f + sine2 * (1.0f / 6.0f + sine2 * (3.0f / 40.0f)));
    const float limit = most_bend(dot(step, step) * per_chord) +
                        rough_root(square(2.0f * blur) + square(scattering));
    const float miss = fmaxf(fabsf(alpha - chi), fabsf(outer.alpha - chi));
    const bool agree = may_be_within(miss, limit + sine2 * square(sine2) * (1.0f / 3.0f)) &
                       may_be_within(alpha - outer.alpha, limit);
    return agree | (outer_r < 1.0f);
  }

  INLINE bool passes_on_disk(const MiniDoubletRecord& outer) const {
    const auto [outer_x, outer_y, outer_z, outer_r] = outer.position;
    const auto [layer, outer_bend, stretch, outer_phi] = outer.derived;
    const Vec2 step = Vec2{outer_x, outer_y} - xy;
    const float chi = turn(phi, outer_phi) * outer_z * rough_inverse(outer_z - z);
    const float bend = most_bend(rough_root(dot(step, step)));
    const float outer_slant = fabsf(outer_z) * rough_inverse(outer_r);
    const float slack = square(blur * (slant + outer_slant)) + square(scattering);
    const float outer_spread = outer.alpha_spread;
    return may_be_within(chi, outer_bend) &
           may_be_within(alpha - chi, bend + rough_root(slack + square(spread))) &
           may_be_within(outer.alpha - chi, bend + rough_root(slack + square(outer_spread))) &
           may_be_within(alpha - outer.alpha, bend + rough_root(slack));
  }
};

// A TrackML hit has no direction, and lies in the barrel. This is its first cut.
INLINE bool passes_placement_screen(const Anchor& inner, const Anchor& outer) {
  const float cells = inner.layer <= 2 ? 2.0f * PIXEL_LENGTH : 2.0f * STRIP_LENGTH;
  return passes_z_window(inner, outer, barrel_stretch(inner, outer), cells);
}
