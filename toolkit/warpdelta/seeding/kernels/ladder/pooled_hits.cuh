// pooled_hits: a module's 13 lower hits leave most of a warp idle. A block deals out those of many
// modules, and tests what passes the screen itself. screened_hits.cuh includes this.
#pragma once
#include "pool.cuh"

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 5) create_mini_doublets(
    Modules modules, int module_count, Hits hits, MiniDoublets mds) {
  const auto sift_with = [&](int index, const Ranges& ranges, auto use) {
    const Module module = load_module(modules, ranges.source);
    const Hit lower = load_hit(hits, index);
    if (in_barrel(module.layer)) {
      const Screen screen = barrel_screen(module, lower);
      return use([&](int upper) {
        const Vec2 xy = {hits.x[upper], hits.y[upper]};
        return passes_barrel_screen(module, lower, screen, xy, hits.z[upper]);
      });
    }
    const Screen screen = disk_screen(module, lower);
    return use([&](int upper) {
      return passes_disk_screen(module, lower, screen, {hits.x[upper], hits.y[upper]});
    });
  };
  const auto test = [&](SourcedPair candidate, bool exists) {
    if (exists) test_mini_doublet(modules, hits, mds, candidate);
  };
  for_each_in_runs<4>(module_count, [&](int m) {
    const int* first = hits.first + 2 * (m < module_count ? m : 0);
    const int lower_count = m < module_count ? first[1] - first[0] : 0;
    screen_and_test({first[0], first[1], first[2] - first[1], m}, lower_count, sift_with, test);
  });
}
