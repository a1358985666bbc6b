// Fused AdamW with gradient clipping. torch::optim::AdamW is unfused, and several times slower.
#pragma once

#include "runtime/torch.h"

namespace bertmcn {

// Each group has a learning rate of its own.
enum class RateGroup { kEncoder, kHead };

struct Parameter {
  std::string name;  // unique within a trainer
  Tensor value;
  RateGroup group;
  bool decays;
  Tensor mean = at::zeros_like(value);
  Tensor square = at::zeros_like(value);
};

struct Rates {
  double encoder, head, weightDecay, maxGradientNorm;
};

// Takes step number `step`, from 1, and clears the gradients. Skips parameters that have none.
// The order of `parameters` decides how the gradients' norm rounds, and so a seeded run's exact weights.
void adamW(const std::vector<Parameter*>& parameters, const Rates& rates, int64_t step);

}  // namespace bertmcn
