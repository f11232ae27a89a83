// Appends an event's seeds to an output buffer that several streams share.
// It is a module of its own, and follows the chain of any variant.
#include "storage.cuh"

constexpr int SEED_HITS = 10;

struct Output {
  int* wanted;  // rows asked for since the last flush, which may be more than the capacity
  int* rows;    // each is a ticket, then a seed's hits
};

// What the host learns of one launch. It starts at zero. streams/workspace.py reads it by position.
struct Report {
  int seeds;
  int dropped;     // those of them that found no room
  int chain_full;  // a buffer of the chain overflowed, so nothing was collected
};

// Whether the chain overflowed. If so, the first thread reports it.
INLINE bool is_chain_full(const int* overflow, int flag_count, Report* report) {
  int full = 0;
  for (int flag = 0; flag < flag_count; ++flag) full |= overflow[flag];
  if (full && blockIdx.x + threadIdx.x + threadIdx.y == 0) report->chain_full = 1;
  return full;
}

// The ticket tells this launch's rows from all others.
INLINE void collect(const Quintuplets& quintuplets, int slot, Report* report, Output output,
                    int capacity, int ticket) {
  if (!quintuplets.is_seed[slot]) return;
  int hits[SEED_HITS];
  for (int i = 0; i < SEED_HITS; ++i) hits[i] = quintuplets.hits[SEED_HITS * slot + i];
  atomicAdd(&report->seeds, 1);
  const int place = atomicAdd(output.wanted, 1);
  if (place >= capacity) {
    atomicAdd(&report->dropped, 1);
    return;
  }
  int* row = output.rows + (1LL + SEED_HITS) * place;
  row[0] = ticket;
  for (int i = 0; i < SEED_HITS; ++i) row[1 + i] = hits[i];
}

// y: module. x: its quintuplets. A list is a single module, which all rows then share.
extern "C" __global__ void collect_seeds(Quintuplets quintuplets, int module_count,
                                         const int* overflow, int flag_count, Report* report,
                                         Output output, int capacity, int ticket) {
  if (is_chain_full(overflow, flag_count, report)) return;
  const int row = blockIdx.x * blockDim.y + threadIdx.y;
  const int rows_each = gridDim.x * blockDim.y / module_count;
  const int m = row / rows_each;
  if (m >= module_count) return;
  const int first = quintuplets.slots.first[m];
  const int end = first + quintuplets.slots.wanted[m];  // all of them found room
  const int own = row % rows_each * blockDim.x + threadIdx.x;
  for (int slot = first + own; slot < end; slot += rows_each * blockDim.x) {
    collect(quintuplets, slot, report, output, capacity, ticket);
  }
}
