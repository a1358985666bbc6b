// A few of BERT's channels are far larger than the rest, and would use up a token's whole range. So before
// rounding, each input is centred, each channel is scaled to share its size with the weights (as SmoothQuant
// does), and blocks of channels are rotated, which spreads what is left (as QuaRot does). The weights and
// the bias undo all three, so that in exact arithmetic nothing changes.
#include "infer/int8_weights.h"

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

void quantizeLinear(const kernels::Kernels& kernels, const Linear& linear, const Balance& balance,
                    const QuantizedLinear& to) {
  const int64_t inputs = to.inputs, depth = paddedDepth(inputs);
  std::ranges::copy(balance.means, to.means);
  std::ranges::copy(balance.scales, to.scales);
  const std::vector<float> zeros(inputs);
  std::vector<float> inverses;
  for (const float scale : balance.scales) inverses.push_back(1 / (scale * kernels::rotationBlock(inputs)));

  at::parallel_for(0, to.outputs, 16, [&](int64_t begin, int64_t end) {
    std::vector<float> rotated(depth);
    for (int64_t output = begin; output < end; ++output) {
      const float* row = linear.weight.const_data_ptr<float>() + output * inputs;
      to.bias[output] = std::inner_product(row, row + inputs, balance.means.begin(),
                                           double{linear.bias.const_data_ptr<float>()[output]});
      kernels.rotate({row, zeros.data(), inverses.data(), inputs}, rotated.data());
      const float step = to.steps[output] = weightStep(rotated);
      std::ranges::transform(rotated, to.weights + output * depth,
                             [step](float weight) { return std::lrint(weight / step); });
    }
  });
}

struct Sizes {
  int64_t weights = 0, factors = 0;

  void add(const Linear& linear) {
    weights += linear.weight.size(0) * paddedDepth(linear.weight.size(1));
    factors += 2 * (linear.weight.size(0) + linear.weight.size(1));
  }
};

Sizes sizesOf(const Network& network) {
  Sizes sizes;
  for (const LayerWeights& layer : network.layers) {
    for (const Linear* linear : layer.linears()) sizes.add(*linear);
  }
  return sizes;
}

}  // namespace

std::map<const Linear*, QuantizedLinear> quantizedLinears(const Network& network,
                                                          const TensorStore& quantized) {
  const Sizes all = sizesOf(network);
  int8_t* weights = elements<int8_t>(quantized.get("weights", {all.weights})).data();
  float* factors = elements<float>(quantized.get("factors", {all.factors})).data();
  std::map<const Linear*, QuantizedLinear> linears;
  Sizes before;
  for (const LayerWeights& layer : network.layers) {
    for (const Linear* linear : layer.linears()) {
      const int64_t outputs = linear->weight.size(0), inputs = linear->weight.size(1);
      float *means = factors + before.factors, *steps = means + 2 * inputs;
      linears[linear] = {inputs,         outputs, weights + before.weights, means,
                         means + inputs, steps,   steps + outputs};
      before.add(*linear);
    }
  }
  return linears;
}

std::vector<std::string> quantizeWeights(const Network& network, const Batch& sample,
                                         TensorStore& quantized) {
  const EncoderConfig& config = network.config.encoder;
  const kernels::Kernels* kernels = kernelsFor(config, network.placement);
  TORCH_CHECK(kernels, "int8 needs the vector kernels");
  network.tensors->requireUnchanged();
  const BalanceObserver observer(config, *kernels);
  network.transform(network.embed(sample, observer), sample, observer, 0, config.layers);
  const Sizes sizes = sizesOf(network);
  quantized.set("factors", emptyCpu({sizes.factors}));
  quantized.set("weights", emptyCpu({sizes.weights}, at::kChar));
  for (const auto& [linear, to] : quantizedLinears(network, quantized))
    quantizeLinear(*kernels, *linear, *observer.balances.at(linear), to);
  network.tensors->evict();
  return {"factors", "weights"};
}

}  // namespace bertmcn
