// The layers' operations on fused vector kernels, for prediction on the CPU. Subclasses hold the weights.
#pragma once

#include "kernels/matrices.h"
#include "model/network.h"

namespace bertmcn {

inline kernels::Activation kernelActivation(Activation kind) {
  return kind == Activation::kGelu   ? kernels::Activation::kGelu
         : kind == Activation::kRelu ? kernels::Activation::kRelu
                                     : kernels::Activation::kGeluTanh;
}

class FusedOperations : public Operations {
 public:
  FusedOperations(const EncoderConfig& config, const kernels::Kernels& kernels)
      : Operations(config, /*dropout=*/false), kernels_(kernels) {}

  Tensor embed(const Embeddings& tables, const Batch& batch) const override;
  Tensor mean(const Tensor& x, const Batch& batch) const override;
  Tensor attend(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                const AttentionContext& context) const final;
  Tensor activate(const Tensor& x, const Linear& linear) const final;
  Tensor addAndNormalize(const Tensor& x, const Linear& linear, const Tensor& residual,
                         const LayerNorm& norm) const final;

 protected:
  using Linears = std::initializer_list<const Linear*>;

  // The output of each of `linears`, which all take x and are of one shape: a layer's query, key and value,
  // or any one.
  virtual std::vector<Tensor> multiply(const Tensor& x, Linears linears, const Epilogue& epilogue) const = 0;

  const kernels::Kernels& kernels_;
};

// In fp32, on a packed copy of the weights as they are now.
std::unique_ptr<Operations> packOperations(const Network& network, const kernels::Kernels& kernels);

}  // namespace bertmcn
