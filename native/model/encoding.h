// What one pass through a network gives to its heads. Shapes are as in batch.h.
#pragma once

#include "runtime/torch.h"

namespace bertmcn {

// Which of an Encoding's tensors the heads need. A pass computes no more than that.
struct Outputs {
  bool tokens = false, pooled = false;

  Outputs operator|(Outputs other) const { return {tokens || other.tokens, pooled || other.pooled}; }
};

struct Encoding {
  Tensor tokens;  // [T, H], the last layer's output
  Tensor pooled;  // [B, H], one vector for each phrase
  // The network's dropout during training, which a linear head applies to its input.
  std::function<Tensor(const Tensor&)> dropout = std::identity();
};

}  // namespace bertmcn
