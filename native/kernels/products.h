// Matrix products in fp32, and the copies that lay their operands out.
#pragma once

#include "kernels/lanes.h"

namespace bertmcn::kernels {
namespace {

// A tile of kTileRows by kTileVectors sums, with one row of a panel, fills the registers.
constexpr int kTileRows = BERTMCN_TILE_ROWS;
constexpr int kTileVectors = 3;
constexpr int kPanelWidth = kTileVectors * kLanes;

[[gnu::noinline]] void storeFloatTile(const Output& out, int64_t firstRow, int rows, const float* tile) {
  storeTile<kTileVectors>(out, firstRow, rows, [tile](int row, int column) {
    return load<Floats>(tile + row * kPanelWidth + column);
  });
}

template <int kRows>
void multiplyTile(const Product& p, int64_t firstRow) {
  if constexpr (kRows > 1) {
    if (p.rows - firstRow < kRows) return multiplyTile<kRows - 1>(p, firstRow);
  }
  const int64_t depth = p.depth;
  const float* x = p.x + firstRow * depth;
  const float* weights = p.panel;
  // The tiles take turns to bring a part of the next panel into the L2 cache, a line for each step.
  constexpr int kLine = 16, kTurns = (kPanelWidth + kLine - 1) / kLine;
  const float* next = p.next + firstRow / kTileRows % kTurns * depth * kLine;
  Floats sums[kRows][kTileVectors];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kTileVectors; ++i) {
    sums[i / kTileVectors][i % kTileVectors] = load<Floats>(weights + i % kTileVectors * kLanes);
  }
  for (int64_t k = 0; k < depth; ++k) {
    weights += kPanelWidth;
    __builtin_prefetch(next + k * kLine, 0, 2);
#pragma GCC unroll 4
    for (int line = 0; line < kPanelWidth; line += kLine)
      __builtin_prefetch(weights + 12 * kPanelWidth + line);
#pragma GCC unroll 32
    for (int i = 0; i < kRows * kTileVectors; ++i) {
      const int row = i / kTileVectors, vector = i % kTileVectors;
      sums[row][vector] += x[row * depth + k] * load<Floats>(weights + vector * kLanes);
    }
  }
  // Through memory, so that the loop above has all the registers.
  alignas(64) float tile[kRows][kPanelWidth];
#pragma GCC unroll 32
  for (int i = 0; i < kRows * kTileVectors; ++i) {
    store(tile[i / kTileVectors] + i % kTileVectors * kLanes, sums[i / kTileVectors][i % kTileVectors]);
  }
  storeFloatTile(p.out, firstRow, kRows, tile[0]);
}

void multiply(const Product& product) {
  for (int64_t row = 0; row < product.rows; row += kTileRows) multiplyTile<kTileRows>(product, row);
}

void transpose(const Block& b) {
  const int64_t wholeRows = b.rows / kNarrowLanes * kNarrowLanes,
                wholeColumns = b.columns / kNarrowLanes * kNarrowLanes;
  for (int64_t row = 0; row < wholeRows; row += kNarrowLanes) {
    for (int64_t column = 0; column < wholeColumns; column += kNarrowLanes) {
      transposeSquare(b.from + row * b.fromStride + column, b.fromStride, b.to + column * b.toStride + row,
                      b.toStride);
    }
  }
  for (int64_t row = 0; row < b.rows; ++row) {
    for (int64_t column = row < wholeRows ? wholeColumns : 0; column < b.columns; ++column) {
      b.to[column * b.toStride + row] = b.from[row * b.fromStride + column];
    }
  }
}

void copy(const Block& b) {
  for (int64_t row = 0; row < b.rows; ++row) {
    const float* from = b.from + row * b.fromStride;
    float* to = b.to + row * b.toStride;
    __builtin_prefetch(from + 16 * b.fromStride);
    __builtin_prefetch(from + 16 * b.fromStride + b.columns - 1);
    int64_t i = 0;
    for (; i + kNarrowLanes <= b.columns; i += kNarrowLanes) store(to + i, load<Narrow>(from + i));
    for (; i < b.columns; ++i) to[i] = from[i];
  }
}

}  // namespace
}  // namespace bertmcn::kernels
