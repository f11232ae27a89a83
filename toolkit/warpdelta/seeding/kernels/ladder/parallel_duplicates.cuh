// parallel_duplicates: a thread for each quintuplet of one list. The baseline starts a block for
// each of thousands of modules, most of which hold no quintuplet.
// early_claims: create_quintuplets has made the claims, and the quintuplets are that list.
#pragma once
#include "../duplicates.cuh"
#include "lists.cuh"

#ifdef EARLY_CLAIMS

extern "C" __global__ void remove_duplicates(Quintuplets quintuplets) {
  const int count = length_of(quintuplets.slots);
  for (int slot = first_item(); slot < count; slot += item_stride()) {
    mark_if_seed(quintuplets, slot);
  }
}

#else

extern "C" __global__ void claim_hits(Quintuplets quintuplets, Pairs stored) {
  const int count = length_of(stored.slots);
  for (int i = first_item(); i < count; i += item_stride()) {
    claim_hits_of(quintuplets, stored.load(i).outer);
  }
}

extern "C" __global__ void remove_duplicates(Quintuplets quintuplets, Pairs stored) {
  const int count = length_of(stored.slots);
  for (int i = first_item(); i < count; i += item_stride()) {
    mark_if_seed(quintuplets, stored.load(i).outer);
  }
}

#endif
