// Just enough of CUDA to run the kernels on the host, one thread after another.
#include <cstddef>
#include <utility>

#define __global__
#define __launch_bounds__(...)

struct Dim {
  unsigned x, y;
};
static Dim threadIdx, blockIdx, blockDim, gridDim;

inline int atomicAdd(int* place, int value) { return std::exchange(*place, *place + value); }
template <class T>
T atomicMax(T* place, T value) {
  return std::exchange(*place, value > *place ? value : *place);
}

struct HostLaunch {
  unsigned blocks;
  Dim block;
  int backwards;
  std::size_t argument_count;
  void** arguments;
  std::size_t* sizes;
};

// Returns false if the arguments differ from the parameters in number or in size.
template <class... Parameters, std::size_t... I>
bool run_threads(void (*kernel)(Parameters...), const HostLaunch& launch,
                 std::index_sequence<I...>) {
  if (launch.argument_count != sizeof...(I)) return false;
  if (((launch.sizes[I] != sizeof(Parameters)) || ...)) return false;
  blockDim = launch.block;
  gridDim = {launch.blocks, 1};
  const unsigned per_block = blockDim.x * blockDim.y, threads = launch.blocks * per_block;
  for (unsigned step = 0; step < threads; ++step) {
    const unsigned thread = launch.backwards ? threads - 1 - step : step;
    blockIdx = {thread / per_block, 0};
    threadIdx = {thread % blockDim.x, thread % per_block / blockDim.x};
    kernel(*static_cast<Parameters*>(launch.arguments[I])...);
  }
  return true;
}

template <class... Parameters>
bool run_threads(void (*kernel)(Parameters...), const HostLaunch& launch) {
  return run_threads(kernel, launch, std::index_sequence_for<Parameters...>{});
}

#define EXPORT(kernel) \
  extern "C" bool launch_##kernel(const HostLaunch* launch) { return run_threads(kernel, *launch); }
