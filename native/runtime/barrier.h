#pragma once

#include <atomic>
#include <cstdint>

namespace bertmcn {

// A meeting point for threads that arrive within microseconds of each other. OpenMP's barrier makes a system
// call each time; this one sleeps only if a thread has lost its core.
class Barrier {
 public:
  void wait(int threads) {
    const int32_t round = round_.load(std::memory_order_relaxed);
    if (++arrived_ == threads) {
      arrived_.store(0, std::memory_order_relaxed);
      ++round_;
      return round_.notify_all();
    }
    for (int spins = 0; spins < kSpins; ++spins) {
      if (round_.load(std::memory_order_acquire) != round) return;
    }
    round_.wait(round);
  }

 private:
  static constexpr int kSpins = 100'000;  // some tens of microseconds
  alignas(64) std::atomic<int32_t> arrived_ = 0;
  alignas(64) std::atomic<int32_t> round_ = 0;
};

}  // namespace bertmcn
