#include "train/encoder_trainer.h"

#include <ATen/autocast_mode.h>

namespace bertmcn {
namespace {

// Autocast keeps its bf16 copies of the weights until told otherwise, and would serve them stale.
struct MixedPrecision {
  explicit MixedPrecision(bool enabled) {
    at::autocast::set_autocast_dtype(at::kCUDA, at::kBFloat16);
    at::autocast::set_autocast_enabled(at::kCUDA, enabled);
  }
  ~MixedPrecision() {
    at::autocast::set_autocast_enabled(at::kCUDA, false);
    at::autocast::clear_cache();
  }
};

}  // namespace

EncoderTrainer::EncoderTrainer(std::shared_ptr<Network> network, const std::vector<ParameterSpec>& parameters,
                               const EncoderTrainerConfig& config)
    : Trainer(network->placement, parameters), network_(std::move(network)), config_(config) {
  if (!config_.frozenLayers) return;
  TORCH_CHECK(*config_.frozenLayers >= 0 && *config_.frozenLayers <= network_->config.encoder.layers);
  frozen_.emplace(*network_, *config_.frozenLayers);
}

Tensor EncoderTrainer::firstInput(const Batch& batch, const Operations& operations) {
  network_->check(batch);
  if (frozen_) return (*frozen_)(batch);
  const Embeddings& embeddings = network_->embeddings;
  SparseRows* words = sparseRowsOf(embeddings.words);
  if (!words || !at::GradMode::is_enabled()) return operations.embed(embeddings, batch);
  return operations.embedWords(words->lookUp(batch.ids), embeddings, batch);
}

Encoding EncoderTrainer::encode(const Batch& batch, Outputs outputs, std::optional<uint64_t> seed) {
  const std::shared_ptr<const Operations> operations =
      trainingOperations(*network_, config_.dropout ? seed : std::nullopt);
  const MixedPrecision mixed(config_.mixedPrecision && seed);
  const Tensor x = firstInput(batch, *operations);
  Encoding encoding = network_->encodeFrom(config_.frozenLayers.value_or(0), x, batch, *operations, outputs);
  encoding.dropout = [operations](const Tensor& vectors) { return operations->dropout(vectors); };
  return encoding;
}

}  // namespace bertmcn
