// Vectors of BERTMCN_LANES floats, and the arithmetic that the kernels share.
#pragma once

#include <immintrin.h>

#include "kernels/kernels.h"

namespace bertmcn::kernels {
namespace {

constexpr int kLanes = BERTMCN_LANES;

using Floats = float __attribute__((vector_size(4 * kLanes)));
using Ints = int32_t __attribute__((vector_size(4 * kLanes)));
using Eight = float __attribute__((vector_size(4 * kGrain)));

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

float sum(Eight v) {
  v += __builtin_shufflevector(v, v, 4, 5, 6, 7, 0, 1, 2, 3);
  v += __builtin_shufflevector(v, v, 2, 3, 0, 1, 6, 7, 4, 5);
  return v[0] + v[1];
}

// Where there are only `count` rows, the last stands in for the others.
inline void transposeEight(const float* from, int64_t fromStride, float* to, int64_t toStride,
                           int64_t count = kGrain) {
  Eight rows[kGrain];
#pragma GCC unroll 8
  for (int i = 0; i < kGrain; ++i) rows[i] = load<Eight>(from + (i < count ? i : count - 1) * fromStride);
  // Each round swaps one bit of the row's number with that bit of the column's.
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const Eight a = rows[2 * i], b = rows[2 * i + 1];
    rows[2 * i] = __builtin_shufflevector(a, b, 0, 8, 2, 10, 4, 12, 6, 14);
    rows[2 * i + 1] = __builtin_shufflevector(a, b, 1, 9, 3, 11, 5, 13, 7, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const int first = i / 2 * 4 + i % 2;
    const Eight a = rows[first], b = rows[first + 2];
    rows[first] = __builtin_shufflevector(a, b, 0, 1, 8, 9, 4, 5, 12, 13);
    rows[first + 2] = __builtin_shufflevector(a, b, 2, 3, 10, 11, 6, 7, 14, 15);
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    store(to + i * toStride, __builtin_shufflevector(rows[i], rows[i + 4], 0, 1, 2, 3, 8, 9, 10, 11));
    store(to + (i + 4) * toStride, __builtin_shufflevector(rows[i], rows[i + 4], 4, 5, 6, 7, 12, 13, 14, 15));
  }
}

// e^x for x <= 0, as 2^n times a Taylor series in what is left.
[[gnu::always_inline]] inline Floats expNegative(Floats x) {
  x = x < -87.0f ? -87.0f : x;
  const Ints n = __builtin_convertvector(x * 1.44269504f - 0.5f, Ints);
  const Floats whole = __builtin_convertvector(n, Floats);
  const Floats r = x - whole * 0.693359375f + whole * 2.12194440e-4f;
  const Floats series =
      1.0f +
      r * (1.0f + r * (1.0f / 2 + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720))))));
  return series * reinterpret_cast<Floats>((n + 127) << 23);
}

template <Activation kind>
[[gnu::always_inline]] inline Floats activate(Floats x) {
  if (kind == Activation::kNone) return x;
  const Floats positive = x > 0 ? x : 0;
  if (kind == Activation::kRelu) return positive;
  // Both forms of GELU are relu(x) - |x| * tail(|x|).
  const Floats size = x > 0 ? x : -x;
  if (kind == Activation::kGeluTanh) {
    const Floats e = expNegative(-1.59576912f * size * (1.0f + 0.044715f * x * x));
    return positive - size * e / (1.0f + e);
  }
  // The normal distribution's tail by Abramowitz and Stegun's 26.2.17, within 1e-7.
  const Floats t = 1.0f / (1.0f + 0.2316419f * size);
  const Floats series =
      t * (0.319381530f + t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  return positive - size * 0.39894228f * series * expNegative(-0.5f * x * x);
}

template <Activation kind, int kVectors, typename Sums>
[[gnu::always_inline]] inline void storeTileWith(const Output to, int64_t firstRow, int rows,
                                                 const Sums& sumsAt) {
  for (int row = 0; row < rows; ++row) {
    float* out = to.values + (firstRow + row) * to.stride;
    const float* residual = to.residual ? to.residual + (firstRow + row) * to.stride : nullptr;
    if (to.columns == kVectors * kLanes) {
#pragma GCC unroll 4
      for (int column = 0; column < kVectors * kLanes; column += kLanes) {
        const Floats result = activate<kind>(sumsAt(row, column));
        store(out + column, residual ? result + load<Floats>(residual + column) : result);
      }
      continue;
    }
    for (int column = 0; column < to.columns; column += kLanes) {
      const Floats result = activate<kind>(sumsAt(row, column));
      for (int i = column; i < column + kLanes && i < to.columns; ++i)
        out[i] = result[i - column] + (residual ? residual[i] : 0);
    }
  }
}

// Stores activation(sumsAt(row, column)) + residual for a tile that is kVectors wide.
template <int kVectors, typename Sums>
void storeTile(const Output& to, int64_t firstRow, int rows, const Sums sumsAt) {
  switch (to.activation) {
    case Activation::kNone:
      return storeTileWith<Activation::kNone, kVectors>(to, firstRow, rows, sumsAt);
    case Activation::kGelu:
      return storeTileWith<Activation::kGelu, kVectors>(to, firstRow, rows, sumsAt);
    case Activation::kGeluTanh:
      return storeTileWith<Activation::kGeluTanh, kVectors>(to, firstRow, rows, sumsAt);
    case Activation::kRelu:
      return storeTileWith<Activation::kRelu, kVectors>(to, firstRow, rows, sumsAt);
  }
}

}  // namespace
}  // namespace bertmcn::kernels
