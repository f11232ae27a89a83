// What the kernels read and write: structures of arrays, passed by value.
// buffers.py and layout.py fill them by position, so they list their fields in this same order.
#pragma once
#include "geometry.cuh"

struct Modules {
  const int* layer;
  const float* gap;           // between the two sensors
  const float* scattering;    // the angle allowed for multiple scattering in this layer
  const float* nominal;       // the layer's radius, or the disk's |z|
  const float* outward_x;     // unit vector from the beam to the module's centre
  const float* outward_y;
  const int* first_link;      // module m leads to links[first_link[m] .. first_link[m + 1])
  const int* links;
  const int* triplet_starts;  // the modules in which a triplet can start
  const int* quintuplet_starts;
};

// Hits are grouped by sensor. Module m has the lower sensor 2m and the upper sensor 2m + 1.
struct Hits {
  const int* first;
  const float* x;
  const float* y;
  const float* z;
};

// An object is filed under its innermost module m, in the slots first[m] .. first[m + 1].
struct Slots {
  const int* first;
  int* wanted;    // per module: objects that passed the cuts
  int* count;     // per module: those of them that found room
  int* overflow;  // one flag for the stage
};

enum Edge { OUTER_EDGE, INNER_EDGE };

#ifdef RECORDS
#include "ladder/records.cuh"
#else
struct MiniDoublets {
  Slots slots;
  int* lower_hit;  // the anchor: it stands for the mini-doublet in all later stages
  int* upper_hit;
  int* layer;
  float* x;
  float* y;
  float* z;
  float* r;
  float* alpha;         // the direction of the two hits, against the radial one
  float* alpha_spread;  // what the length of the beam spot adds to it, on a disk
  float* edge_x[2];     // by Edge, and set only where has_edges(layer)
  float* edge_y[2];
  float* anchor_phi;    // the azimuth cache, see azimuth.cuh
  float* edge_phi[2];
#ifdef COMPUTED_ONCE  // see ladder/anchors.cuh
  float* bend;
  float* stretch;
  struct alignas(16) Four {
    float a, b, c, d;
  };
  Four* position;
  Four* derived;
#endif
};

struct Segments {
  Slots slots;
  int* inner;  // mini-doublets
  int* outer;
  int* outer_module;
  float* chi;            // the segment's direction, against the radial one at its inner end
  float* edge_delta[2];  // by Edge, and set only where the outer end is on a disk
  float* edge_chi[2];
};

#ifdef COMPUTED_ONCE
#include "ladder/anchors.cuh"
#else
// What nearly every cut needs of a mini-doublet.
struct Anchor {
  int slot;
  int layer;
  Vec2 xy;
  float z;
  float r;
};

INLINE Anchor load_anchor(const MiniDoublets& mds, int slot) {
  return {slot, mds.layer[slot], {mds.x[slot], mds.y[slot]}, mds.z[slot], mds.r[slot]};
}
#endif

INLINE Vec2 load_edge(const MiniDoublets& mds, const Anchor& md, Edge edge) {
  return {mds.edge_x[edge][md.slot], mds.edge_y[edge][md.slot]};
}
#endif

#ifdef SHORTER_CHAINS
#include "ladder/shorter_chains.cuh"
#else
struct Triplets {
  Slots slots;
  int* inner;  // segments
  int* outer;
};
#endif

using Claim = unsigned long long;  // see duplicates.cuh

struct Quintuplets {
  Slots slots;
  int* hits;     // ten for each slot, from the inside out
  float* score;  // lower is better
  int* is_seed;
  Claim* best_claim;  // for each hit of the event; it starts at zero
};
