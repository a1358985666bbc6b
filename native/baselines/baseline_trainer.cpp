#include "baselines/baseline_trainer.h"

#include "train/fast_operations.h"

namespace bertmcn {
namespace {

constexpr double kDropout = 0.5;

// [T], the length of each token's phrase.
Tensor phraseLengths(const Batch& batch) {
  return upload(batch.lengths.repeat_interleave(batch.lengths), batch.positions.device());
}

// For each bag of `ids`, the weighted sum of those rows of `table`.
Tensor sumRows(const Tensor& table, const Tensor& ids, const Tensor& starts, const Tensor& weights) {
  // libtorch trusts the starts between the first and the last, and on a GPU the ids too.
  const Tensor places = starts.cpu();
  TORCH_CHECK(allInRange(ids.cpu(), table.size(0)) && allInRange(places, ids.numel() + 1) &&
                  std::ranges::is_sorted(elements<int64_t>(places)),
              "a bag names a row that is not there");
  return std::get<0>(at::embedding_bag(table, ids, starts, /*scale_grad_by_freq=*/false, /*mode=*/0,
                                       /*sparse=*/false, weights));
}

// Copies of `tensors` that lie end to end in one buffer, and pass their gradients back to the originals.
std::vector<Tensor> inOneBuffer(const std::vector<Tensor>& tensors) {
  return at::unflatten_dense_tensors(at::flatten_dense_tensors(tensors), tensors);
}

}  // namespace

BaselineTrainer::BaselineTrainer(std::shared_ptr<TensorStore> tensors,
                                 const std::vector<ParameterSpec>& parameters, const BaselineConfig& config)
    : Trainer(tensors->placement, parameters), tensors_(std::move(tensors)), config_(config) {
  TORCH_CHECK(config_.kind == BaselineKind::kDnorm || tensors_->get("words").size(-1) > 0,
              "the words' vectors are empty");
}

Tensor BaselineTrainer::linear(const std::string& name, const Tensor& x) const {
  return at::linear(x, tensors_->get(name + ".weight"), tensors_->get(name + ".bias"));
}

// A window around each token, with zeros beyond its phrase. The weights' width gives the window's.
Tensor BaselineTrainer::convolve(const std::string& name, const Tensor& x, const Batch& batch) const {
  const int64_t tokens = x.size(0), width = tensors_->get(name + ".weight").size(1) / x.size(1);
  const Tensor offsets = at::arange(width, batch.positions.options()) - (width - 1) / 2;
  const Tensor places = batch.positions.unsqueeze(1) + offsets;  // [T, width]
  const Tensor inside = (places >= 0) & (places < phraseLengths(batch).unsqueeze(1));
  const Tensor rows = at::where(inside, at::arange(tokens, offsets.options()).unsqueeze(1) + offsets, tokens);
  const Tensor withZeros = at::cat({x, x.new_zeros({1, x.size(1)})});
  return linear(name, withZeros.index_select(0, rows.flatten()).view({tokens, -1})).relu();
}

// Each filter's highest response in each phrase. None is negative, so the padding's zeros do no harm.
Tensor BaselineTrainer::poolConvolutions(const Tensor& x, const Batch& batch) const {
  std::vector<Tensor> responses;
  for (const char* name : {"conv.0", "conv.1", "conv.2"}) responses.push_back(convolve(name, x, batch));
  return std::get<0>(batch.pad(at::cat(responses, 1)).max(1));
}

// The words' vectors side by side, and zeros up to the classifier's width.
Tensor BaselineTrainer::concatenate(const Tensor& x, const Batch& batch) const {
  const Tensor joined = batch.pad(x).flatten(1);
  return at::constant_pad_nd(joined, {0, config_.concatenatedWidth - joined.size(1)});
}

// One direction of the GRU, [T, D] to [T, H]. The padding comes after each phrase, so it changes nothing.
Tensor BaselineTrainer::recur(const std::string& name, const Tensor& x, const Batch& batch) const {
  std::vector<Tensor> weights;
  for (const char* part : {".input.weight", ".state.weight", ".input.bias", ".state.bias"})
    weights.push_back(tensors_->get(name + part));
  // cuDNN warns at every call unless the weights share a buffer, in this order.
  if (x.is_cuda()) weights = inOneBuffer(weights);
  const Tensor start = x.new_zeros({1, batch.size(), weights[1].size(1)});
  return batch.unpad(std::get<0>(at::gru(batch.pad(x), start, weights, /*has_biases=*/true, /*num_layers=*/1,
                                         /*dropout=*/0, /*train=*/at::GradMode::is_enabled(),
                                         /*bidirectional=*/false, /*batch_first=*/true)));
}

Tensor BaselineTrainer::attendOverGru(const Tensor& x, const Batch& batch) const {
  const Tensor mirror =
      at::arange(x.size(0), batch.positions.options()) + phraseLengths(batch) - 1 - 2 * batch.positions;
  const Tensor backwards = recur("backward", x.index_select(0, mirror), batch).index_select(0, mirror);
  const Tensor states = at::cat({recur("forward", x, batch), backwards}, 1);  // [T, 2H]
  const Tensor scores = at::linear(linear("attention", states).tanh(), tensors_->get("query")).squeeze(1);
  const Tensor shares = batch.pad(scores).masked_fill(~batch.mask(), -INFINITY).softmax(1);  // [B, L]
  return (batch.pad(states) * shares.unsqueeze(2)).sum(1);
}

// DNorm scores a phrase m and a name n, both as tf-idf vectors, by m W n, and a concept by its best name.
Tensor BaselineTrainer::rankNames(const Batch& batch) const {
  TORCH_CHECK(batch.tokenWeights.defined(), "DNorm needs a weight for each word");
  const auto longs = [&](const char* name) { return tensors_->get(name).to(at::kLong); };
  const Tensor ids = upload(batch.ids, placement.device);
  const Tensor mapped = sumRows(tensors_->get("similarity"), ids, batch.starts,
                                upload(batch.tokenWeights, placement.device));  // [B, V]
  const Tensor byName = sumRows(mapped.t().contiguous(), longs("names.words"), longs("names.starts"),
                                tensors_->get("names.weights"));  // [names, B]
  const Tensor counts = longs("names.counts");  // [K]: the names are in their concepts' order
  const Tensor owners = at::repeat_interleave(counts).unsqueeze(1).expand_as(byName);
  return byName.new_zeros({counts.size(0), batch.size()})
      .scatter_reduce(0, owners, byName, "amax", /*include_self=*/false)
      .t();
}

Encoding BaselineTrainer::encode(const Batch& batch, Outputs, std::optional<uint64_t> seed) {
  if (seed) seedGenerator(placement.device, *seed);
  if (config_.kind == BaselineKind::kDnorm) return {{}, rankNames(batch)};
  const Tensor x = at::embedding(tensors_->get("words"), upload(batch.ids, placement.device));  // [T, D]
  if (config_.kind == BaselineKind::kLogistic) return {{}, concatenate(x, batch)};
  const auto dropout = [training = seed && config_.dropout](const Tensor& vectors) {
    return at::dropout(vectors, kDropout, training);
  };
  if (config_.kind == BaselineKind::kCnn) return {{}, poolConvolutions(x, batch), dropout};
  if (config_.kind == BaselineKind::kGru) return {{}, attendOverGru(x, batch), dropout};
  // The char-CNN's second task marks the characters that belong to the concept's name, and its answer is
  // added to the characters' vectors.
  const Tensor marks = linear("mark", convolve("context", x, batch));  // [T, 1]
  return {marks, poolConvolutions(x + marks.sigmoid(), batch), dropout};
}

}  // namespace bertmcn
