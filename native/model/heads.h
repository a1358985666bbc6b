// A head turns a network's output into scores, and any number of heads can share one pass. Each is a cheap
// view, made for one batch, of tensors that its counterpart in lib/model/heads.ts owns.
#pragma once

#include "model/network.h"

namespace bertmcn {

struct Head {
  // Maps N input vectors, [N, H], to N rows of output.
  using Function = std::function<Tensor(const Tensor& vectors, const Encoding& encoding)>;

  Outputs reads() const { return {.tokens = positions.defined(), .pooled = !positions.defined()}; }
  Tensor operator()(const Encoding& encoding) const;

  Function function;
  Tensor positions;  // the tokens that the head reads, as int64 on the CPU; undefined to read whole phrases
};

namespace heads {

// The network's output as it is.
Head::Function identity();

// Unit vectors.
Head::Function embedding();

// Logits from `rows` and `bias`. `features`, [N * F] or undefined, are more inputs, which `feature_rows`
// weighs.
Head::Function linear(std::shared_ptr<const TensorStore> tensors, Tensor features);

// Logits that are the cosines to `rows`, times `scale`.
Head::Function cosine(std::shared_ptr<const TensorStore> tensors, double scale);

// Logits that are the cosines to the batch's other phrases, times `scale`: [N, N].
Head::Function contrastive(double scale);

// Logits that word i points at word j of its own text: [N, L], for texts of `counts` words, L at most. Each
// is the product of i's `query` and j's `key`, plus the bias in `distance` for j - i. Padding gets a large
// negative.
Head::Function pointer(std::shared_ptr<const TensorStore> tensors, Tensor counts);

// BERT's masked-LM head, which gives logits over the vocabulary. Its last matrix is the network's word table.
Head::Function maskedLm(std::shared_ptr<const TensorStore> tensors, std::shared_ptr<const Network> network);

}  // namespace heads
}  // namespace bertmcn
