// The layers' matrix products on 8-bit weights and 7-bit inputs, with a scale for each token.
#pragma once

#include "kernels/kernels.h"
#include "model/network.h"

namespace bertmcn {

// `quantized` has the tensors that `quantizeWeights` made. They are copied.
std::unique_ptr<Operations> int8Operations(const Network& network, const kernels::Kernels& kernels,
                                           const TensorStore& quantized);

}  // namespace bertmcn
