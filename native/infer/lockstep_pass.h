// The layers in int8 for a few tokens, where starting the threads for each product would cost as much as it
// saves. They start once, split each product by columns, and each repeats the small steps in between for
// itself. The result is that of `Int8Operations`, to the bit.
#pragma once

#include "infer/packed_bytes.h"

namespace bertmcn {

// Takes x [T, H] through `layers`.
Tensor lockstepPass(const kernels::Kernels& kernels, const EncoderConfig& config, const PackedLinears& packed,
                    const Tensor& x, std::span<const LayerWeights> layers, const AttentionContext& context);

}  // namespace bertmcn
