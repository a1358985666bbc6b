#include "model/heads.h"

namespace bertmcn {

Tensor Head::operator()(const Encoding& encoding) const {
  const Tensor& input = positions.defined() ? encoding.tokens : encoding.pooled;
  TORCH_CHECK(input.defined(), "the network has no such output");
  TORCH_CHECK(allInRange(positions, input.size(0)), "a position is outside the batch");
  const Tensor vectors =
      positions.defined() ? input.index_select(0, upload(positions, input.device())) : input;
  // Heads stay in fp32 under mixed precision, because bf16 cannot tell close cosines apart.
  return function(vectors.scalar_type() == at::kFloat ? vectors : vectors.to(at::kFloat), encoding);
}

namespace heads {

Head::Function identity() {
  return [](const Tensor& vectors, const Encoding&) { return vectors; };
}

Head::Function embedding() {
  return [](const Tensor& vectors, const Encoding&) { return normalizeRows(vectors); };
}

Head::Function linear(std::shared_ptr<const TensorStore> tensors, Tensor features) {
  return [=](const Tensor& vectors, const Encoding& encoding) {
    const Tensor logits = at::linear(encoding.dropout(vectors), tensors->get("rows"), tensors->get("bias"));
    if (!features.defined()) return logits;
    const Tensor inputs = upload(features.view({vectors.size(0), -1}), vectors.device());  // [N, F]
    return logits + at::linear(inputs, tensors->get("feature_rows"));
  };
}

Head::Function cosine(std::shared_ptr<const TensorStore> tensors, double scale) {
  return [=](const Tensor& vectors, const Encoding&) {
    return at::linear(normalizeRows(vectors) * scale, normalizeRows(tensors->get("rows")));
  };
}

Head::Function contrastive(double scale) {
  return [=](const Tensor& vectors, const Encoding&) {
    const Tensor units = normalizeRows(vectors);
    const Tensor diagonal = at::eye(units.size(0), units.options().dtype(at::kBool));
    return at::linear(units * scale, units).masked_fill(diagonal, -1e4);
  };
}

Head::Function pointer(std::shared_ptr<const TensorStore> tensors, Tensor counts) {
  return [=](const Tensor& vectors, const Encoding& encoding) {
    const Batch words(at::zeros({vectors.size(0)}, at::kLong), counts, vectors.device());
    const Tensor inputs = encoding.dropout(vectors);
    const auto project = [&](const std::string& name) {
      return words.pad(at::linear(inputs, tensors->get(name + ".weight"), tensors->get(name + ".bias")));
    };
    const Tensor queries = project("query"), keys = project("key");  // [B, L, D]
    const Tensor biases = tensors->get("distance");
    const int64_t reach = biases.size(0) / 2;
    const Tensor places = at::arange(words.longest, words.slots.options());
    const Tensor distances = (places.unsqueeze(0) - places.unsqueeze(1)).clamp(-reach, reach) + reach;
    const Tensor logits = at::bmm(queries, keys.transpose(1, 2)) / std::sqrt(keys.size(2)) +
                          biases.index_select(0, distances.flatten()).view_as(distances);  // [B, L, L]
    return words.unpad(logits.masked_fill(words.mask().logical_not().unsqueeze(1), -1e4));
  };
}

Head::Function maskedLm(std::shared_ptr<const TensorStore> tensors, std::shared_ptr<const Network> network) {
  return [=](const Tensor& vectors, const Encoding&) {
    const EncoderConfig& c = network->config.encoder;
    const Linear dense(*tensors, "cls.predictions.transform.dense", c.hiddenSize, c.hiddenSize);
    const LayerNorm norm(*tensors, "cls.predictions.transform.LayerNorm", c);
    const Tensor hidden = norm(Operations(c, /*dropout=*/false).activate(vectors, dense));
    return at::linear(hidden, network->embeddings.words, tensors->get("cls.predictions.bias", {c.vocabSize}));
  };
}

}  // namespace heads
}  // namespace bertmcn
