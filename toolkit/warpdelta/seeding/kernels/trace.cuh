// With -DDEBUG_TRACE every thread remembers the last pairs that it tried, and how far each got.
// The threads of one module, chosen at run time, write theirs to a log as they end.
#pragma once
#include "geometry.cuh"

#ifndef DEBUG_TRACE
#define IF_DEBUG_TRACE(...)
#else
#define IF_DEBUG_TRACE(...) __VA_ARGS__

constexpr int TRACE_STEPS = 64;  // optional_code.py sizes the log by this

// Zero marks a step of the log that no thread wrote.
enum Outcome { TRIED = 1, JOINED, PASSED };

struct TraceStep {
  int inner, outer, outcome;
};

struct TraceLog {
  const int* module;
  TraceStep* steps;  // TRACE_STEPS for each thread of the block, the oldest first
};

struct Trace {
  TraceStep ring[TRACE_STEPS];
  int count = 0;

  INLINE void start(int inner, int outer) { ring[count++ % TRACE_STEPS] = {inner, outer, TRIED}; }
  INLINE void reach(Outcome outcome) { ring[(count - 1) % TRACE_STEPS].outcome = outcome; }

  INLINE void write(const TraceLog& log, int module, int thread) const {
    if (module != *log.module) return;
    const int oldest = count > TRACE_STEPS ? count - TRACE_STEPS : 0;
    for (int step = oldest; step < count; ++step) {
      log.steps[thread * TRACE_STEPS + step - oldest] = ring[step % TRACE_STEPS];
    }
  }
};
#endif
