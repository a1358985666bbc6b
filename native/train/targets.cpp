#include "train/targets.h"

namespace bertmcn {

void Targets::check(const Tensor& logits) const {
  TORCH_CHECK(phrases.defined() && columns.defined() && phrases.numel() == columns.numel() &&
                  (!weights.defined() || weights.numel() == columns.numel()),
              "the targets' lists differ in length");
  TORCH_CHECK(areRows(phrases, logits.size(0)) && areRows(columns, logits.size(1)),
              "a target is outside the scores");
}

Tensor classifierLogits(const Tensors& tensors, const Tensor& vectors, const Tensor& features) {
  const Tensor logits = at::linear(vectors, tensors.get("rows"), tensors.get("bias"));
  if (!features.defined()) return logits;
  const Tensor more = upload(features.view({vectors.size(0), -1}), vectors.device());
  return logits + at::linear(more, tensors.get("feature_rows"));
}

Tensor denseTargets(const Targets& targets, const Tensor& logits) {
  targets.check(logits);
  return upload(at::zeros(logits.sizes())
                    .index_put_({targets.phrases, targets.columns}, targets.weights, /*accumulate=*/true),
                logits.device());
}

Tensor crossEntropy(const Tensor& logits, const Targets& targets) {
  const Tensor wanted = denseTargets(targets, logits);
  return -(logits.log_softmax(1) * wanted).sum() / wanted.sum();
}

Scores scoreLogits(const Tensor& logits, const Targets& targets) {
  const Tensor logs = logits.log_softmax(1);
  const Tensor wrong = denseTargets(targets, logits) == 0;
  return {logits.argmax(1), logs.amax(1).exp(), -logs.masked_fill(wrong, -INFINITY).logsumexp(1)};
}

}  // namespace bertmcn
