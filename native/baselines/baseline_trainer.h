// The methods that the BertMCN paper compares with. lib/model/baselines.ts gives their tensors' shapes.
// Shapes: B phrases, T words or characters in all, L in the longest, D wide, K concepts.
#pragma once

#include "train/trainer.h"

namespace bertmcn {

enum class BaselineKind { kDnorm, kLogistic, kCnn, kCharCnn, kGru };

struct BaselineConfig {
  BaselineKind kind;
  bool dropout;
  int64_t concatenatedWidth;  // the width to which logistic regression pads a phrase's word vectors
};

class BaselineTrainer final : public Trainer {
 public:
  BaselineTrainer(std::shared_ptr<TensorStore> tensors, const std::vector<ParameterSpec>& parameters,
                  const BaselineConfig& config);

 private:
  // `pooled` is the classifier's input, or for DNorm each concept's score. Only the char-CNN gives `tokens`,
  // which are the logits of its second task, [T, 1].
  Encoding encode(const Batch& batch, Outputs outputs, std::optional<uint64_t> seed) override;

  Tensor linear(const std::string& name, const Tensor& x) const;
  Tensor convolve(const std::string& name, const Tensor& x, const Batch& batch) const;
  Tensor poolConvolutions(const Tensor& x, const Batch& batch) const;
  Tensor concatenate(const Tensor& x, const Batch& batch) const;
  Tensor recur(const std::string& name, const Tensor& x, const Batch& batch) const;
  Tensor attendOverGru(const Tensor& x, const Batch& batch) const;
  Tensor rankNames(const Batch& batch) const;

  const std::shared_ptr<TensorStore> tensors_;
  const BaselineConfig config_;
};

}  // namespace bertmcn
