// A few of BERT's channels are far larger than the rest, and would use up a token's whole range. So before
// rounding, each input is centred, each channel is scaled to share its size with the weights (as SmoothQuant
// does), and blocks of channels are rotated, which variances what is left (as QuaRot does). The weights and
// the bias undo all three, so that in exact arithmetic nothing changes.
#include "infer/int8_operations.h"

#include "infer/fused_operations.h"

namespace bertmcn {
namespace {

using kernels::kByteGroup;

// An input is shifted by `means` and multiplied by `scales` before it is rounded. Linear layers that take the
// same input share one balance.
struct Balance {
  std::vector<float> means, scales;
};
using Balances = std::map<const Linear*, std::shared_ptr<const Balance>>;

// The mean square of each column about `means`. Our own loop, so that it is the same for any thread count.
std::vector<double> variances(const Tensor& matrix, const std::vector<float>& means) {
  std::vector<double> squares(means.size());
  const float* value = elements<float>(matrix).data();
  for (int64_t row = 0; row < matrix.size(0); ++row) {
    for (size_t i = 0; i < means.size(); ++i, ++value)
      squares[i] += (*value - means[i]) * (*value - means[i]);
  }
  for (double& square : squares) square /= matrix.size(0);
  return squares;
}

// Runs the sample in fp32, and measures the balance of each linear layer's input on the way.
class BalanceObserver final : public FusedOperations {
 public:
  using FusedOperations::FusedOperations;
  mutable Balances balances;

 private:
  std::vector<Tensor> multiply(const Tensor& x, Linears linears, const Epilogue& epilogue) const override {
    const auto balance = std::make_shared<const Balance>(measureBalance(x, linears));
    std::vector<Tensor> results;
    for (const Linear* linear : linears) {
      balances[linear] = balance;
      results.push_back(multiplyUnpacked(kernels_, x, linear->weight.t(), linear->bias, epilogue));
    }
    return results;
  }

  static Balance measureBalance(const Tensor& x, Linears linears) {
    const size_t width = x.size(1);
    Balance balance{std::vector<float>(width), {}};
    const std::vector<float> zeros(width);
    const float* value = elements<float>(x).data();
    for (int64_t row = 0; row < x.size(0); ++row) {
      for (float& mean : balance.means) mean += *value++ / x.size(0);
    }
    const std::vector<double> inputs = variances(x, balance.means);
    std::vector<double> weights(width);
    for (const Linear* linear : linears)
      std::ranges::transform(weights, variances(linear->weight, zeros), weights.begin(), std::plus());
    // A channel that is silent in the sample may not be in other text, so none counts as far below the usual.
    const auto floorOf = [](std::vector<double> squares) {
      std::ranges::nth_element(squares, squares.begin() + squares.size() / 2);
      return squares[squares.size() / 2] / 2 + 1e-12;
    };
    const double minInput = floorOf(inputs), minWeight = floorOf(weights) / 100;
    for (size_t i = 0; i < width; ++i)
      balance.scales.push_back(std::pow((weights[i] + minWeight) / (inputs[i] + minInput), 0.25));
    return balance;
  }
};

// Inputs are padded to whole groups.
int64_t paddedDepth(int64_t inputs) {
  return (inputs + kByteGroup - 1) / kByteGroup * kByteGroup;
}

// The smallest step at which every weight fits a byte and no 16-bit sum can overflow, whatever the input.
float weightStep(const std::vector<float>& weights) {
  float largest = 1e-20f, fullest = 0;
  for (size_t group = 0; group < weights.size(); group += kByteGroup) {
    float sizes[2] = {}, sums[2] = {};
    for (int64_t i = 0; i < kByteGroup; ++i) {
      const float weight = weights[group + i];
      largest = std::max(largest, std::abs(weight));
      sizes[i / 2 % 2] += std::abs(weight);
      sums[i / 2 % 2] += weight;
    }
    for (const int half : {0, 1}) fullest = std::max(fullest, (sizes[half] + std::abs(sums[half])) / 2);
  }
  // Rounding adds at most a half to each of the kByteGroup / 2 weights.
  return std::max(largest / INT8_MAX, fullest / (kernels::kMaxInHalf - kByteGroup / 4));
}

struct QuantizedLinear {
  QuantizedLinear(const kernels::Kernels& kernels, const Linear& linear, std::shared_ptr<const Balance> given)
      : balance(std::move(given)) {
    const int64_t outputs = linear.weight.size(0), inputs = linear.weight.size(1),
                  depth = paddedDepth(inputs);
    const int64_t width = kernels.bytePanelWidth, count = (outputs + width - 1) / width;
    panels = at::zeros({count, depth * width}, at::kChar);
    offsets.resize(count * width);
    steps.resize(count * width);
    bias.resize(count * width);
    const std::vector<float> zeros(inputs);
    std::vector<float> inverses;
    for (const float scale : balance->scales)
      inverses.push_back(1 / (scale * kernels::rotationBlock(inputs)));

    at::parallel_for(0, outputs, width, [&](int64_t begin, int64_t end) {
      std::vector<float> rotated(depth);
      for (int64_t output = begin; output < end; ++output) {
        const float* row = linear.weight.const_data_ptr<float>() + output * inputs;
        bias[output] = std::inner_product(row, row + inputs, balance->means.begin(),
                                          double{linear.bias.const_data_ptr<float>()[output]});
        kernels.rotate({row, zeros.data(), inverses.data(), inputs}, rotated.data());
        const float step = steps[output] = weightStep(rotated);
        int8_t* column = panels.data_ptr<int8_t>() + output / width * depth * width + output % width * 4;
        int32_t total = 0;
        for (int64_t i = 0; i < depth; ++i)
          total += column[i / 4 * 4 * width + i % 4] = std::lrint(rotated[i] / step);
        offsets[output] = -kernels::kByteZero * total;
      }
    });
  }

  std::shared_ptr<const Balance> balance;
  Tensor panels;
  std::vector<int32_t> offsets;  // these three by output
  std::vector<float> steps, bias;
};

class Int8Operations final : public FusedOperations {
 public:
  Int8Operations(const EncoderConfig& config, const kernels::Kernels& kernels, const Balances& balances)
      : FusedOperations(config, kernels) {
    for (const auto& [linear, balance] : balances) quantized_.try_emplace(linear, kernels, *linear, balance);
  }

 private:
  std::vector<Tensor> multiply(const Tensor& x, Linears linears, const Epilogue& epilogue) const override {
    const int64_t rows = x.size(0), inputs = x.size(1), depth = paddedDepth(inputs),
                  width = kernels_.bytePanelWidth;
    const Balance& balance = *quantized_.at(*linears.begin()).balance;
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

    std::vector<Tensor> results;
    for (const Linear* linear : linears) {
      const QuantizedLinear& q = quantized_.at(linear);
      const int8_t* panels = q.panels.const_data_ptr<int8_t>();
      results.push_back(
          computeTiles(rows, depth, linear->weight.size(0), width, epilogue, [&](const Tile& tile) {
            const int64_t first = tile.panel * width;
            kernels_.multiplyBytes({bytes + tile.row * depth, &rowSteps[tile.row], panels + first * depth,
                                    &q.offsets[first], &q.steps[first], &q.bias[first], tile.rows, depth,
                                    tile.out});
          }));
    }
    return results;
  }

  std::map<const Linear*, QuantizedLinear> quantized_;
};

}  // namespace

std::unique_ptr<Operations> quantizeOperations(const Network& network, const kernels::Kernels& kernels,
                                               const Batch& sample) {
  const EncoderConfig& config = network.config.encoder;
  const BalanceObserver observer(config, kernels);
  network.transform(network.embed(sample, observer), sample, observer, 0, config.layers);
  return std::make_unique<Int8Operations>(config, kernels, observer.balances);
}

}  // namespace bertmcn
