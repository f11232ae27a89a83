// A segment: two mini-doublets in linked modules, which both point along the line between them.
#pragma once
#include "azimuth.cuh"
#include "rz_window.cuh"

struct SegmentAngles {
  float delta;  // the azimuth of the outer end, less that of the inner
  float chi;    // the segment's direction, against the radial one
};

INLINE bool passes_barrel_segment(const MiniDoublets& mds, const Anchor& inner,
                                  const Anchor& outer, float scattering, SegmentAngles& angles) {
  const float cells = inner.layer <= 2 ? 2.0f * PIXEL_LENGTH : 2.0f * STRIP_LENGTH;
  if (!passes_z_window(inner, outer, barrel_stretch(inner, outer), cells)) return false;

  const float slack = sqrtf(square(scattering) + square(MISALIGNMENT / outer.r));
  const float limit = bend_angle(outer.r) + slack;
  angles.delta = turn(anchor_phi(mds, inner), anchor_phi(mds, outer));
  if (!(fabsf(angles.delta) <= limit)) return false;
  angles.chi = turn(anchor_phi(mds, inner), phi(outer.xy - inner.xy));
  return fabsf(angles.chi) <= limit;
}

// On a helix the azimuth grows in step with z, and disks measure z best.
INLINE float disk_chi(float delta, const Anchor& inner, const Anchor& outer) {
  return delta * outer.z / (outer.z - inner.z);
}

INLINE float cell_length_at(float r) { return r < 60.0f ? PIXEL_LENGTH : STRIP_LENGTH; }

INLINE bool passes_disk_segment(const MiniDoublets& mds, const Anchor& inner, const Anchor& outer,
                                SegmentAngles& angles) {
  if (!(inner.z * outer.z >= 0.0f)) return false;
  const float cells = cell_length_at(inner.r) + cell_length_at(outer.r);
  const float spot = BEAM_SPOT * sign(inner.z);
  const float low = inner.r * (1.0f + (outer.z - inner.z) / ((inner.z + spot) * stretch(outer.r)));
  const float high = inner.r * (outer.z - spot) / (inner.z - spot);
  if (!within(fmaxf(low - cells, inner.r - 0.5f * cells), outer.r, high + cells)) return false;

  const float limit = bend_angle(outer.r);
  angles.delta = turn(anchor_phi(mds, inner), anchor_phi(mds, outer));
  angles.chi = disk_chi(angles.delta, inner, outer);
  return fabsf(angles.delta) <= limit && fabsf(angles.chi) <= limit;
}

// A disk is crossed at a slant, which shortens the lever between its two sensors.
INLINE float slant(const Anchor& md) { return in_barrel(md.layer) ? 1.0f : fabsf(md.z) / md.r; }

INLINE bool directions_agree(const MiniDoublets& mds, const Anchor& inner, const Anchor& outer,
                             float gap, float scattering, float chi) {
  const float bend = bend_angle(length(outer.xy - inner.xy));
  const float slack = square(RESOLUTION / gap * (slant(inner) + slant(outer))) + square(scattering);
  const float inner_alpha = mds.alpha[inner.slot];
  const float outer_alpha = mds.alpha[outer.slot];
  return fabsf(inner_alpha - chi) < bend + sqrtf(slack + square(mds.alpha_spread[inner.slot])) &&
         fabsf(outer_alpha - chi) < bend + sqrtf(slack + square(mds.alpha_spread[outer.slot])) &&
         fabsf(inner_alpha - outer_alpha) < bend + sqrtf(slack);
}

// `gap` and `scattering` are those of the inner module.
INLINE bool passes_segment(const MiniDoublets& mds, const Anchor& inner, const Anchor& outer,
                           float gap, float scattering, SegmentAngles& angles) {
  const bool placed = in_barrel(outer.layer)
                          ? passes_barrel_segment(mds, inner, outer, scattering, angles)
                          : passes_disk_segment(mds, inner, outer, angles);
#ifdef TRACKML
  return placed;  // a single hit has no direction
#else
  return placed && directions_agree(mds, inner, outer, gap, scattering, angles.chi);
#endif
}

#ifdef RECORDS
INLINE void store_segment(const MiniDoublets& mds, const Segments& segments, int slot,
                          const Anchor& inner, const Anchor& outer, int outer_module,
                          SegmentAngles angles) {
  SegmentRecord record = {inner.slot, outer.slot, outer_module, angles.chi,
                          {angles.delta, angles.delta}, {angles.chi, angles.chi}};
  if (has_edges(outer.layer)) {
    for (int edge = 0; edge < 2; ++edge) {
      record.edge_delta[edge] = turn(anchor_phi(mds, inner), edge_phi(mds, outer, Edge(edge)));
      record.edge_chi[edge] = disk_chi(record.edge_delta[edge], inner, outer);
    }
  }
  segments.records[slot] = record;
}
#else
// The same angles, had the track crossed the outer strip at one of its ends.
INLINE void store_edge_angles(const MiniDoublets& mds, const Segments& segments, int slot,
                              const Anchor& inner, const Anchor& outer, Edge edge, float delta) {
  if (has_edges(outer.layer)) delta = turn(anchor_phi(mds, inner), edge_phi(mds, outer, edge));
  segments.edge_delta[edge][slot] = delta;
  segments.edge_chi[edge][slot] = disk_chi(delta, inner, outer);
}

INLINE void store_segment(const MiniDoublets& mds, const Segments& segments, int slot,
                          const Anchor& inner, const Anchor& outer, int outer_module,
                          SegmentAngles angles) {
  segments.inner[slot] = inner.slot;
  segments.outer[slot] = outer.slot;
  segments.outer_module[slot] = outer_module;
  segments.chi[slot] = angles.chi;
  if (!in_barrel(outer.layer)) {
    store_edge_angles(mds, segments, slot, inner, outer, OUTER_EDGE, angles.delta);
    store_edge_angles(mds, segments, slot, inner, outer, INNER_EDGE, angles.delta);
  }
}
#endif
