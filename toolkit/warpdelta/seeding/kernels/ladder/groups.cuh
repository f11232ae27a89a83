// A list is in no order. An index finds the objects that start at one place: a counting sort.
//   flat_lists   the place is a module, so a search must still check for the shared mini-doublet
//   indexed      the place is the mini-doublet itself
#pragma once
#include "lists.cuh"

struct Groups {
  int* filled;   // one counter: how much of `members` is given out
  int* size;     // for each place
  int* first;    // for each place with a size: its objects are members[first .. first + size)
  int* place;    // for each object
  int* rank;     // for each object: its turn within its group
  int* module;   // for each object: where it starts
  int* members;
};

INLINE int place_of(int module, int mini_doublet) {
#ifdef INDEXED
  return mini_doublet;
#else
  return module;
#endif
}

INLINE void join_group(const Groups& groups, int object, int module, int mini_doublet) {
  const int place = place_of(module, mini_doublet);
  groups.place[object] = place;
#ifndef EARLY_CLAIMS
  groups.module[object] = module;
#endif
  groups.rank[object] = atomicAdd(&groups.size[place], 1);
}

// The first object of each group finds room for all of it.
INLINE void reserve_groups(const Groups& groups, int objects) {
  int places = 0;
  for (int object = first_item(); object < objects; object += item_stride()) {
    if (groups.rank[object] == 0) places += groups.size[groups.place[object]];
  }
  int first = reserve(groups.filled, places);
  for (int object = first_item(); object < objects; object += item_stride()) {
    if (groups.rank[object] != 0) continue;
    groups.first[groups.place[object]] = first;
    first += groups.size[groups.place[object]];
  }
}

INLINE void fill_groups(const Groups& groups, int objects) {
  for (int object = first_item(); object < objects; object += item_stride()) {
    groups.members[groups.first[groups.place[object]] + groups.rank[object]] = object;
  }
}

// The objects that one inner object may join: members[first .. first + size).
struct Partners {
  int first, size;
};

INLINE Partners partners_at(const Groups& groups, int module, int mini_doublet) {
  const int place = place_of(module, mini_doublet);
  const int size = groups.size[place];
  return {size == 0 ? 0 : groups.first[place], size};
}

// Both loads are made whether or not they are wanted, so that neither waits for the answer.
INLINE Partners partners_if(bool wanted, const Groups& groups, int mini_doublet) {
  return {groups.first[mini_doublet], wanted * groups.size[mini_doublet]};
}

// The rest of a group's members are there only because they start in the same module.
INLINE bool starts_at(int start, int mini_doublet) {
#ifdef INDEXED
  return true;
#else
  return start == mini_doublet;
#endif
}

#if defined(POOLED_PAIRS)
#include "pooled_pairs.cuh"
#elif defined(SPLIT_GROUPS)
#include "split_groups.cuh"
#else
template <int, class Find>
INLINE void cut_into_pieces(const SourcedPairs&, int, Find) {}

// Row: an inner object. x: its partners.
template <class Find, class Visit>
INLINE void for_each_pair(const Groups& groups, const SourcedPairs&, int objects, Find partners_of,
                          Visit visit) {
  for (int inner = first_row(); inner < objects; inner += row_stride()) {
    const Partners partners = partners_of(inner);
    for (int i = threadIdx.x; i < partners.size; i += blockDim.x) {
      visit(Pair{inner, groups.members[partners.first + i]});
    }
  }
}
#endif
