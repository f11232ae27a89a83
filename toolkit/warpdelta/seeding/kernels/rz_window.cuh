// Cuts in the r-z plane: can a track from the beam spot through a and b go on to reach c?
#pragma once
#include "storage.cuh"

INLINE float distance_from_origin(const Anchor& md) { return sqrtf(square(md.r) + square(md.z)); }

// The angle by which a track of 1 GeV scatters on its way from a to c.
INLINE float scattering_angle(const Anchor& a, const Anchor& c) {
  const float head_on = 0.015f * sqrtf(0.1f + 0.004f * (c.r - a.r));
  return in_barrel(a.layer) ? head_on * sqrtf(distance_from_origin(a) / a.r) : head_on;
}

INLINE float scattering_limit(const Anchor& a, const Anchor& c) {
  return 12.0f * scattering_angle(a, c) / PT_CUT;
}

// Path length for each unit of radius along the segment a-b.
INLINE float path_per_radius(const Anchor& a, const Anchor& b) {
  return (distance_from_origin(b) - distance_from_origin(a)) / (b.r - a.r);
}

// Bending carries a track further from z = 0, so it widens only that side of a window.
struct Stretch {
  float low, high;
};

INLINE Stretch barrel_stretch(const Anchor& a, const Anchor& c) {
  const float s = stretch(c.r);
  return {a.z > 0.0f ? 1.0f : s, a.z < 0.0f ? 1.0f : s};
}

// The beam spot, projected through a onto the barrel layer of c.
INLINE bool passes_z_window(const Anchor& a, const Anchor& c, Stretch s, float tolerance) {
  const float growth = c.r / a.r - 1.0f;
  const float low = a.z + (a.z - BEAM_SPOT) * growth * s.low - tolerance;
  const float high = a.z + (a.z + BEAM_SPOT) * growth * s.high + tolerance;
  return within(low, c.z, high);
}

INLINE bool passes_barrel_window(const Anchor& a, const Anchor& b, const Anchor& c, float cells) {
  const Stretch s = barrel_stretch(a, c);
  if (!passes_z_window(a, c, s, cells)) return false;

  // The segment a-b must point at c.
  const float lever = (c.r - a.r) / (b.r - a.r);
  const float dz = lever * (b.z - a.z);
  const float scatter = scattering_limit(a, c) * path_per_radius(a, b) * (c.r - a.r);
  const float width = lever * sqrtf(2.0f * square(cells) + square(scatter) / 3.0f) + cells;
  return within(a.z + dz * s.low - width, c.z, a.z + dz * s.high + width);
}

INLINE bool passes_transition_window(const Anchor& a, const Anchor& b, const Anchor& c,
                                     float cells) {
  const float dz = c.z - a.z;
  if (!(a.z * c.z > 0.0f && dz / (b.z - a.z) >= 0.0f)) return false;

  const float side = sign(a.z);
  const float from_far_end = a.z + side * (cells + BEAM_SPOT);
  float from_near_end = a.z - side * (cells + BEAM_SPOT);
  if (from_near_end * a.z < 0.0f) from_near_end = 0.1f * side;
  const float low = a.r * (1.0f + (dz - side * cells) / (from_far_end * stretch(c.r)));
  const float high = a.r * (1.0f + (dz + side * cells) / from_near_end);
  return within(low - cell_length(c.layer), c.r, high + cell_length(c.layer));
}

INLINE bool passes_disk_window(const Anchor& a, const Anchor& b, const Anchor& c, float cells,
                               bool must_point) {
  if (!(a.z * c.z > 0.0f)) return false;
  const float dz = c.z - a.z;
  const float s = stretch(c.r);
  const float low = a.r * (1.0f + dz / ((a.z + BEAM_SPOT * sign(a.z)) * s));
  const float high = a.r * (1.0f + dz / (a.z - BEAM_SPOT * sign(a.z)));
  if (!within(low - cells, c.r, high + cells)) return false;
  if (!must_point) return true;

  const float lever = dz / (b.z - a.z);
  const float dr = fabsf(lever) * (b.r - a.r);
  const float path2 = square(path_per_radius(a, b));
  const float scatter = scattering_limit(a, c) * fabsf(dz) * path2 / (path2 - 1.0f);
  const float width = sqrtf(2.0f * square(PIXEL_LENGTH * lever) + square(scatter) / 3.0f) + cells;
  return lever >= 0.0f && within(a.r + dr / s - width, c.r, a.r + dr + width);
}

// On the disks only pixels measure r well enough to point: those of a, and of `partner`.
INLINE bool passes_rz_window(const Anchor& a, const Anchor& b, const Anchor& c,
                             const Anchor& partner) {
  const float cells = cell_length(a.layer) + cell_length(c.layer);
  if (in_barrel(c.layer)) return passes_barrel_window(a, b, c, cells);
  if (in_barrel(a.layer)) return passes_transition_window(a, b, c, cells);
  return passes_disk_window(a, b, c, cells, has_pixels(a.layer) && has_pixels(partner.layer));
}
