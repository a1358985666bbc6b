// The kernels' matrix products on whole tensors, shared among the threads.
#pragma once

#include "kernels/kernels.h"
#include "model/weights.h"

namespace bertmcn {

// The kernels that suit this encoder on this device, or null.
const kernels::Kernels* kernelsFor(const EncoderConfig& config, const Placement& placement);

// What is done to a product as it is stored: activation(product) + residual.
struct Epilogue {
  kernels::Activation activation = kernels::Activation::kNone;
  const float* residual = nullptr;
};

// Some rows of the input, and one panel of one matrix of weights.
struct Tile {
  int64_t row, rows, matrix, panel;
  kernels::Output out;
};

// Fills a new [rows, outputs] tensor for each of `matrices`, tile by tile. `rowBytes` is the size of one row
// of the input.
std::vector<Tensor> computeTiles(int64_t rows, int64_t rowBytes, int64_t matrices, int64_t outputs,
                                 int64_t panelWidth, const Epilogue& epilogue,
                                 const std::function<void(const Tile&)>& compute);

// A linear layer, laid out once for many products.
class PackedMatrix {
 public:
  // `weight` is [outputs, inputs]. `bias` may be undefined.
  PackedMatrix(const kernels::Kernels& kernels, const Tensor& weight, const Tensor& bias);

  Tensor multiply(const Tensor& x, const Epilogue& epilogue = {}) const;

 private:
  const kernels::Kernels& kernels_;
  const int64_t outputs_;
  const Tensor panels_;  // [panels, 1 + inputs, panelWidth]: the bias, then the weights
};

// x [rows, depth] * weights [depth, outputs] + bias, which may be undefined. It packs each panel as it goes,
// so it suits weights that change. They may be a transposed view.
Tensor multiplyUnpacked(const kernels::Kernels& kernels, const Tensor& x, const Tensor& weights,
                        const Tensor& bias, const Epilogue& epilogue = {});

Tensor transposed(const kernels::Kernels& kernels, const Tensor& matrix);

}  // namespace bertmcn
