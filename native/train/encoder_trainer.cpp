#include "train/encoder_trainer.h"

#include <ATen/autocast_mode.h>

namespace bertmcn {
namespace {

const std::string kWordTable = "embeddings.word_embeddings.weight";
constexpr std::string_view kLayerPrefix = "encoder.layer.";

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

// Neither loss builds the targets' dense matrix, which has a column for every token of the vocabulary.
Tensor maskedLoss(const Tensor& logits, const Targets& targets, MaskedLm kind) {
  targets.check(logits);
  const Tensor rows = upload(targets.phrases.to(at::kLong), logits.device());
  const Tensor columns = upload(targets.columns.to(at::kLong), logits.device());
  if (kind == MaskedLm::kOneLabel) return at::cross_entropy_loss(logits, columns);
  return (at::softplus(logits).sum() - logits.index({rows, columns}).sum()) / logits.numel();
}

}  // namespace

EncoderTrainer::EncoderTrainer(std::shared_ptr<Network> network, const TrainerConfig& config)
    : Trainer(network->tensors), network_(std::move(network)), config_(config) {
  if (config_.frozenLayers) {
    TORCH_CHECK(*config_.frozenLayers >= 0 && *config_.frozenLayers <= network_->config.encoder.layers);
    frozen_.emplace(*network_, *config_.frozenLayers);
  } else if (config_.maskedLm == MaskedLm::kOff) {
    trainRowsOf(kWordTable);  // masked LM scores against the table, so every row has a gradient
  }
  for (const auto& [name, tensor] : tensors_->all()) {
    if (!isTrainable(name) || (words_ && name == kWordTable)) continue;
    const bool inEmbeddings = name.starts_with("embeddings.");
    const bool inHead = !inEmbeddings && !name.starts_with("encoder.") && !name.starts_with("pooler.");
    const bool isLinear = name.starts_with(kLayerPrefix) || (!name.starts_with("encoder.") && !inEmbeddings);
    train(name, inHead, tensor.dim() == 2 && isLinear && !(name == "rows" && config_.cosineScale));
  }
}

bool EncoderTrainer::isTrainable(const std::string& name) const {
  // Unless the network uses them, these are only carried along, for other tools and tasks.
  if (name.starts_with("pooler.")) return network_->config.pooler;
  if (name.starts_with("cls.")) return config_.maskedLm != MaskedLm::kOff;
  if (!config_.frozenLayers) return true;
  if (name.starts_with(kLayerPrefix))
    return std::stoll(name.substr(kLayerPrefix.size())) >= *config_.frozenLayers;
  if (name.starts_with("encoder.")) return *config_.frozenLayers == 0;  // MPNet's bias feeds every layer
  return !name.starts_with("embeddings.");
}

Tensor EncoderTrainer::firstInput(const Batch& batch, const Operations& operations) {
  network_->check(batch);
  if (frozen_) return (*frozen_)(batch);
  if (!words_ || !at::GradMode::is_enabled()) return operations.embed(network_->embeddings, batch);
  return operations.embedWords(words_->lookUp(batch), network_->embeddings, batch);
}

// A vector for each phrase, or for each of the targets' positions.
Tensor EncoderTrainer::encode(const Batch& batch, const Targets& targets, const Operations& operations) {
  const Tensor x = firstInput(batch, operations);
  const int64_t from = config_.frozenLayers.value_or(0);
  if (!targets.positions.defined()) return network_->finish(x, batch, operations, from);
  return network_->transform(x, batch, operations, from, network_->config.encoder.layers)
      .index_select(0, upload(targets.positions, placement.device));
}

Tensor EncoderTrainer::logits(const Tensor& vectors, const Targets& targets) const {
  if (config_.maskedLm != MaskedLm::kOff) return wordLogits(vectors);
  if (!config_.cosineScale) return classifierLogits(*tensors_, vectors, targets.features);
  const Tensor units = unitRows(vectors);
  if (!targets.pairs) return at::linear(units * *config_.cosineScale, unitRows(tensors_->get("rows")));
  const Tensor itself = at::eye(units.size(0), units.options().dtype(at::kBool));
  return at::linear(units * *config_.cosineScale, units).masked_fill(itself, -1e4);
}

// BERT's masked-LM head, whose last matrix is the word table itself.
Tensor EncoderTrainer::wordLogits(const Tensor& vectors) const {
  const EncoderConfig& c = network_->config.encoder;
  const Linear dense(*tensors_, "cls.predictions.transform.dense", c.hiddenSize, c.hiddenSize);
  const LayerNorm norm(*tensors_, "cls.predictions.transform.LayerNorm", c);
  const Tensor hidden = norm(Operations(c, /*dropout=*/false).activate(vectors, dense));
  return at::linear(hidden, network_->embeddings.words, tensors_->get("cls.predictions.bias", {c.vocabSize}));
}

Tensor EncoderTrainer::loss(const Batch& batch, const Targets& targets, uint64_t seed) {
  const auto operations = trainingOperations(*network_, config_.dropout ? std::optional(seed) : std::nullopt);
  Tensor vectors;
  {
    const MixedPrecision mixed(config_.mixedPrecision);
    vectors = encode(batch, targets, *operations);
  }
  // The head stays in fp32: bf16 cannot tell close cosines apart.
  vectors = vectors.to(at::kFloat);
  // Against other vectors, a phrase's loss is half the squared distance of the unit vectors.
  if (targets.vectors.defined()) {
    const Tensor wanted = upload(targets.vectors.view(vectors.sizes()), placement.device);
    return 1 - (unitRows(vectors) * wanted).sum(1).mean();
  }
  if (config_.maskedLm != MaskedLm::kOff) return maskedLoss(wordLogits(vectors), targets, config_.maskedLm);
  return crossEntropy(logits(config_.cosineScale ? vectors : operations->dropout(vectors), targets), targets);
}

Scores EncoderTrainer::score(const Batch& batch, const Targets& targets) {
  const Tensor vectors = encode(batch, targets, *trainingOperations(*network_, std::nullopt));
  if (!targets.vectors.defined()) return scoreLogits(logits(vectors, targets), targets);
  const Tensor wanted = upload(targets.vectors.view(vectors.sizes()), placement.device);
  return {{}, {}, 1 - (unitRows(vectors) * wanted).sum(1)};
}

}  // namespace bertmcn
