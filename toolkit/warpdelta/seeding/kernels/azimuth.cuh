// Where an azimuth comes from: the only difference between the first three variants.
//   AZIMUTH_CACHE=0  recomputed     atan2 at every use
//   AZIMUTH_CACHE=1  cached_anchor  each mini-doublet stores the azimuth of its anchor
//   AZIMUTH_CACHE=2  cached_edges   and those of its two strip edges
#pragma once
#include "storage.cuh"

#ifndef AZIMUTH_CACHE
#error "Define AZIMUTH_CACHE as 0, 1 or 2"
#endif

INLINE float anchor_phi(const MiniDoublets& mds, const Anchor& md) {
#if AZIMUTH_CACHE >= 1
  return mds.anchor_phi[md.slot];
#else
  return phi(md.xy);
#endif
}

INLINE float edge_phi(const MiniDoublets& mds, const Anchor& md, Edge edge) {
#if AZIMUTH_CACHE >= 2
  return mds.edge_phi[edge][md.slot];
#else
  return phi(load_edge(mds, md, edge));
#endif
}

#ifndef RECORDS
// A variant fills only the caches that it reads.
INLINE void cache_anchor_phi(const MiniDoublets& mds, int slot, Vec2 anchor) {
#if AZIMUTH_CACHE >= 1
  mds.anchor_phi[slot] = phi(anchor);
#endif
}

INLINE void cache_edge_phi(const MiniDoublets& mds, int slot, Edge edge, Vec2 position) {
#if AZIMUTH_CACHE >= 2
  mds.edge_phi[edge][slot] = phi(position);
#endif
}
#endif
