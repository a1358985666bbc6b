// Trains the encoder network together with any heads.
#pragma once

#include "train/frozen_prefix.h"
#include "train/trainer.h"

namespace bertmcn {

struct EncoderTrainerConfig {
  std::optional<int64_t> frozenLayers;  // the embeddings and this many layers run without gradients
  bool dropout;
  bool mixedPrecision;  // bf16, on CUDA
};

class EncoderTrainer final : public Trainer {
 public:
  EncoderTrainer(std::shared_ptr<Network> network, const std::vector<ParameterSpec>& parameters,
                 const EncoderTrainerConfig& config);

 private:
  Encoding encode(const Batch& batch, Outputs outputs, std::optional<uint64_t> seed) override;
  // The copies of the weights that were prepared for prediction are stale now.
  void weightsChanged() override { network_->prepared.clear(); }

  // The input of the first layer that is trained, [T, H].
  Tensor firstInput(const Batch& batch, const Operations& operations);

  const std::shared_ptr<Network> network_;
  const EncoderTrainerConfig config_;
  std::optional<FrozenPrefix> frozen_;
};

}  // namespace bertmcn
