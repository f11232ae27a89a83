// A list is Slots with a single module: a stage's objects or candidates, with no gaps between them.
#pragma once
#include "../storage.cuh"
#include "teamwork.cuh"

// Counts are compared as unsigned, since a crowded event can want more than an int holds.
INLINE int length_of(const Slots& list) {
  const unsigned wanted = list.wanted[0], capacity = list.first[1];
  return wanted < capacity ? wanted : capacity;
}

INLINE bool has_room(const Slots& list, unsigned slot) {
  if (slot < unsigned(list.first[1])) return true;
  *list.overflow = 1;
  return false;
}

struct Pair {
  int inner, outer;
};

struct Pairs {
  Slots slots;
  int* inner;
  int* outer;

  INLINE Pair load(int slot) const { return {inner[slot], outer[slot]}; }
  INLINE void store(int slot, Pair pair) const {
    inner[slot] = pair.inner;
    outer[slot] = pair.outer;
  }
};

// A pair, and the module or the link of the module map that it comes from.
struct SourcedPair {
  Pair pair;
  int source;
};

struct SourcedPairs {
  Pairs pairs;
  int* source;

  INLINE SourcedPair load(int slot) const { return {pairs.load(slot), source[slot]}; }
  INLINE void store(int slot, SourcedPair item) const {
    pairs.store(slot, item.pair);
    source[slot] = item.source;
  }
};

// append_by_block.cuh and append_by_thread.cuh both offer:
//   reserve(counter, n)      the first of n consecutive places
//   Appender::push(item)     gives the item a slot of the list, and calls store(slot, item)
//   Appender::finish()
// Every thread of a block must call reserve, make its Appender and finish it.
#ifdef FEWER_ATOMICS
#include "append_by_block.cuh"
#else
#include "append_by_thread.cuh"
#endif
