#include "model/operations.h"

namespace bertmcn {

Tensor Operations::embed(const Embeddings& tables, const Batch& batch) const {
  return embedWords(tables.words.index_select(0, upload(batch.ids, tables.words.device())), tables, batch);
}

Tensor Operations::embedWords(const Tensor& words, const Embeddings& tables, const Batch& batch) const {
  Tensor typed = words;
  if (tables.types.defined()) {
    typed = typed + (batch.segments.defined()
                         ? tables.types.index_select(0, upload(batch.segments, words.device()))
                         : tables.types[0]);
  }
  if (batch.semanticTypes.defined()) {
    const Tensor rows = upload(batch.semanticTypes, words.device());
    typed = typed + tables.semanticTypes.index_select(0, rows) * (rows > 0).unsqueeze(1);
  }
  return dropout(
      tables.norm(typed + tables.positions.index_select(0, batch.positions + config_.positionOffset)));
}

Tensor Operations::mean(const Tensor& x, const Batch& batch) const {
  return batch.pad(x).sum(1) / upload(batch.lengths, x.device()).unsqueeze(1);
}

Tensor Operations::transform(const Tensor& x, std::span<const LayerWeights> layers,
                             const AttentionContext& context) const {
  Tensor out = x;
  for (const LayerWeights& layer : layers) out = applyLayer(out, out, layer, context);
  return out;
}

Tensor Operations::applyLayer(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                              const AttentionContext& context) const {
  const Tensor attended = addAndNormalize(attend(queries, x, layer, context), layer.attentionOutput, queries,
                                          layer.attentionNorm);
  return addAndNormalize(activate(attended, layer.intermediate), layer.output, attended, layer.outputNorm);
}

// libtorch's variable-length attention exists only for CUDA, so this one step runs padded.
Tensor Operations::attend(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                          const AttentionContext& context) const {
  const Batch& batch = context.batch;
  const bool firstOnly = !queries.is_same(x);
  const auto byHead = [&](const Tensor& padded) {
    return padded.unflatten(2, {config_.heads, -1}).transpose(1, 2);  // [B, heads, L, H / heads]
  };
  const Tensor q =
      byHead(firstOnly ? apply(queries, layer.query).unsqueeze(1) : batch.pad(apply(x, layer.query)));
  const Tensor k = byHead(batch.pad(apply(x, layer.key)));
  const Tensor v = byHead(batch.pad(apply(x, layer.value)));

  Tensor mask = batch.mask().view({batch.size(), 1, 1, batch.longest});
  if (context.relativeBias.defined()) {
    mask = at::where(mask, context.relativeBias.narrow(1, 0, q.size(2)).to(q.dtype()),
                     -INFINITY);  // [B, heads, L, L]
  }
  const Tensor attended =
      at::scaled_dot_product_attention(q, k, v, mask, training_ ? config_.attentionDropout : 0.0)
          .transpose(1, 2)
          .flatten(2);  // [B, L, H]
  return firstOnly ? attended.squeeze(1) : batch.unpad(attended);
}

Tensor Operations::activate(const Tensor& x, const Linear& linear) const {
  if (config_.activation == Activation::kRelu) return at::relu(apply(x, linear));
  return at::gelu(apply(x, linear), config_.activation == Activation::kGeluTanh ? "tanh" : "none");
}

Tensor Operations::addAndNormalize(const Tensor& x, const Linear& linear, const Tensor& residual,
                                   const LayerNorm& norm) const {
  return norm(residual + dropout(apply(x, linear)));
}

}  // namespace bertmcn
