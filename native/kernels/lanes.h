// The arithmetic that the kernels share. Only the header for the instruction set has intrinsics. It defines:
//   loadHalves(from)          kNarrowLanes half-precision numbers, as floats
//   maxAbs(most, x)           the larger of `most` and |x| in each lane; a NaN may be dropped
//   roundGroup(group, steps)  kByteGroup floats times `steps`, rounded to the nearest byte
//   lookUp(table, places)     for each byte of `places`, that one of the 16 bytes at `table`
//   addByteProducts(sums, partial, at, x, weights)
//       Adds to each lane of `sums` the products of its four 7-bit inputs and four signed weights. Call it
//       with `at` = 0, 4, 8 and 12 for each group: until the last, they may be held in `partial`, a
//       PartialSums.
#pragma once

#ifdef __aarch64__
#include "kernels/neon.h"
#else
#include "kernels/x86.h"
#endif

namespace bertmcn::kernels {
namespace {

inline float sum(Narrow v) {
  if constexpr (kNarrowLanes == 8) v += swapLanes<kNarrowLanes / 2>(v);
  v += swapLanes<2>(v);
  return v[0] + v[1];
}

template <int kGap = kLanes / 2>
[[gnu::always_inline]] inline float maxOf(Floats v) {
  if constexpr (kGap == 0) {
    return v[0];
  } else {
    const Floats other = swapLanes<kGap>(v);
    return maxOf<kGap / 2>(other > v ? other : v);
  }
}

// Swaps the bit kGap of each row's number with that bit of the column's.
template <int kGap>
[[gnu::always_inline]] inline void swapRowsAndColumns(Narrow* rows) {
#pragma GCC unroll 8
  for (int i = 0; i < kNarrowLanes; ++i) {
    if (i & kGap) continue;
    const Narrow a = rows[i], b = rows[i + kGap];
    rows[i] = withLanes<kNarrowLanes>([a, b]<int... kLane>() {
      return shuffle<(kLane & kGap ? kLane - kGap + kNarrowLanes : kLane)...>(a, b);
    });
    rows[i + kGap] = withLanes<kNarrowLanes>([a, b]<int... kLane>() {
      return shuffle<(kLane & kGap ? kLane + kNarrowLanes : kLane + kGap)...>(a, b);
    });
  }
}

// Transposes kNarrowLanes rows and columns. Where there are only `count` rows, the last stands in for the
// others.
[[gnu::always_inline]] inline void transposeSquare(const float* from, int64_t fromStride, float* to,
                                                   int64_t toStride, int64_t count = kNarrowLanes) {
  Narrow rows[kNarrowLanes];
#pragma GCC unroll 8
  for (int i = 0; i < kNarrowLanes; ++i)
    rows[i] = load<Narrow>(from + (i < count ? i : count - 1) * fromStride);
  swapRowsAndColumns<1>(rows);
  swapRowsAndColumns<2>(rows);
  if constexpr (kNarrowLanes == 8) swapRowsAndColumns<kNarrowLanes / 2>(rows);
#pragma GCC unroll 8
  for (int i = 0; i < kNarrowLanes; ++i) store(to + i * toStride, rows[i]);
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
  // The 32nd root of the normal distribution's tail is nearly a polynomial. This minimax fit gives GELU
  // within 4e-7. Past the cut-off, the tail is smaller than that.
  const Floats s = size > 5.6f ? 5.6f : size;
  Floats tail =
      0.978572183f +
      s * (-0.0244019538f +
           s * (-0.00941797862f + s * (-0.000897201454f + s * (0.000249746955f + s * -1.30686289e-05f))));
#pragma GCC unroll 5
  for (int squarings = 0; squarings < 5; ++squarings) tail *= tail;
  return positive - s * tail;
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
