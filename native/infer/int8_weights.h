// Rounds the layers' weights to bytes. The result is the same two flat tensors for every instruction set, so
// that a model can be saved with them.
#pragma once

#include "kernels/kernels.h"
#include "model/network.h"

namespace bertmcn {

// Inputs are padded to whole groups.
inline int64_t paddedDepth(int64_t inputs) {
  return (inputs + kernels::kByteGroup - 1) / kernels::kByteGroup * kernels::kByteGroup;
}

// One linear layer's part of the tensor `weights`, and its four parts of `factors`, in their order.
struct QuantizedLinear {
  int64_t inputs, outputs;
  int8_t* weights;        // [outputs, paddedDepth(inputs)]
  float *means, *scales;  // by input, which is shifted and scaled by these before it is rounded
  float *steps, *bias;    // by output
};

std::map<const Linear*, QuantizedLinear> quantizedLinears(const Network& network,
                                                          const TensorStore& quantized);

// Sets the tensors in `quantized`, and returns their names. `sample` is some ordinary text, which shows each
// layer's usual inputs.
std::vector<std::string> quantizeWeights(const Network& network, const Batch& sample, TensorStore& quantized);

}  // namespace bertmcn
