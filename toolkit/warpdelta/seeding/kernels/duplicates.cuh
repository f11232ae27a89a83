// Duplicate removal. Every quintuplet claims its ten hits, and each hit goes to the best claim.
// A maximum does not depend on the order of threads or of slots, so neither do the seeds.
#pragma once
#include "storage.cuh"

// A seed may lose two hits: tracks do cross, and then share a mini-doublet.
constexpr int FEWEST_HITS_WON = 8;

// The lower the score, the higher the claim; a score is not negative, so its bits sort as it does.
// Equal scores are common, as only anchors enter a score. A hash of the hits then decides.
INLINE Claim claim_of(float score, const int* hits) {
  unsigned bits, hash = 0;
  memcpy(&bits, &score, sizeof bits);
  for (int i = 0; i < 10; ++i) hash = 31 * hash + hits[i];
  return ~(Claim(bits) << 32 | hash);
}

INLINE void claim_all(const Quintuplets& t5, float score, const int (&hits)[10]) {
  const Claim claim = claim_of(score, hits);
  for (const int hit : hits) atomicMax(&t5.best_claim[hit], claim);
}

INLINE void claim_hits_of(const Quintuplets& t5, int slot) {
  int hits[10];
  for (int i = 0; i < 10; ++i) hits[i] = t5.hits[10 * slot + i];
  claim_all(t5, t5.score[slot], hits);
}

INLINE void mark_if_seed(const Quintuplets& t5, int slot) {
  const int* hits = t5.hits + 10 * slot;
  const Claim claim = claim_of(t5.score[slot], hits);
  int won = 0;
  for (int i = 0; i < 10; ++i) won += t5.best_claim[hits[i]] == claim;
  t5.is_seed[slot] = won >= FEWEST_HITS_WON;
}
