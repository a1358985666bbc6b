#include "infer/int8_operations.h"

#include <cstring>

#include "infer/fused_operations.h"
#include "infer/int8_weights.h"

namespace bertmcn {
namespace {

// A linear layer, laid out as `ByteProduct` wants it for these kernels.
struct PackedBytes {
  PackedBytes(const kernels::Kernels& kernels, const QuantizedLinear& from)
      : means(from.means, from.means + from.inputs),
        scales(from.scales, from.scales + from.inputs),
        steps(from.steps, from.steps + from.outputs),
        bias(from.bias, from.bias + from.outputs) {
    const int64_t depth = paddedDepth(from.inputs), width = kernels.bytePanelWidth;
    const int64_t count = (from.outputs + width - 1) / width;
    panels = filled<int8_t>({count, depth * width}, 0);
    offsets.resize(count * width);
    steps.resize(count * width);
    bias.resize(count * width);
    bytes = panels.data_ptr<int8_t>();
    for (int64_t output = 0; output < from.outputs; ++output) {
      const int8_t* row = from.weights + output * depth;
      int8_t* column = bytes + output / width * depth * width + output % width * 4;
      for (int64_t i = 0; i < depth; i += 4) std::memcpy(column + i * width, row + i, 4);
      int32_t total = 0;
#pragma omp simd reduction(+ : total)
      for (int64_t i = 0; i < depth; ++i) total += row[i];
      offsets[output] = -kernels::kByteZero * total;
    }
  }

  std::vector<float> means, scales, steps, bias;
  std::vector<int32_t> offsets;
  Tensor panels;
  int8_t* bytes;  // the panels'
};

class Int8Operations final : public FusedOperations {
 public:
  Int8Operations(const Network& network, const kernels::Kernels& kernels, const TensorStore& quantized)
      : FusedOperations(network.config.encoder, kernels) {
    for (const auto& [linear, rounded] : quantizedLinears(network, quantized))
      packed_.try_emplace(linear, kernels, rounded);
  }

 private:
  std::vector<Tensor> multiply(const Tensor& x, Linears linears, const Epilogue& epilogue) const override {
    const int64_t rows = x.size(0), inputs = x.size(1), depth = paddedDepth(inputs),
                  width = kernels_.bytePanelWidth;
    const PackedBytes& balance = packed_.at(*linears.begin());
    const Tensor rounded = emptyCpu({rows, depth}, at::kByte);
    uint8_t* bytes = rounded.data_ptr<uint8_t>();
    const float* values = elements<float>(x).data();
    std::vector<float> rowSteps(rows);
    at::parallel_for(0, rows, 16, [&](int64_t begin, int64_t end) {
      const Tensor scratch = filled({depth}, 0.0f);
      float* rotated = scratch.data_ptr<float>();
      for (int64_t row = begin; row < end; ++row) {
        kernels_.rotate({values + row * inputs, balance.means.data(), balance.scales.data(), inputs},
                        rotated);
        rowSteps[row] = kernels_.quantize(rotated, depth, bytes + row * depth);
      }
    });

    c10::SmallVector<const PackedBytes*, 3> matrices;
    for (const Linear* linear : linears) matrices.push_back(&packed_.at(linear));
    const int64_t outputs = (*linears.begin())->weight.size(0);
    return computeTiles(rows, depth, matrices.size(), outputs, width, epilogue, [&](const Tile& tile) {
      const PackedBytes& q = *matrices[tile.matrix];
      const int64_t first = tile.panel * width;
      kernels_.multiplyBytes({bytes + tile.row * depth, &rowSteps[tile.row], q.bytes + first * depth,
                              &q.offsets[first], &q.steps[first], &q.bias[first], tile.rows, depth,
                              tile.out});
    });
  }

  std::map<const Linear*, PackedBytes> packed_;
};

}  // namespace

std::unique_ptr<Operations> int8Operations(const Network& network, const kernels::Kernels& kernels,
                                           const TensorStore& quantized) {
  return std::make_unique<Int8Operations>(network, kernels, quantized);
}

}  // namespace bertmcn
