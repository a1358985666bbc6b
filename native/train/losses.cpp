#include "train/losses.h"

namespace bertmcn::losses {
namespace {

// Without this check, libtorch would count a negative index from the end, and broadcast a list of one.
void check(const Labels& targets, const Tensor& logits) {
  TORCH_CHECK(targets.rows.numel() == targets.columns.numel(), "the targets' lists differ in length");
  TORCH_CHECK(allInRange(targets.rows, logits.size(0)) && allInRange(targets.columns, logits.size(1)),
              "a target is outside the scores");
}

Labels onDeviceOf(const Tensor& logits, const Labels& targets) {
  check(targets, logits);
  return {upload(targets.rows, logits.device()), upload(targets.columns, logits.device())};
}

Tensor toDense(const WeightedLabels& targets, const Tensor& logits) {
  check(targets, logits);
  TORCH_CHECK(targets.weights.numel() == targets.rows.numel(), "the targets' lists differ in length");
  return upload(at::zeros(logits.sizes())
                    .index_put_({targets.rows, targets.columns}, targets.weights, /*accumulate=*/true),
                logits.device());
}

// A row's loss is that of all its right answers together.
std::function<Scores(const Tensor&)> classify(Labels targets) {
  return [=](const Tensor& logits) {
    const auto [rows, columns] = onDeviceOf(logits, targets);
    const Tensor logs = logits.log_softmax(1);
    const Tensor right =
        at::full_like(logs, -INFINITY).index_put_({rows, columns}, logs.index({rows, columns}));
    return Scores{logits.argmax(1), logs.amax(1).exp(), -right.logsumexp(1)};
  };
}

}  // namespace

Loss crossEntropy(WeightedLabels targets) {
  const auto mean = [=](const Tensor& logits) {
    const Tensor wanted = toDense(targets, logits);
    return -(logits.log_softmax(1) * wanted).sum() / wanted.sum();
  };
  return {mean, classify(targets)};
}

Loss sparseCrossEntropy(Labels targets) {
  const auto mean = [=](const Tensor& logits) {
    return at::cross_entropy_loss(logits, onDeviceOf(logits, targets).columns);
  };
  return {mean, classify(targets)};
}

Loss multiLabel(Labels targets) {
  const auto mean = [=](const Tensor& logits) {
    const auto [rows, columns] = onDeviceOf(logits, targets);
    return (at::softplus(logits).sum() - logits.index({rows, columns}).sum()) / logits.numel();
  };
  return {mean, classify(targets)};
}

Loss marginRanking(WeightedLabels targets) {
  const auto mean = [=](const Tensor& scores) {
    const Tensor wanted = toDense(targets, scores);
    const auto [rows, columns] = onDeviceOf(scores, targets);
    const Tensor shortfalls = (1 - scores.index({rows, columns}).unsqueeze(1) + scores.index({rows})).relu();
    const Tensor sums = (shortfalls * (wanted.index({rows}) == 0)).sum(1);
    return (sums * upload(targets.weights, scores.device())).sum() / wanted.sum();
  };
  return {mean, classify(targets)};
}

Loss binary(Tensor values) {
  const auto reduced = [=](const Tensor& logits, at::Reduction::Reduction reduction) {
    return at::binary_cross_entropy_with_logits(logits.squeeze(1), upload(values, logits.device()), {}, {},
                                                reduction);
  };
  return {[=](const Tensor& logits) { return reduced(logits, at::Reduction::Mean); },
          [=](const Tensor& logits) { return Scores{{}, {}, reduced(logits, at::Reduction::None)}; }};
}

Loss sparseBinary(WeightedLabels targets) {
  const Loss ofCells = binary(targets.weights);
  const auto cells = [=](const Tensor& logits) {
    const auto [rows, columns] = onDeviceOf(logits, targets);
    return logits.index({rows, columns}).unsqueeze(1);
  };
  return {[=](const Tensor& logits) { return ofCells.mean(cells(logits)); },
          [=](const Tensor& logits) { return ofCells.byRow(cells(logits)); }};
}

Loss cosineDistance(Tensor vectors) {
  const auto cosines = [=](const Tensor& units) {
    return (units * upload(vectors.view(units.sizes()), units.device())).sum(1);
  };
  return {[=](const Tensor& units) { return 1 - cosines(units).mean(); },
          [=](const Tensor& units) { return Scores{{}, {}, 1 - cosines(units)}; }};
}

}  // namespace bertmcn::losses
