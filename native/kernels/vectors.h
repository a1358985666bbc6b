// Vector types for BERTMCN_LANES floats, and how to load, store and shuffle them.
#pragma once

#include "kernels/kernels.h"

namespace bertmcn::kernels {
namespace {

constexpr int kLanes = BERTMCN_LANES;
// The widest vector that divides every row, as rows are multiples of kGrain.
constexpr int kNarrowLanes = kLanes < kGrain ? kLanes : kGrain;

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Narrow = float __attribute__((vector_size(4 * kNarrowLanes)));
using Bytes = uint8_t __attribute__((vector_size(4 * kLanes)));
using ByteGroup = int8_t __attribute__((vector_size(kByteGroup)));

template <typename Vector>
Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename Vector>
void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// Picks lanes by number, where those of `b` follow those of `a`. g++ 11 and clang share no builtin for this.
template <int... kLane, typename Vector>
[[gnu::always_inline]] inline Vector shuffle(Vector a, Vector b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, kLane...);
#else
  using Numbers = decltype(a < b);
  return __builtin_shuffle(a, b, Numbers{kLane...});
#endif
}

// Calls `function.operator()<0, 1, ..., kCount - 1>()`, so that a lambda can compute a shuffle's numbers.
template <int kCount, int... kLane, typename Function>
[[gnu::always_inline]] inline auto withLanes(Function function) {
  if constexpr (kCount == 0)
    return function.template operator()<kLane...>();
  else
    return withLanes<kCount - 1, kCount - 1, kLane...>(function);
}

// Exchanges each lane with the one whose number differs in the bit kGap.
template <int kGap, typename Vector>
[[gnu::always_inline]] inline Vector swapLanes(Vector x) {
  return withLanes<sizeof x / sizeof x[0]>([x]<int... kLane>() { return shuffle<(kLane ^ kGap)...>(x, x); });
}

}  // namespace
}  // namespace bertmcn::kernels
