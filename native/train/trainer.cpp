#include "train/trainer.h"

namespace bertmcn {
namespace {

Outputs outputsFor(const std::vector<Objective>& objectives) {
  Outputs outputs;
  for (const Objective& objective : objectives) outputs = outputs | objective.head.reads();
  return outputs;
}

}  // namespace

Trainer::Trainer(Placement where, const std::vector<ParameterSpec>& parameters) : placement(where) {
  for (const ParameterSpec& spec : parameters) {
    const Tensor tensor = spec.store->get(spec.tensor);
    TORCH_CHECK(tensor.scalar_type() == at::kFloat && tensor.device() == placement.device, spec.name,
                " is not a float32 tensor on the trainer's device");
    TORCH_CHECK(!spec.sparseRows || !spec.decays, spec.name,
                " cannot have both sparse rows and weight decay");
    if (spec.sparseRows)
      sparse_.emplace_back(spec.name, tensor, spec.group);
    else
      dense_.push_back({spec.name, tensor, spec.group, spec.decays});
  }
  // This comes last, because the destructor that undoes it does not run if the constructor throws.
  for (Parameter& parameter : dense_) parameter.value.requires_grad_(true);
}

Trainer::~Trainer() {
  for (Parameter& parameter : dense_) {
    parameter.value.mutable_grad().reset();
    parameter.value.requires_grad_(false);
  }
}

SparseRows* Trainer::sparseRowsOf(const Tensor& table) {
  const auto found =
      std::ranges::find_if(sparse_, [&](const SparseRows& rows) { return rows.trains(table); });
  return found == sparse_.end() ? nullptr : &*found;
}

void Trainer::forward(const Batch& batch, const std::vector<Objective>& objectives, uint64_t seed) {
  TORCH_CHECK(!objectives.empty(), "a training step needs targets for at least one head");
  const at::AutoGradMode withGradients(true);
  const Encoding encoding = encode(batch, outputsFor(objectives), seed);
  Tensor total;
  for (const auto& [head, loss, weight] : objectives) {
    const Tensor term = loss.mean(head(encoding)) * weight;
    total = total.defined() ? total + term : term;
  }
  loss_ = total;
}

void Trainer::backward() {
  TORCH_CHECK(loss_.defined(), "backward needs a forward pass");
  const Tensor loss = std::exchange(loss_, loss_.detach());
  if (loss.requires_grad()) loss.backward();
}

void Trainer::update(const Rates& rates) {
  TORCH_CHECK(loss_.defined(), "update needs a backward pass");
  std::vector<Parameter*> parameters;
  for (Parameter& parameter : dense_) parameters.push_back(&parameter);
  for (SparseRows& rows : sparse_) parameters.push_back(&rows.parameter);
  adamW(parameters, rates, ++steps_);
  for (SparseRows& rows : sparse_) rows.writeBack();
  weightsChanged();
  losses_.push_back(std::exchange(loss_, Tensor()));
}

Tensor Trainer::takeLosses() {
  return losses_.empty() ? at::empty({0}) : at::stack(std::exchange(losses_, {}));
}

std::vector<Scores> Trainer::score(const Batch& batch, const std::vector<Objective>& objectives) {
  const Encoding encoding = encode(batch, outputsFor(objectives), std::nullopt);
  std::vector<Scores> scores;
  for (const Objective& objective : objectives)
    scores.push_back(objective.loss.byRow(objective.head(encoding)));
  return scores;
}

Tensor Trainer::gradient(const std::string& name) const {
  for (const SparseRows& rows : sparse_) {
    if (rows.parameter.name == name) return rows.gradient();
  }
  const auto found = std::ranges::find(dense_, name, &Parameter::name);
  return found == dense_.end() ? Tensor() : found->value.grad();
}

void Trainer::loadWeights(const TensorStore& store) {
  weightsChanged();
  for (SparseRows& rows : sparse_) rows.loadWeights(store);
  for (Parameter& parameter : dense_)
    parameter.value.copy_(store.get(parameter.name, parameter.value.sizes()));
}

void Trainer::exportMoments(TensorStore& store) const {
  for (const SparseRows& rows : sparse_) rows.exportMoments(store);
  for (const Parameter& parameter : dense_) {
    store.set("mean." + parameter.name, parameter.mean);
    store.set("square." + parameter.name, parameter.square);
  }
}

void Trainer::importMoments(const TensorStore& store, int64_t steps) {
  for (SparseRows& rows : sparse_) rows.importMoments(store);
  for (Parameter& parameter : dense_) {
    parameter.mean.copy_(store.get("mean." + parameter.name, parameter.value.sizes()));
    parameter.square.copy_(store.get("square." + parameter.name, parameter.value.sizes()));
  }
  steps_ = steps;
}

}  // namespace bertmcn
