// The operations that the encoder is made of. These are the plain ones, which serve CUDA
// and any CPU; infer/ and train/ override them with faster ones.
#pragma once

#include "model/batch.h"
#include "model/weights.h"

namespace bertmcn {

// What attention needs to know, the same for every layer.
struct AttentionContext {
  const Batch& batch;
  Tensor relativeBias;  // [heads, L, L], MPNet only
};

class Operations {
 public:
  Operations(const EncoderConfig& config, bool dropout) : config_(config), training_(dropout) {}
  virtual ~Operations() = default;

  // The first layer's input, [T, H], from a batch that `Network::check` has passed, or from its words'
  // vectors.
  virtual Tensor embed(const Embeddings& tables, const Batch& batch) const;
  Tensor embedWords(const Tensor& words, const Embeddings& tables, const Batch& batch) const;
  // [T, H] to [B, H].
  virtual Tensor mean(const Tensor& x, const Batch& batch) const;

  // x [T, H] through whole layers.
  virtual Tensor transform(const Tensor& x, std::span<const LayerWeights> layers,
                           const AttentionContext& context) const;
  // One layer's output for `queries`, which are as in `attend`.
  Tensor applyLayer(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                    const AttentionContext& context) const;

  // Self-attention of `queries` over x [T, H]. The queries are x itself, or its B first tokens.
  virtual Tensor attend(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                        const AttentionContext& context) const;

  // activation(linear(x))
  virtual Tensor activate(const Tensor& x, const Linear& linear) const;

  // norm(residual + dropout(linear(x)))
  virtual Tensor addAndNormalize(const Tensor& x, const Linear& linear, const Tensor& residual,
                                 const LayerNorm& norm) const;

  virtual Tensor dropout(const Tensor& x) const { return at::dropout(x, config_.hiddenDropout, training_); }

 protected:
  virtual Tensor apply(const Tensor& x, const Linear& linear) const { return linear(x); }

  const EncoderConfig config_;
  const bool training_;
};

}  // namespace bertmcn
