#include "train/optimizer.h"

namespace bertmcn {
namespace {

// What to divide the gradients by so that their joint norm is at most `limit`. It stays on the device.
Tensor clipDivisor(const std::vector<Parameter*>& parameters, double limit) {
  std::vector<Tensor> gradients;
  for (const Parameter* parameter : parameters) gradients.push_back(parameter->value.grad().reshape(-1));
  Tensor norm;
  if (gradients[0].is_cuda()) {
    norm = at::stack(at::_foreach_norm(gradients)).norm();
  } else {
    for (Tensor& gradient : gradients) gradient = gradient.dot(gradient);  // much faster than norm() here
    norm = at::stack(gradients).sum().sqrt();
  }
  return ((norm + 1e-6) / limit).clamp_min(1);
}

}  // namespace

void adamW(const std::vector<Parameter*>& all, const Rates& rates, int64_t step) {
  std::vector<Parameter*> parameters = all;
  std::erase_if(parameters, [](const Parameter* parameter) { return !parameter->value.grad().defined(); });
  if (parameters.empty()) return;
  const Tensor divisor = clipDivisor(parameters, rates.maxGradientNorm);
  const Tensor steps = at::full({}, step, divisor.options());

  for (const RateGroup group : {RateGroup::kEncoder, RateGroup::kHead}) {
    for (const bool decays : {false, true}) {
      std::vector<Tensor> values, gradients, means, squares;
      for (const Parameter* parameter : parameters) {
        if (parameter->group != group || parameter->decays != decays) continue;
        values.push_back(parameter->value);
        gradients.push_back(parameter->value.grad().contiguous());
        means.push_back(parameter->mean);
        squares.push_back(parameter->square);
      }
      if (values.empty()) continue;
      at::_fused_adamw_(values, gradients, means, squares, {}, std::vector<Tensor>(values.size(), steps),
                        group == RateGroup::kHead ? rates.head : rates.encoder, 0.9, 0.999,
                        decays ? rates.weightDecay : 0.0, 1e-8,
                        /*amsgrad=*/false, /*maximize=*/false, /*grad_scale=*/divisor);
    }
  }
  for (Parameter* parameter : parameters) parameter->value.mutable_grad().reset();
}

}  // namespace bertmcn
