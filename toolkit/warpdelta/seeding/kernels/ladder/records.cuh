// records: a cut reads one column after another of scattered objects, and waits for memory each
// time. With an object's fields side by side, the first load brings the others into the cache.
// storage.cuh includes this. layout.py reads the records by position.
#pragma once
#include "anchors.cuh"

// Memory moves in sectors of 32 bytes. The first holds what nearly every cut needs.
struct alignas(32) MiniDoubletRecord {
  struct alignas(16) Position {
    float x, y, z, r;
  } position;
  struct alignas(16) Derived {
    int layer;
    float bend, stretch, phi;
  } derived;
  int lower_hit, upper_hit;
  float alpha, alpha_spread;
  float edge_phi[2];
  Vec2 half_strip;  // from the anchor to its outer edge
};

struct alignas(32) SegmentRecord {
  int inner, outer, outer_module;
  float chi;
  float edge_delta[2], edge_chi[2];
};

// The cuts still write mds.alpha[slot]. A Field is that column: one member of every record.
template <class Record, auto... path>
struct Field {
  const Record* records;
  INLINE auto operator[](int slot) const { return (records[slot].*....*path); }
};

template <class Record, float (Record::*member)[2]>
struct EdgeField {
  const Record* records;
  struct AtEdge {
    const Record* records;
    Edge edge;
    INLINE float operator[](int slot) const { return (records[slot].*member)[edge]; }
  };
  INLINE AtEdge operator[](Edge edge) const { return {records, edge}; }
};

// In each union, every member is the same one pointer.
struct MiniDoublets {
  using Record = MiniDoubletRecord;
  Slots slots;
  union {
    Record* records;
    Field<Record, &Record::lower_hit> lower_hit;
    Field<Record, &Record::upper_hit> upper_hit;
    Field<Record, &Record::derived, &Record::Derived::layer> layer;
    Field<Record, &Record::derived, &Record::Derived::phi> anchor_phi;
    Field<Record, &Record::alpha> alpha;
    Field<Record, &Record::alpha_spread> alpha_spread;
    EdgeField<Record, &Record::edge_phi> edge_phi;
  };
};

struct Segments {
  using Record = SegmentRecord;
  Slots slots;
  union {
    Record* records;
    Field<Record, &Record::inner> inner;
    Field<Record, &Record::outer> outer;
    Field<Record, &Record::outer_module> outer_module;
    Field<Record, &Record::chi> chi;
    EdgeField<Record, &Record::edge_delta> edge_delta;
    EdgeField<Record, &Record::edge_chi> edge_chi;
  };
};

INLINE Anchor load_anchor(const MiniDoublets& mds, int slot) {
  const auto [x, y, z, r] = mds.records[slot].position;
  const auto [layer, bend, stretch, phi] = mds.records[slot].derived;
  return {slot, layer, {x, y}, z, {r, bend, stretch}};
}

INLINE Vec2 load_edge(const MiniDoublets& mds, const Anchor& md, Edge edge) {
  const Vec2 half_strip = mds.records[md.slot].half_strip;
  return edge == OUTER_EDGE ? md.xy + half_strip : md.xy - half_strip;
}
