// sorted_candidates: the link test has one form in the barrel and others on the disks, and a warp
// runs every form that one of its lanes needs. So each kind of candidate gets a list of its own.
// The lists are Slots with one module for each kind.
#pragma once
#include "lists.cuh"

constexpr int KINDS = 4;  // as in layout.py

// How many of three anchors lie on a disk: those that choose the link test's form.
INLINE int kind_of(const Anchor& a, const Anchor& b, const Anchor& c) {
  return !in_barrel(a.layer) + !in_barrel(b.layer) + !in_barrel(c.layer);
}

// Like an Appender: one atomic on each list's counter for the whole block.
struct Sorter {
  struct Room {
    static constexpr int SIZE = 32 * WARP;  // beyond it, each thread fends for itself
    int count, of_kind[KINDS], start[KINDS];
    Pair pairs[SIZE];
    unsigned short ticket[SIZE];  // the pair's turn within its kind, times KINDS, plus the kind
  };
  const Pairs& lists;
  Room& room;

  INLINE Sorter(const Pairs& lists, Room& room) : lists(lists), room(room) {
    if (rank_in_block() == 0) room.count = 0;
    for (int kind = rank_in_block(); kind < KINDS; kind += threads_in_block()) {
      room.of_kind[kind] = 0;
    }
    wait_for_block();
  }

  INLINE void store(int kind, unsigned place, Pair pair) {
    const int first = lists.slots.first[kind];
    if (place < unsigned(lists.slots.first[kind + 1] - first)) {
      lists.store(first + place, pair);
    } else {
      *lists.slots.overflow = 1;
    }
  }

  INLINE void push(Pair pair, int kind) {
    const unsigned place = atomicAdd(&room.count, 1);
    if (place >= room.SIZE) return store(kind, atomicAdd(&lists.slots.wanted[kind], 1), pair);
    room.pairs[place] = pair;
    room.ticket[place] = atomicAdd(&room.of_kind[kind], 1) * KINDS + kind;
  }

  INLINE void finish() {
    wait_for_block();
    for (int kind = rank_in_block(); kind < KINDS; kind += threads_in_block()) {
      const int count = room.of_kind[kind];
      if (count > 0) room.start[kind] = atomicAdd(&lists.slots.wanted[kind], count);
    }
    wait_for_block();
    const int count = unsigned(room.count) < room.SIZE ? room.count : room.SIZE;
    for (int place = rank_in_block(); place < count; place += threads_in_block()) {
      const int kind = room.ticket[place] % KINDS;
      store(kind, unsigned(room.start[kind]) + room.ticket[place] / KINDS, room.pairs[place]);
    }
  }
};

// The lists read as one, the kinds with the longest tests first.
struct SortedCandidates {
  const Pairs& lists;
  int first[KINDS], length[KINDS], count = 0;

  INLINE SortedCandidates(const Pairs& lists) : lists(lists) {
    for (int kind = 0; kind < KINDS; ++kind) {
      first[kind] = lists.slots.first[kind];
      const unsigned wanted = lists.slots.wanted[kind];
      const unsigned capacity = lists.slots.first[kind + 1] - first[kind];
      length[kind] = wanted < capacity ? wanted : capacity;
      count += length[kind];
    }
  }

  INLINE Pair load(int i) const {
    int slot = 0;
    for (int kind = KINDS - 1; kind >= 0; --kind) {
      if (i >= 0) slot = first[kind] + i;
      i -= length[kind];
    }
    return lists.load(slot);
  }
};
