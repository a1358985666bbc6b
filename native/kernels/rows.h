// Kernels that pass once over a row of numbers.
#pragma once

#include "kernels/lanes.h"

namespace bertmcn::kernels {
namespace {

// The sum of term(x) over a row, in four chains, as each addition waits for the one before it.
template <typename Term>
inline float sumOver(const float* row, int64_t width, const Term& term) {
  Narrow chains[4] = {};
  int64_t i = 0;
  for (; i + 4 * kNarrowLanes <= width; i += 4 * kNarrowLanes) {
#pragma GCC unroll 4
    for (int chain = 0; chain < 4; ++chain)
      chains[chain] += term(load<Narrow>(row + i + chain * kNarrowLanes));
  }
  for (; i < width; i += kNarrowLanes) chains[0] += term(load<Narrow>(row + i));
  return sum((chains[0] + chains[1]) + (chains[2] + chains[3]));
}

void normalize(float* row, const float* weight, const float* bias, int64_t width, float eps) {
  const float mean = sumOver(row, width, [](Narrow x) { return x; }) / width;
  const float squares = sumOver(row, width, [mean](Narrow x) { return (x - mean) * (x - mean); });
  const float scale = 1 / __builtin_sqrtf(squares / width + eps);
  for (int64_t i = 0; i < width; i += kNarrowLanes) {
    store(row + i,
          (load<Narrow>(row + i) - mean) * scale * load<Narrow>(weight + i) + load<Narrow>(bias + i));
  }
}

void dotHalves(const uint16_t* rows, int64_t count, const float* query, int64_t width, float* out) {
  const auto term = [query](const uint16_t* row, int64_t i) -> Narrow {
    return loadHalves(row + i) * load<Narrow>(query + i);
  };
  for (const uint16_t* row = rows; row < rows + count * width; row += width) {
    Narrow a = {}, b = {};
    int64_t i = 0;
    for (; i + 4 * kNarrowLanes <= width; i += 4 * kNarrowLanes) {
      __builtin_prefetch(row + i + 1024);
      a += term(row, i) + term(row, i + kNarrowLanes);
      b += term(row, i + 2 * kNarrowLanes) + term(row, i + 3 * kNarrowLanes);
    }
    for (; i < width; i += kNarrowLanes) a += term(row, i);
    *out++ = sum(a + b);
  }
}

void drawDropout(float* factors, int64_t count, uint64_t seed, float rate) {
  using Bits = uint32_t __attribute__((vector_size(4 * kNarrowLanes)));
  const Bits lanes = withLanes<kNarrowLanes>([]<int... kLane>() { return Bits{kLane...}; });
  const uint32_t threshold = rate * 4294967295.0, low = seed, high = seed >> 32;
  const Narrow kept = Narrow{} + (rate < 1 ? 1 / (1 - rate) : 0);
  for (int64_t i = 0; i < count; i += kNarrowLanes) {
    // A hash of the seed and the place, so that no factor depends on the instruction set or on another.
    Bits bits = (lanes + static_cast<uint32_t>(i)) * 0x9e3779b1u + low;
    bits = (bits ^ (bits >> 16) ^ high) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
    const Narrow drawn = (bits ^ (bits >> 16)) < threshold ? 0 : kept;
    if (i + kNarrowLanes <= count) store(factors + i, drawn);
    for (int64_t lane = 0; i + kNarrowLanes > count && i + lane < count; ++lane)
      factors[i + lane] = drawn[lane];
  }
}

}  // namespace
}  // namespace bertmcn::kernels
