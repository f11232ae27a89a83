// pooled_pairs: cutting groups into pieces takes two more walks along a chain of loads, and a list.
// A block's pool evens out the groups with neither. groups.cuh includes this.
#pragma once
#include "pool.cuh"

template <int, class Find>
INLINE void cut_into_pieces(const SourcedPairs&, int, Find) {}

// A batch is an inner object, and the place of its first partner in `members`.
template <class Find, class Visit>
INLINE void for_each_pair(const Groups& groups, const SourcedPairs&, int objects, Find partners_of,
                          Visit visit) {
  SHARED Pool<Pair> pool;
  for_each_in_runs<8>(objects, [&](int inner) {
    const Partners partners = inner < objects ? partners_of(inner) : Partners{};
    const int pairs = pool.fill({inner, partners.first}, partners.size);
    for (int i = rank_in_block(); i < pairs; i += threads_in_block()) {
      const auto [start, place] = pool.take(i);
      visit(Pair{start.inner, groups.members[start.outer + place]});
    }
  });
}
