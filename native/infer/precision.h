// Chooses and prepares the operations that a network predicts with.
#pragma once

#include "model/network.h"

namespace bertmcn {

// The returned operations hold a copy of the weights as they are now. The result is null for fp32 where our
// kernels do not apply, and the network then uses its plain operations. Only int8 needs `quantized`,
// which `quantizeWeights` fills.
std::unique_ptr<Operations> prepareOperations(const Network& network, Precision precision,
                                              const TensorStore* quantized);

}  // namespace bertmcn
