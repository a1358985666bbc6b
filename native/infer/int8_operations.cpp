#include "infer/int8_operations.h"

#include "infer/fused_operations.h"
#include "infer/lockstep_pass.h"

namespace bertmcn {
namespace {

// With more tokens, the steps that every thread repeats cost more than the lockstep pass saves.
constexpr int64_t kMaxLockstepTokens = 24;

class Int8Operations final : public FusedOperations {
 public:
  Int8Operations(const Network& network, const kernels::Kernels& kernels, const TensorStore& quantized)
      : FusedOperations(network.config.encoder, kernels) {
    for (const auto& [linear, rounded] : quantizedLinears(network, quantized))
      packed_.try_emplace(linear, kernels, rounded);
  }

  Tensor transform(const Tensor& x, std::span<const LayerWeights> layers,
                   const AttentionContext& context) const override {
    return x.size(0) <= kMaxLockstepTokens ? lockstepPass(kernels_, config_, packed_, x, layers, context)
                                           : Operations::transform(x, layers, context);
  }

 private:
  std::vector<Tensor> multiply(const Tensor& x, Linears linears, const Epilogue& epilogue) const override {
    c10::SmallVector<const PackedBytes*, 3> matrices;
    for (const Linear* linear : linears) matrices.push_back(&packed_.at(linear));
    const PackedBytes& first = *matrices[0];
    const int64_t rows = x.size(0), depth = first.depth;
    const Tensor rounded = emptyCpu({rows, depth}, at::kByte);
    uint8_t* bytes = rounded.data_ptr<uint8_t>();
    const float* values = elements<float>(x).data();
    std::vector<float> rowSteps(rows);
    at::parallel_for(0, rows, 16, [&](int64_t begin, int64_t end) {
      const Tensor scratch = filled({depth}, 0.0f);
      float* rotated = scratch.data_ptr<float>();
      for (int64_t row = begin; row < end; ++row)
        rowSteps[row] = first.round(values + row * first.inputs, rotated, bytes + row * depth);
    });
    return computeTiles(rows, depth, matrices.size(), first.outputs, kernels_.bytePanelWidth, epilogue,
                        [&](const Tile& tile) {
                          matrices[tile.matrix]->multiply(bytes + tile.row * depth, &rowSteps[tile.row],
                                                          tile.rows, tile.panel, tile.out);
                        });
  }

  PackedLinears packed_;
};

}  // namespace

std::unique_ptr<Operations> int8Operations(const Network& network, const kernels::Kernels& kernels,
                                           const TensorStore& quantized) {
  return std::make_unique<Int8Operations>(network, kernels, quantized);
}

}  // namespace bertmcn
