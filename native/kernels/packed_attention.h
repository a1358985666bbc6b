// The attention kernels on a whole batch, shared among the threads.
#pragma once

#include "kernels/kernels.h"
#include "model/batch.h"

namespace bertmcn {

// Self-attention over packed phrases. All tensors are contiguous and on the CPU.
struct PackedAttention {
  Tensor q;                // [T, H], or [B, H] for each phrase's first token alone
  Tensor k, v;             // [T, H]
  Tensor lengths, starts;  // as in Batch
  int64_t longest, heads;
  Tensor bias;     // [heads, L, L], or undefined
  Tensor dropout;  // [B, heads, L, L], or undefined

  // Shaped like q.
  Tensor forward(const kernels::Kernels& kernels) const;
  // The gradients of q, k and v.
  std::vector<Tensor> backward(const kernels::Kernels& kernels, const Tensor& outGradient) const;
};

}  // namespace bertmcn
