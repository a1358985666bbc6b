#pragma once

#include <atomic>

#include "runtime/torch.h"

namespace bertmcn {

// Runs work(0) to work(count - 1), each on whichever thread is free next. Unlike at::parallel_for's fixed
// split, this does not stall when one thread loses its core to the event loop or to another process.
// Parallel loops inside `work` run serially.
template <typename Work>
void parallelFor(int64_t count, const Work& work) {
  std::atomic<int64_t> next = 0;
  at::parallel_for(0, std::min<int64_t>(count, at::get_num_threads()), 1, [&](int64_t, int64_t) {
    const at::NoGradGuard noGrad;  // gradient mode is thread-local
    for (int64_t part = next++; part < count; part = next++) work(part);
  });
}

}  // namespace bertmcn
