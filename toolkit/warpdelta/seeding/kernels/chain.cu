// Track seeding: hits -> mini-doublets -> segments -> triplets -> quintuplets -> seeds.
// Each kernel tries combinations of the stage before, module by module; the cuts are in the
// headers. launches.py holds the launch shapes. Threads stride over whatever exceeds their block.
#include "duplicates.cuh"
#include "helix_fit.cuh"
#include "mini_doublet.cuh"
#include "quintuplet.cuh"
#include "segment.cuh"
#include "trace.cuh"
#include "triplet.cuh"

constexpr int NO_ROOM = -1;

// When a module is full, the host finds the flag, reads `wanted` and repeats the event.
INLINE int take_slot(const Slots& slots, int module) {
  const int first = slots.first[module];
  if (atomicAdd(&slots.wanted[module], 1) >= slots.first[module + 1] - first) {
    *slots.overflow = 1;
    return NO_ROOM;
  }
  return first + atomicAdd(&slots.count[module], 1);
}

// The later variants replace these kernels, one after the other, with those in ladder/.
#if defined(TRACKML)
#include "trackml.cuh"
#elif defined(SCREENED_HITS)
#include "ladder/screened_hits.cuh"
#else
// y: module. x: its pairs of a lower and an upper hit.
extern "C" __global__ void create_mini_doublets(Modules modules, int module_count, Hits hits,
                                                MiniDoublets mds) {
  const int m = blockIdx.x * blockDim.y + threadIdx.y;
  if (m >= module_count) return;
  const Module module = load_module(modules, m);
  const int first_lower = hits.first[2 * m];
  const int first_upper = hits.first[2 * m + 1];
  const int upper_count = hits.first[2 * m + 2] - first_upper;
  const int pairs = (first_upper - first_lower) * upper_count;

  for (int pair = threadIdx.x; pair < pairs; pair += blockDim.x) {
    const Hit lower = load_hit(hits, first_lower + pair / upper_count);
    const Hit upper = load_hit(hits, first_upper + pair % upper_count);
    Direction direction;
    if (!passes_mini_doublet(module, lower, upper, direction)) continue;
    const int slot = take_slot(mds.slots, m);
    if (slot != NO_ROOM) store_mini_doublet(mds, slot, module, lower, upper, direction);
  }
}
#endif

#ifdef FLAT_LISTS
#include "ladder/flat_quintuplets.cuh"
#include "ladder/flat_segments.cuh"
#include "ladder/flat_triplets.cuh"
#else
// Block: inner module, whose linked modules it visits in turn. x: pairs of mini-doublets.
extern "C" __global__ void create_segments(Modules modules, MiniDoublets mds, Segments segments) {
  const int m = blockIdx.x;
  const int inner_count = mds.slots.count[m];
  if (inner_count == 0) return;
  const int first_inner = mds.slots.first[m];
  const float gap = modules.gap[m];
  const float scattering = modules.scattering[m];
  const int last_link = modules.first_link[m + 1];

  for (int link = modules.first_link[m]; link < last_link; ++link) {
    const int outer_module = modules.links[link];
    const int first_outer = mds.slots.first[outer_module];
    const int outer_count = mds.slots.count[outer_module];
    for (int pair = threadIdx.x; pair < inner_count * outer_count; pair += blockDim.x) {
      const Anchor inner = load_anchor(mds, first_inner + pair / outer_count);
      const Anchor outer = load_anchor(mds, first_outer + pair % outer_count);
      SegmentAngles angles;
      if (!passes_segment(mds, inner, outer, gap, scattering, angles)) continue;
      const int slot = take_slot(segments.slots, m);
      if (slot != NO_ROOM) store_segment(mds, segments, slot, inner, outer, outer_module, angles);
    }
  }
}

// Block: inner module. y: its segments. x: every segment of the module where that one ends.
extern "C" __global__ void create_triplets(Modules modules, MiniDoublets mds, Segments segments,
                                           Triplets triplets IF_DEBUG_TRACE(, TraceLog log)) {
  const int m = modules.triplet_starts[blockIdx.x];
  const int first_inner = segments.slots.first[m];
  const int end_inner = first_inner + segments.slots.count[m];
  IF_DEBUG_TRACE(Trace trace;)

  for (int inner = first_inner + threadIdx.y; inner < end_inner; inner += blockDim.y) {
    const int shared_md = segments.outer[inner];
    const int middle = segments.outer_module[inner];
    const int first_outer = segments.slots.first[middle];
    const int end_outer = first_outer + segments.slots.count[middle];
    for (int outer = first_outer + threadIdx.x; outer < end_outer; outer += blockDim.x) {
      IF_DEBUG_TRACE(trace.start(inner, outer);)
      if (segments.inner[outer] != shared_md) continue;
      IF_DEBUG_TRACE(trace.reach(JOINED);)
      if (!passes_triplet(mds, segments, inner, outer)) continue;
      IF_DEBUG_TRACE(trace.reach(PASSED);)
      const int slot = take_slot(triplets.slots, m);
      if (slot == NO_ROOM) continue;
      triplets.inner[slot] = inner;
      triplets.outer[slot] = outer;
    }
  }
  IF_DEBUG_TRACE(trace.write(log, m, threadIdx.y * blockDim.x + threadIdx.x);)
}

// Block: inner module. y: its triplets. x: every triplet of the module where that one ends.
extern "C" __global__ void create_quintuplets(Modules modules, MiniDoublets mds, Segments segments,
                                              Triplets triplets, Quintuplets quintuplets
                                              IF_HELIX_FIT(, int fit_helix)
                                              IF_DEBUG_TRACE(, TraceLog log)) {
  const int m = modules.quintuplet_starts[blockIdx.x];
  const int first_inner = triplets.slots.first[m];
  const int end_inner = first_inner + triplets.slots.count[m];
  IF_DEBUG_TRACE(Trace trace;)

  for (int inner = first_inner + threadIdx.y; inner < end_inner; inner += blockDim.y) {
    const int shared_md = segments.outer[triplets.outer[inner]];
    const int middle = segments.outer_module[triplets.outer[inner]];
    const int first_outer = triplets.slots.first[middle];
    const int end_outer = first_outer + triplets.slots.count[middle];
    for (int outer = first_outer + threadIdx.x; outer < end_outer; outer += blockDim.x) {
      IF_DEBUG_TRACE(trace.start(inner, outer);)
      if (segments.inner[triplets.inner[outer]] != shared_md) continue;
      IF_DEBUG_TRACE(trace.reach(JOINED);)
      const Candidate candidate = load_candidate(mds, segments, triplets, inner, outer);
      float score;
      if (!passes_quintuplet(mds, segments, candidate, score)) continue;
      IF_HELIX_FIT(if (fit_helix && !passes_helix_fit(candidate)) continue;)
      IF_DEBUG_TRACE(trace.reach(PASSED);)
      const int slot = take_slot(quintuplets.slots, m);
      if (slot != NO_ROOM) store_quintuplet(mds, quintuplets, slot, candidate, score);
    }
  }
  IF_DEBUG_TRACE(trace.write(log, m, threadIdx.y * blockDim.x + threadIdx.x);)
}
#endif

#ifdef PARALLEL_DUPLICATES
#include "ladder/parallel_duplicates.cuh"
#else
// Block: module. x: its quintuplets.
extern "C" __global__ void claim_hits(Modules modules, Quintuplets quintuplets) {
  const int m = modules.quintuplet_starts[blockIdx.x];
  const int first = quintuplets.slots.first[m];
  const int end = first + quintuplets.slots.count[m];
  for (int slot = first + threadIdx.x; slot < end; slot += blockDim.x) {
    claim_hits_of(quintuplets, slot);
  }
}

// Block: module. x: its quintuplets.
extern "C" __global__ void remove_duplicates(Modules modules, Quintuplets quintuplets) {
  const int m = modules.quintuplet_starts[blockIdx.x];
  const int first = quintuplets.slots.first[m];
  const int end = first + quintuplets.slots.count[m];
  for (int slot = first + threadIdx.x; slot < end; slot += blockDim.x) {
    mark_if_seed(quintuplets, slot);
  }
}
#endif
