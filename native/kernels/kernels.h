// Vector kernels for the CPU. kernels/table.h is compiled once for each instruction set, and includes no
// library code, so that no wide instruction can leak into a function that others share. A row's result never
// depends on the other rows.
#pragma once

#include <stdint.h>

namespace bertmcn::kernels {

constexpr int64_t kMaxLanes = 16;
// Hidden sizes and head widths must be multiples of this.
constexpr int64_t kGrain = 8;

enum class Activation { kNone, kGelu, kGeluTanh, kRelu };

// Where one panel's columns of a product go: values = activation(product) + residual.
struct Output {
  float* values;          // [rows, stride], at the panel's first column
  const float* residual;  // like `values`, or null
  int64_t stride;
  int64_t columns;  // the panel's width, or fewer in the last panel
  Activation activation;
};

// x * weights + bias, for some rows of x and one panel of the weights.
struct Product {
  const float* x;      // [rows, depth]
  const float* panel;  // [1 + depth, panelWidth], the bias first
  const float* next;   // the panel to fetch meanwhile, or this one again
  int64_t rows, depth;
  Output out;
};

// `from` is [rows, columns].
struct Block {
  const float* from;
  float* to;
  int64_t rows, columns, fromStride, toStride;
};

// Quantized inputs have 7 bits, from 1 to 127, and this stands for zero.
constexpr int kByteZero = 64;
// The products of this many inputs are summed in two 16-bit halves: inputs 0 and 1 of every four in one, 2
// and 3 in the other. So within a half, the weights of one sign must add up to at most kMaxInHalf.
constexpr int64_t kByteGroup = 16;
constexpr int kMaxInHalf = INT16_MAX / (2 * kByteZero - 1);
constexpr int64_t kLargestRotation = 64;

static constexpr int64_t rotationBlock(int64_t width) {
  return width % kLargestRotation == 0 ? kLargestRotation : kGrain;
}

// Hadamard transforms of the blocks of (row - means) * scales. They grow it by sqrt(rotationBlock).
struct Rotation {
  const float *row, *means, *scales;
  int64_t width;
};

// (x * weights + offsets) * xSteps * steps + bias, for some rows of x and one panel of the weights.
struct ByteProduct {
  const uint8_t* x;        // [rows, depth]
  const float* xSteps;     // [rows]
  const int8_t* panel;     // [depth / 4, bytePanelWidth, 4]
  const int32_t* offsets;  // [bytePanelWidth], as are the next two
  const float *steps, *bias;
  int64_t rows, depth;  // depth is a multiple of kByteGroup
  Output out;
};

// A code has one sign for each dimension of an entry's vector, eight to a byte. Codes are stored in blocks.
constexpr int64_t kCodeBlock = 64;
// The terms of kCodeGrain dimensions are summed in a byte, and all of them in 16 bits.
constexpr int64_t kCodeGrain = 16, kMaxCodeWidth = 4096;
constexpr int kMaxCodeTerm = 63;

// Where in a block's 64 bytes an entry's lies. The sums then come out in the entries' order.
static constexpr int64_t codePlace(int64_t entry) {
  return entry % 16 * 4 + entry / 16;
}

// Adds bases + (the sum of a code's terms * step + lowest) * scales to each entry's estimate.
struct CodeScan {
  const int8_t* codes;          // [blocks, width / 8, kCodeBlock]
  const uint8_t* tables;        // [width / 4, 16]: the term of each pattern of four signs
  const float *scales, *bases;  // by entry
  int64_t blocks, width;
  float step, lowest;
  float* estimates;
  float* maxima;  // receives each block's highest estimate
};

// One head of one phrase. Rows of q, k and v, of the output and of the gradients lie `stride` apart.
struct Attention {
  const float *q, *k, *v;
  const float* bias;     // [queries, longest], added to the scores, or null
  const float* dropout;  // [queries, longest], factors on the weights, or null
  float* scratch;        // room for (keys + width) * kMaxLanes + keys
  int64_t queries, keys, width, stride, longest;
};

// The gradients of q, k and v are added to what is there.
struct AttentionGradients {
  const float* out;
  float *q, *k, *v;
};

struct Kernels {
  const char* name;
  int64_t panelWidth, bytePanelWidth;
  void (*multiply)(const Product&);
  void (*transpose)(const Block&);
  void (*copy)(const Block&);
  void (*rotate)(const Rotation&, float* out);
  // Returns the size of a step. `width` is a multiple of kByteGroup.
  float (*quantize)(const float* row, int64_t width, uint8_t* out);
  void (*multiplyBytes)(const ByteProduct&);
  void (*attend)(const Attention&, float* out);
  void (*attendBackward)(const Attention&, const AttentionGradients&);
  void (*normalize)(float* row, const float* weight, const float* bias, int64_t width, float eps);
  void (*dotHalves)(const uint16_t* rows, int64_t count, const float* query, int64_t width, float* out);
  void (*scanCodes)(const CodeScan&);
  // The sum of e^(slope * (value - top)). No value is above `top`, and `count` is a multiple of kCodeBlock.
  float (*sumExponentials)(const float* values, int64_t count, float top, float slope);
  // Each factor is 0 with probability `rate`, else 1 / (1 - rate).
  void (*drawDropout)(float* factors, int64_t count, uint64_t seed, float rate);
};

#ifdef __aarch64__
extern const Kernels kNeon, kNeonDot;
#else
extern const Kernels kAvx2, kAvx512, kAvx512Vnni;
#endif

// The widest kernels that this CPU runs, or null. BERTMCN_KERNELS=avx512, avx2, neon or plain narrows the
// choice.
const Kernels* best();

}  // namespace bertmcn::kernels
