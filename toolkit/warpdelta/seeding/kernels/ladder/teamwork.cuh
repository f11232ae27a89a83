// How the threads of a warp or a block work together.
// On the host, where threads run one after another, each is a warp and a block of its own.
#pragma once
#include "../geometry.cuh"

// The sum of one number from each thread: of the threads before this one, and of all.
struct Sums {
  int before, total;
};

#ifdef __CUDACC__
#define SHARED __shared__
constexpr int WARP = 32;
constexpr int MOST_THREADS = 256;  // in a block; as in launches.py
INLINE int rank_in_block() { return threadIdx.y * blockDim.x + threadIdx.x; }
INLINE int threads_in_block() { return blockDim.x * blockDim.y; }
INLINE void wait_for_block() { __syncthreads(); }
INLINE bool any_in_block(bool vote) { return __syncthreads_or(vote); }
INLINE int count_bits(unsigned bits) { return __popc(bits); }
INLINE int lowest_bit(unsigned bits) { return __ffs(bits) - 1; }

// The block must have MOST_THREADS threads in one row, and wait again before its next call.
INLINE Sums sums_in_block(int own) {
  __shared__ int of_warp[MOST_THREADS / WARP];
  const int lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  int so_far = own;
  for (int step = 1; step < WARP; step *= 2) {
    const int below = __shfl_up_sync(0xffffffffu, so_far, step);
    if (lane >= step) so_far += below;
  }
  if (lane == WARP - 1) of_warp[warp] = so_far;
  wait_for_block();
  Sums sums = {so_far - own, 0};
  for (int other = 0; other < MOST_THREADS / WARP; ++other) {
    if (other < warp) sums.before += of_warp[other];
    sums.total += of_warp[other];
  }
  return sums;
}

// A team is LANES neighbouring lanes of a warp.
template <int LANES>
struct Team {
  static constexpr int SIZE = LANES;
  static INLINE unsigned lanes() {
    return ((1u << SIZE) - 1) << (threadIdx.x % WARP / SIZE * SIZE);
  }
  static INLINE unsigned from_leader(unsigned value) {
    return __shfl_sync(lanes(), value, 0, SIZE);
  }
  static INLINE bool all(bool vote) { return __all_sync(lanes(), vote); }
};
#else
#define SHARED
constexpr int WARP = 1;
constexpr int MOST_THREADS = 1;
INLINE int rank_in_block() { return 0; }
INLINE int threads_in_block() { return 1; }
INLINE void wait_for_block() {}
INLINE bool any_in_block(bool vote) { return vote; }
INLINE int count_bits(unsigned bits) { return __builtin_popcount(bits); }
INLINE int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
INLINE Sums sums_in_block(int own) { return {0, own}; }

template <int>
struct Team {
  static constexpr int SIZE = 1;
  static unsigned from_leader(unsigned value) { return value; }
  static bool all(bool vote) { return vote; }
};
#endif

// The length of a list is known only on the GPU, so a grid of fixed size strides over it:
// either with one thread for each item, or with one row of a block.
INLINE int first_item() { return blockIdx.x * blockDim.x + threadIdx.x; }
INLINE int item_stride() { return gridDim.x * blockDim.x; }
INLINE int first_row() { return blockIdx.x * blockDim.y + threadIdx.y; }
INLINE int row_stride() { return gridDim.x * blockDim.y; }
