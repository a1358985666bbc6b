#include "train/trainer.h"

namespace bertmcn {

Trainer::Trainer(std::shared_ptr<Tensors> tensors)
    : placement(tensors->placement), tensors_(std::move(tensors)) {}

Trainer::~Trainer() {
  for (auto& [name, parameter] : parameters_) {
    parameter.value.mutable_grad().reset();
    parameter.value.requires_grad_(false);
  }
}

void Trainer::train(const std::string& name, bool inHead, bool decays) {
  const Tensor tensor = tensors_->get(name);
  parameters_.emplace(name, Parameter{tensor, inHead, decays});
  tensor.requires_grad_(true);
}

void Trainer::trainRowsOf(const std::string& name) {
  wordTable_ = name;
  words_.emplace(tensors_->get(name));
}

void Trainer::forward(const Batch& batch, const Targets& targets, uint64_t seed) {
  const at::AutoGradMode withGradients(true);
  loss_ = loss(batch, targets, seed);
}

void Trainer::backward() {
  TORCH_CHECK(loss_.defined(), "backward needs a forward pass");
  const Tensor loss = std::exchange(loss_, loss_.detach());
  if (loss.requires_grad()) loss.backward();
}

void Trainer::update(const Rates& rates) {
  TORCH_CHECK(loss_.defined(), "update needs a backward pass");
  std::vector<Parameter*> parameters;
  for (auto& [name, parameter] : parameters_) parameters.push_back(&parameter);
  if (words_) parameters.push_back(&words_->parameter);
  adamW(parameters, rates, ++steps_);
  weightsChanged();
  if (words_) words_->push();
  losses_.push_back(std::exchange(loss_, Tensor()));
}

Tensor Trainer::takeLosses() {
  return losses_.empty() ? at::empty({0}) : at::stack(std::exchange(losses_, {}));
}

Tensor Trainer::gradient(const std::string& name) const {
  return words_ && name == wordTable_ ? words_->gradient() : tensors_->get(name).grad();
}

void Trainer::remember() {
  remembered_.clear();
  for (const auto& [name, tensor] : tensors_->all()) {
    if (parameters_.contains(name) || name == wordTable_) remembered_.emplace_back(tensor, tensor.clone());
  }
}

void Trainer::recall() {
  for (const auto& [tensor, copy] : remembered_) tensor.copy_(copy);
  weightsChanged();
  if (words_) words_->pull();
}

void Trainer::exportMoments(Tensors& store) const {
  if (words_) words_->exportMoments(store, wordTable_);
  for (const auto& [name, parameter] : parameters_) {
    store.set("mean." + name, parameter.mean);
    store.set("square." + name, parameter.square);
  }
}

void Trainer::importMoments(const Tensors& store, int64_t steps) {
  if (words_) words_->importMoments(store, wordTable_);
  for (auto& [name, parameter] : parameters_) {
    parameter.mean.copy_(store.get("mean." + name, parameter.value.sizes()));
    parameter.square.copy_(store.get("square." + name, parameter.value.sizes()));
  }
  steps_ = steps;
}

}  // namespace bertmcn
