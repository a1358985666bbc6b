// The frozen embeddings and layers. They run without dropout, so their output for each phrase is cached.
#pragma once

#include "train/fast_operations.h"

namespace bertmcn {

class FrozenPrefix {
 public:
  FrozenPrefix(const Network& network, int64_t layers)
      : network_(network), layers_(layers), operations_(trainingOperations(network, std::nullopt)) {}

  // The input of the first trainable layer, [T, H].
  Tensor operator()(const Batch& batch);

 private:
  Tensor compute(const Batch& batch) const;

  const Network& network_;
  const int64_t layers_;
  const std::unique_ptr<Operations> operations_;
  std::map<std::vector<int64_t>, Tensor> outputs_;  // by a phrase's ids, segments and semantic types
  int64_t bytes_ = 0;
};

}  // namespace bertmcn
