// Matrix products on bytes. native/infer/int8_weights.cpp explains the scheme.
#pragma once

#include "kernels/lanes.h"

namespace bertmcn::kernels {
namespace {

constexpr int kByteTileRows = BERTMCN_BYTE_TILE_ROWS;
constexpr int kByteTileVectors = BERTMCN_BYTE_TILE_VECTORS;
constexpr int kBytePanelWidth = kByteTileVectors * kLanes;
constexpr int kPrefetchBytes = 3072;
constexpr int kByteTileSize = kByteTileRows * kByteTileVectors;

// Adds each lane to, or takes it from, the one whose number differs in the bit kGap.
template <int kGap, typename Vector>
inline Vector butterfly(Vector x) {
  const Vector signs = withLanes<sizeof x / sizeof x[0]>(
      []<int... kLane>() { return Vector{(kLane & kGap ? -1.0f : 1.0f)...}; });
  return swapLanes<kGap>(x) + x * signs;
}

template <typename Vector>
inline Vector rotateLanes(Vector x) {
  constexpr int kSize = sizeof(Vector) / sizeof(float);
  x = butterfly<2>(butterfly<1>(x));
  if constexpr (kSize > 4) x = butterfly<4>(x);
  if constexpr (kSize > 8) x = butterfly<8>(x);
  return x;
}

// A Walsh-Hadamard transform of kVectors vectors, not normalized.
template <typename Vector, int kVectors>
[[gnu::always_inline]] inline void rotateBlock(const Rotation& r, int64_t start, float* out) {
  constexpr int kSize = sizeof(Vector) / sizeof(float);
  Vector v[kVectors];
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; ++i) {
    const int64_t at = start + i * kSize;
    v[i] = rotateLanes((load<Vector>(r.row + at) - load<Vector>(r.means + at)) * load<Vector>(r.scales + at));
  }
#pragma GCC unroll 4
  for (int gap = 1; gap < kVectors; gap *= 2) {
#pragma GCC unroll 16
    for (int i = 0; i < kVectors; ++i) {
      if (i & gap) continue;
      const Vector a = v[i], b = v[i + gap];
      v[i] = a + b;
      v[i + gap] = a - b;
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < kVectors; ++i) store(out + start + i * kSize, v[i]);
}

void rotate(const Rotation& rotation, float* out) {
  const Rotation r = rotation;  // a copy, which the stores cannot alias
  const int64_t block = rotationBlock(r.width);
  for (int64_t start = 0; start < r.width; start += block) {
    block == kGrain ? rotateBlock<Narrow, kGrain / kNarrowLanes>(r, start, out)
                    : rotateBlock<Floats, kLargestRotation / kLanes>(r, start, out);
  }
}

float quantize(const float* row, int64_t width, uint8_t* out) {
  Floats most = {}, other = {};
  int64_t at = 0;
  for (; at + 2 * kLanes <= width; at += 2 * kLanes) {
    most = maxAbs(most, load<Floats>(row + at));
    other = maxAbs(other, load<Floats>(row + at + kLanes));
  }
  most = maxAbs(most, at < width ? maxAbs(other, load<Floats>(row + at)) : other);
  float largest = 1e-20f;
  for (int lane = 0; lane < kLanes; ++lane) largest = most[lane] > largest ? most[lane] : largest;
  const float steps = (kByteZero - 1) / largest;
  for (int64_t i = 0; i < width; i += kByteGroup) store(out + i, roundGroup(row + i, steps) + kByteZero);
  // A rotation spreads a NaN to the start of its block, but maxima drop it. It must reach the result.
  float poison = 0;
  for (int64_t i = 0; i < width; i += rotationBlock(width)) poison += row[i] * 0;
  return 1 / steps + poison;
}

// Adds the products of one group of inputs to a tile's sums.
template <int kRows>
[[gnu::always_inline]] inline void addGroup(Ints* sums, const uint8_t* x, int64_t depth,
                                            const int8_t* weights) {
  PartialSums partial[kByteTileSize];
#pragma GCC unroll 4
  for (int k = 0; k < kByteGroup; k += 4) {
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kByteTileVectors; ++i) {
      const Ints four = Ints{} + load<int32_t>(x + i / kByteTileVectors * depth + k);
      const Ints column = load<Ints>(weights + k * kBytePanelWidth + i % kByteTileVectors * 4 * kLanes);
      addByteProducts(sums[i], partial[i], k, four, column);
    }
  }
}

[[gnu::noinline]] void storeByteTile(const ByteProduct& p, int64_t firstRow, int rows, const int32_t* tile) {
  const auto scaled = [tile, steps = p.steps, bias = p.bias, xSteps = p.xSteps + firstRow](int row,
                                                                                           int column) {
    const Floats total = __builtin_convertvector(load<Ints>(tile + row * kBytePanelWidth + column), Floats);
    return total * (load<Floats>(steps + column) * xSteps[row]) + load<Floats>(bias + column);
  };
  storeTile<kByteTileVectors>(p.out, firstRow, rows, scaled);
}

template <int kRows>
void multiplyByteTile(const ByteProduct& p, int64_t firstRow) {
  if constexpr (kRows > 1) {
    if (p.rows - firstRow < kRows) return multiplyByteTile<kRows - 1>(p, firstRow);
  }
  const int64_t depth = p.depth;
  const uint8_t* x = p.x + firstRow * depth;
  const int8_t* weights = p.panel;
  Ints sums[kRows * kByteTileVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kByteTileVectors; ++i)
    sums[i] = load<Ints>(p.offsets + i % kByteTileVectors * kLanes);
  for (int64_t k = 0; k < depth; k += kByteGroup, weights += kByteGroup * kBytePanelWidth) {
    // A few rows leave the product waiting for the weights, which never fit the near caches.
#pragma GCC unroll 16
    for (int line = 0; line < kByteGroup * kBytePanelWidth; line += 64)
      __builtin_prefetch(weights + kPrefetchBytes + line);
    addGroup<kRows>(sums, x + k, depth, weights);
  }
  // Through memory, so that the loop above has all the registers.
  alignas(64) int32_t tile[kRows][kBytePanelWidth];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kByteTileVectors; ++i)
    store(tile[i / kByteTileVectors] + i % kByteTileVectors * kLanes, sums[i]);
  storeByteTile(p, firstRow, kRows, tile[0]);
}

void multiplyBytes(const ByteProduct& product) {
  for (int64_t row = 0; row < product.rows; row += kByteTileRows)
    multiplyByteTile<kByteTileRows>(product, row);
}

}  // namespace
}  // namespace bertmcn::kernels
