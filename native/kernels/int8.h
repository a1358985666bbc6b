// Matrix products on bytes. native/infer/int8_operations.cpp explains the scheme.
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
template <int kGap, typename Vector, int... kLane>
inline Vector butterfly(Vector x) {
  return __builtin_shufflevector(x, x, (kLane ^ kGap)...) + x * Vector{(kLane & kGap ? -1.0f : 1.0f)...};
}

template <typename Vector, int... kLane>
inline Vector rotateLanes(Vector x) {
  x = butterfly<4, Vector, kLane...>(butterfly<2, Vector, kLane...>(butterfly<1, Vector, kLane...>(x)));
  if constexpr (sizeof...(kLane) > 8) x = butterfly<8, Vector, kLane...>(x);
  return x;
}

// A Walsh-Hadamard transform of kVectors vectors, not normalized.
template <typename Vector, int kVectors>
inline void rotateBlock(const Rotation& r, int64_t start, float* out) {
  constexpr int kSize = sizeof(Vector) / sizeof(float);
  Vector v[kVectors];
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) {
    const int64_t at = start + i * kSize;
    const Vector x = (load<Vector>(r.row + at) - load<Vector>(r.means + at)) * load<Vector>(r.scales + at);
    if constexpr (kSize == 8)
      v[i] = rotateLanes<Vector, 0, 1, 2, 3, 4, 5, 6, 7>(x);
    else
      v[i] = rotateLanes<Vector, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15>(x);
  }
#pragma GCC unroll 4
  for (int gap = 1; gap < kVectors; gap *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      if (i & gap) continue;
      const Vector a = v[i], b = v[i + gap];
      v[i] = a + b;
      v[i + gap] = a - b;
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < kVectors; ++i) store(out + start + i * kSize, v[i]);
}

void rotate(const Rotation& rotation, float* out) {
  const Rotation r = rotation;  // a copy, which the stores cannot alias
  const int64_t block = rotationBlock(r.width);
  for (int64_t start = 0; start < r.width; start += block) {
    block == kGrain ? rotateBlock<Eight, 1>(r, start, out)
                    : rotateBlock<Floats, kLargestRotation / kLanes>(r, start, out);
  }
}

#if BERTMCN_LANES == 8
inline Floats maxAbs(Floats most, Floats x) {
  return _mm256_max_ps(most, _mm256_andnot_ps(_mm256_set1_ps(-0.0f), x));
}
inline __m128i roundGroup(const float* group, float steps) {
  const __m256i pairs =
      _mm256_permute4x64_epi64(_mm256_packs_epi32(_mm256_cvtps_epi32(load<__m256>(group) * steps),
                                                  _mm256_cvtps_epi32(load<__m256>(group + kGrain) * steps)),
                               0b11011000);
  return _mm_packs_epi16(_mm256_castsi256_si128(pairs), _mm256_extracti128_si256(pairs, 1));
}
#else
inline Floats maxAbs(Floats most, Floats x) {
  return _mm512_maskz_max_ps(0xffff, most, _mm512_abs_ps(x));
}
inline __m128i roundGroup(const float* group, float steps) {
  return _mm512_maskz_cvtsepi32_epi8(0xffff, _mm512_maskz_cvtps_epi32(0xffff, load<__m512>(group) * steps));
}
#endif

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
  for (int64_t i = 0; i < width; i += kByteGroup)
    store(out + i, _mm_add_epi8(roundGroup(row + i, steps), _mm_set1_epi8(kByteZero)));
  // A rotation spreads a NaN to the start of its block, but maxima drop it. It must reach the result.
  float poison = 0;
  for (int64_t i = 0; i < width; i += rotationBlock(width)) poison += row[i] * 0;
  return 1 / steps + poison;
}

using Shorts = int16_t __attribute__((vector_size(4 * kLanes)));

#if BERTMCN_LANES == 8
inline Shorts multiplyPairs(Ints x, Ints weights) {
  return Shorts(_mm256_maddubs_epi16(__m256i(x), __m256i(weights)));
}
inline Ints widen(Shorts pairs) {
  return Ints(_mm256_madd_epi16(__m256i(pairs), _mm256_set1_epi16(1)));
}
#else
inline Shorts multiplyPairs(Ints x, Ints weights) {
  return Shorts(_mm512_maddubs_epi16(__m512i(x), __m512i(weights)));
}
inline Ints widen(Shorts pairs) {
  return Ints(_mm512_madd_epi16(__m512i(pairs), _mm512_set1_epi16(1)));
}
#endif

// Adds the products of one group of inputs to a tile's sums.
template <int kRows>
[[gnu::always_inline]] inline void addGroup(Ints* sums, const uint8_t* x, int64_t depth,
                                            const int8_t* weights) {
  [[maybe_unused]] Shorts pairs[kByteTileSize];
#pragma GCC unroll 4
  for (int k = 0; k < kByteGroup; k += 4) {
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kByteTileVectors; ++i) {
      const Ints four = Ints{} + load<int32_t>(x + i / kByteTileVectors * depth + k);
      const Ints column = load<Ints>(weights + k * kBytePanelWidth + i % kByteTileVectors * 4 * kLanes);
#ifdef BERTMCN_VNNI
      sums[i] = Ints(_mm512_dpbusd_epi32(__m512i(sums[i]), __m512i(four), __m512i(column)));
#else
      pairs[i] = k == 0 ? multiplyPairs(four, column) : pairs[i] + multiplyPairs(four, column);
      asm("" : "+v"(pairs[i]));  // or the compiler regroups the sums, and runs out of registers
      if (k + 4 == kByteGroup) sums[i] += widen(pairs[i]);
#endif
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
