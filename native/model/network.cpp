#include "model/network.h"

#include "runtime/parallel_for.h"

namespace bertmcn {
namespace {

// On a CPU, a thread takes some of the phrases through all the layers, and so never waits for another. Each
// part reads all the weights, so it must not be too small, and its activations should stay in the L2 cache.
constexpr int64_t kMinPartTokens = 32, kMaxPartTokens = 192;  // tokens

}  // namespace

Network::Network(std::shared_ptr<TensorStore> source, const NetworkConfig& networkConfig)
    : tensors(std::move(source)),
      config(networkConfig),
      placement(tensors->placement),
      embeddings(*tensors, config.encoder),
      plain_(config.encoder, /*dropout=*/false) {
  const EncoderConfig& c = config.encoder;
  TORCH_CHECK(std::min({c.layers, c.heads, c.hiddenSize, c.intermediateSize}) > 0 &&
                  c.hiddenSize % c.heads == 0 && c.positionOffset >= 0 && c.positionOffset < c.maxPositions,
              "the encoder's shape is impossible");
  for (const double rate : {c.hiddenDropout, c.attentionDropout})
    TORCH_CHECK(rate >= 0 && rate <= 1, "a dropout rate is not between 0 and 1");
  if (c.relativeBuckets > 0) {
    relativeBuckets_ = tensors->get("encoder.relative_attention_bias.weight", {c.relativeBuckets, c.heads});
  }
  for (int64_t layer = 0; layer < c.layers; ++layer) {
    layers.emplace_back(*tensors, "encoder.layer." + std::to_string(layer) + ".", c);
  }
  if (config.pooler) pooler_.emplace(*tensors, "pooler.dense", c.hiddenSize, c.hiddenSize);
  if (config.gate != HighwayGate::kNone) {
    highway_ = {Linear(*tensors, "highway.transform", c.hiddenSize, c.hiddenSize),
                Linear(*tensors, "highway.gate", c.hiddenSize, c.hiddenSize)};
  }
}

const Operations& Network::operations(Precision precision) const {
  const auto found = prepared.find(precision);
  if (found != prepared.end() && found->second) return *found->second;
  TORCH_CHECK(precision == Precision::kFp32, "the network was not prepared for this precision");
  tensors->requireUnchanged();
  return plain_;
}

void Network::check(const Batch& batch) const {
  const EncoderConfig& c = config.encoder;
  if (!allInRange(batch.ids, c.vocabSize)) {
    throw Failure("BAD_CHECKPOINT", c10::str("A token id is outside the encoder's ", c.vocabSize,
                                             " rows. The tokenizer does not belong to these weights."));
  }
  TORCH_CHECK(allInRange(batch.segments, c.typeVocabSize) && allInRange(batch.semanticTypes, c.semanticTypes),
              "a token's segment or semantic type has no row");
  TORCH_CHECK(batch.longest + c.positionOffset <= c.maxPositions,
              "a phrase is longer than the encoder allows");
}

Encoding Network::encode(const Batch& batch, Precision precision, Outputs outputs) const {
  const Operations& ops = operations(precision);
  const auto run = [&](const Batch& part) { return encodeFrom(0, embed(part, ops), part, ops, outputs); };
  const int64_t threads = at::get_num_threads(), tokens = batch.ids.numel();
  if (!placement.device.is_cpu() || tokens < threads * kMinPartTokens || batch.size() < 2 * threads)
    return run(batch);
  std::vector<Batch> parts = batch.split(threads * (1 + (tokens - 1) / (threads * kMaxPartTokens)));
  // The last parts are halved, so that the threads end closer together.
  if (threads > 1 && std::ssize(parts) > threads) {
    const std::vector<Batch> last(parts.end() - threads, parts.end());
    parts.erase(parts.end() - threads, parts.end());
    for (const Batch& part : last) std::ranges::move(part.split(2), std::back_inserter(parts));
  }
  std::vector<Tensor> tokenVectors(parts.size()), pooled(parts.size());
  parallelFor(parts.size(), [&](int64_t part) {
    const Encoding encoding = run(parts[part]);
    std::tie(tokenVectors[part], pooled[part]) = std::pair(encoding.tokens, encoding.pooled);
  });
  return {.tokens = outputs.tokens ? at::cat(tokenVectors) : Tensor(),
          .pooled = outputs.pooled ? at::cat(pooled) : Tensor()};
}

Tensor Network::embed(const Batch& batch, const Operations& ops) const {
  check(batch);
  return ops.embed(embeddings, batch);
}

Tensor Network::transform(Tensor x, const Batch& batch, const Operations& ops, int64_t from, int64_t to,
                          bool firstOnly) const {
  const AttentionContext context{batch, relativeBias(batch.longest)};
  x = ops.transform(x, std::span(layers).subspan(from, to - from - firstOnly), context);
  return firstOnly ? ops.applyLayer(x.index_select(0, batch.starts), x, layers[to - 1], context) : x;
}

Encoding Network::encodeFrom(int64_t from, const Tensor& x, const Batch& batch, const Operations& ops,
                             Outputs outputs) const {
  const bool firstOnly = !outputs.tokens && config.pooling == Pooling::kCls && from < config.encoder.layers;
  const Tensor last = transform(x, batch, ops, from, config.encoder.layers, firstOnly);
  Encoding encoding{.tokens = outputs.tokens ? last : Tensor(), .pooled = {}};
  if (!outputs.pooled) return encoding;
  const Tensor pooled = config.pooling == Pooling::kMean ? ops.mean(last, batch)
                        : firstOnly                      ? last
                                                         : last.index_select(0, batch.starts);
  encoding.pooled = highway(pooler_ ? (*pooler_)(pooled).tanh() : pooled);
  return encoding;
}

Tensor Network::highway(const Tensor& pooled) const {
  if (!highway_) return pooled;
  const Tensor scores = highway_->gate(pooled);
  const Tensor gate = config.gate == HighwayGate::kSoftmax ? scores.softmax(-1) : scores.sigmoid();
  return at::relu(highway_->transform(pooled)) * gate + pooled * (1 - gate);
}

// MPNet learns a bias for each head and distance. Half of the buckets look ahead and half behind; in each
// half, near distances have a bucket each and far ones share buckets on a logarithmic scale.
Tensor Network::relativeBias(int64_t length) const {
  if (!relativeBuckets_.defined()) return {};
  constexpr double kMaxDistance = 128;
  const int64_t half = config.encoder.relativeBuckets / 2;
  const int64_t near = half / 2;
  const Tensor places = at::arange(length, at::TensorOptions(placement.device).dtype(at::kLong));
  const Tensor ahead = places.unsqueeze(0) - places.unsqueeze(1);  // [query, key]
  const Tensor distance = ahead.abs();
  const Tensor scaled = (distance.clamp_min(1).to(at::kFloat) / near).log() / std::log(kMaxDistance / near);
  const Tensor far = ((scaled * (half - near)).to(at::kLong) + near).clamp_max(half - 1);
  const Tensor buckets = at::where(distance < near, distance, far) + (ahead > 0) * half;
  // The attention mask inherits this layout, and CUDA's fused attention takes only contiguous rows.
  return at::embedding(relativeBuckets_, buckets).permute({2, 0, 1}).contiguous();  // [heads, L, L]
}

}  // namespace bertmcn
