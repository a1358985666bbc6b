#include "infer/precision.h"

#include "infer/fused_operations.h"
#include "infer/int8_operations.h"

namespace bertmcn {
namespace {

// The products and attention run in fp16. The residual sums and the norms stay in fp32.
class HalfOperations final : public Operations {
 public:
  explicit HalfOperations(const Network& network) : Operations(network.config.encoder, /*dropout=*/false) {
    for (const LayerWeights& layer : network.layers) {
      for (const Linear* linear : layer.linears())
        halves_[linear] = {linear->weight.to(at::kHalf), linear->bias.to(at::kHalf)};
    }
  }

  Tensor attend(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                const AttentionContext& context) const override {
    const Tensor half = x.to(at::kHalf);
    return Operations::attend(queries.is_same(x) ? half : queries, half, layer, context);
  }

 private:
  Tensor apply(const Tensor& x, const Linear& linear) const override {
    const auto& [weight, bias] = halves_.at(&linear);
    return at::linear(x.to(at::kHalf), weight, bias);
  }

  std::map<const Linear*, std::pair<Tensor, Tensor>> halves_;
};

}  // namespace

std::unique_ptr<Operations> prepareOperations(const Network& network, Precision precision,
                                              const TensorStore* quantized) {
  if (precision == Precision::kFp16) return std::make_unique<HalfOperations>(network);
  const kernels::Kernels* kernels = kernelsFor(network.config.encoder, network.placement);
  if (precision == Precision::kFp32) return kernels ? packOperations(network, *kernels) : nullptr;
  TORCH_CHECK(kernels && quantized, "int8 needs the vector kernels and rounded weights");
  return int8Operations(network, *kernels, *quantized);
}

}  // namespace bertmcn
