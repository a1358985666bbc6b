#include "train/fast_operations.h"

#include <torch/csrc/autograd/custom_function.h>

#include <random>

#include "kernels/matrices.h"
#include "kernels/packed_attention.h"

namespace bertmcn {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct LinearFunction : torch::autograd::Function<LinearFunction> {
  static Tensor forward(AutogradContext* context, const Tensor& x, const Tensor& weight, const Tensor& bias) {
    context->save_for_backward({x, weight});
    return multiplyUnpacked(*kernels::best(), x, weight.t(), bias);
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const kernels::Kernels& kernels = *kernels::best();
    const variable_list saved = context->get_saved_variables();
    const Tensor &x = saved[0], &weight = saved[1], dOut = gradients[0].contiguous();
    return {context->needs_input_grad(0) ? multiplyUnpacked(kernels, dOut, weight, {}) : Tensor(),
            multiplyUnpacked(kernels, transposed(kernels, dOut), x, {}), dOut.sum(0)};
  }
};

struct AttentionFunction : torch::autograd::Function<AttentionFunction> {
  // The first three are `attention`'s own, which autograd must see as arguments.
  static Tensor forward(AutogradContext* context, const Tensor& q, const Tensor& k, const Tensor& v,
                        const PackedAttention& attention) {
    context->save_for_backward({q, k, v, attention.lengths, attention.starts, attention.dropout});
    context->saved_data["longest"] = attention.longest;
    context->saved_data["heads"] = attention.heads;
    return attention.forward(*kernels::best());
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const int64_t longest = context->saved_data["longest"].toInt(),
                  heads = context->saved_data["heads"].toInt();
    const PackedAttention attention{saved[0], saved[1], saved[2], saved[3], saved[4],
                                    longest,  heads,    {},       saved[5]};
    variable_list result = attention.backward(*kernels::best(), gradients[0].contiguous());
    result.emplace_back();
    return result;
  }
};

class FastOperations final : public Operations {
 public:
  FastOperations(const EncoderConfig& config, std::optional<uint64_t> seed)
      : Operations(config, seed.has_value()), seeds_(seed.value_or(0)) {}

  Tensor attend(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                const AttentionContext& context) const override {
    // The kernel gives no gradient for MPNet's bias.
    if (context.relativeBias.defined()) return Operations::attend(queries, x, layer, context);
    const Batch& batch = context.batch;
    const Tensor factors =
        draw({batch.size(), config_.heads, batch.longest, batch.longest}, config_.attentionDropout);
    const PackedAttention attention{apply(queries, layer.query),
                                    apply(x, layer.key),
                                    apply(x, layer.value),
                                    batch.lengths,
                                    batch.starts,
                                    batch.longest,
                                    config_.heads,
                                    {},
                                    factors};
    return AttentionFunction::apply(attention.q, attention.k, attention.v, attention);
  }

  Tensor dropout(const Tensor& x) const override {
    const Tensor factors = draw(x.sizes(), config_.hiddenDropout);
    return factors.defined() ? x * factors : x;
  }

 private:
  Tensor apply(const Tensor& x, const Linear& linear) const override {
    return LinearFunction::apply(x.contiguous(), linear.weight, linear.bias);
  }

  // Undefined where nothing is dropped.
  Tensor draw(at::IntArrayRef shape, double rate) const {
    if (!training_ || rate == 0) return {};
    const Tensor factors = at::empty(shape);
    kernels::best()->drawDropout(factors.data_ptr<float>(), factors.numel(), seeds_(), rate);
    return factors;
  }

  mutable std::mt19937_64 seeds_;
};

}  // namespace

void seedGenerator(at::Device device, uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::lock_guard lock(generator.mutex());
  generator.set_current_seed(seed);
}

std::unique_ptr<Operations> trainingOperations(const Network& network, std::optional<uint64_t> dropoutSeed) {
  const EncoderConfig& config = network.config.encoder;
  if (dropoutSeed) seedGenerator(network.placement.device, *dropoutSeed);
  if (kernelsFor(config, network.placement)) return std::make_unique<FastOperations>(config, dropoutSeed);
  return std::make_unique<Operations>(config, dropoutSeed.has_value());
}

}  // namespace bertmcn
