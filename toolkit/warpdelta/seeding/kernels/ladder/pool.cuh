// A block pools its threads' work, and deals it out evenly again, all in shared memory.
// Every thread of the block must call these functions.
#pragma once
#include "lists.cuh"

// Calls work(item) for this thread's share of `count` items, and for items beyond them, so that
// all threads make the same calls. Neighbours are alike, crowded or empty, so a block takes short
// runs from all over the list.
template <int RUN, class Work>
INLINE void for_each_in_runs(int count, Work work) {
  const int own = (threadIdx.x / RUN * gridDim.x + blockIdx.x) * RUN + threadIdx.x % RUN;
  for (int start = 0; start + int(blockIdx.x) * RUN < count; start += item_stride()) {
    work(start + own);
  }
}

// Each thread brings a batch of tasks. The tasks of all batches are then numbered through.
template <class Batch>
struct Pool {
  int first_task[MOST_THREADS];
  Batch batches[MOST_THREADS];

  struct Task {
    Batch batch;
    int place;  // within the batch
  };

  // Returns the number of tasks.
  INLINE int fill(const Batch& batch, int tasks) {
    const Sums sums = sums_in_block(tasks);
    first_task[rank_in_block()] = sums.before;
    batches[rank_in_block()] = batch;
    wait_for_block();
    return sums.total;
  }

  INLINE Task take(int task) const {
    int owner = 0;
    for (int step = MOST_THREADS / 2; step > 0; step /= 2) {
      if (first_task[owner + step] <= task) owner += step;
    }
    return {batches[owner], task - first_task[owner]};
  }
};

// All pairs of an inner and an outer object from two ranges, and their module or link.
struct alignas(16) Ranges {
  int first_inner, first_outer, outer_count, source;
};

// The pairs that passed a screen, and wait for the full test.
struct Survivors {
  static constexpr int ROOM = 3 * MOST_THREADS;
  int count;
  SourcedPair pairs[ROOM];
};

// Screens one inner object against the outer ones from `done` on. Returns false if the survivors
// ran out of room; `done` then tells where to go on.
template <class Screen>
INLINE bool sift(const Ranges& ranges, int inner, Screen passes, int& done, Survivors& survivors) {
  for (; done < ranges.outer_count; done += 32) {
    const int first = ranges.first_outer + done, left = ranges.outer_count - done;
    unsigned passed = 0;
    for (int i = 0; i < (left < 32 ? left : 32); ++i) passed |= unsigned(passes(first + i)) << i;
    if (passed == 0) continue;
    for (int place = atomicAdd(&survivors.count, count_bits(passed)); passed != 0; ++place) {
      const int i = lowest_bit(passed);
      if (place >= survivors.ROOM) {
        done += i;
        return false;
      }
      survivors.pairs[place] = {{inner, first + i}, ranges.source};
      passed &= passed - 1;
    }
  }
  return true;
}

// Tries the pairs of all threads' ranges, in two steps that both keep the lanes at work.
//   sift_with(inner, ranges, use)   returns use(screen), where screen(outer) is a cheap cut
//   test(pair, exists)              all threads call it together, with a survivor or with none
template <class SiftWith, class Test>
INLINE void screen_and_test(const Ranges& own, int inner_count, SiftWith sift_with, Test test) {
  SHARED Pool<Ranges> pool;
  SHARED Survivors survivors;
  const int tasks = pool.fill(own, own.outer_count == 0 ? 0 : inner_count);
  int task = rank_in_block(), done = 0;
  do {
    if (rank_in_block() == 0) survivors.count = 0;
    wait_for_block();
    for (; task < tasks; task += threads_in_block(), done = 0) {
      const auto taken = pool.take(task);
      const int inner = taken.batch.first_inner + taken.place;
      const auto use = [&](auto screen) {
        return sift(taken.batch, inner, screen, done, survivors);
      };
      if (!sift_with(inner, taken.batch, use)) break;
    }
    wait_for_block();
    const int count = survivors.count < survivors.ROOM ? survivors.count : survivors.ROOM;
    for (int start = 0; start < count; start += threads_in_block()) {
      const int i = start + rank_in_block();
      test(survivors.pairs[i < count ? i : 0], i < count);
    }
  } while (any_in_block(task < tasks));
}
