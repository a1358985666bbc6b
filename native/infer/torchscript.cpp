#include "infer/torchscript.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/python/update_graph_executor_opt.h>
#include <torch/csrc/jit/serialization/import.h>

namespace bertmcn {
namespace {

// The interpreter's messages are a traceback, with the cause on the last line.
std::string lastLine(std::string message) {
  message.erase(message.find_last_not_of(" \n") + 1);
  return message.substr(message.find_last_of('\n') + 1);
}

// Lets a lack of memory through, which is no fault of the file's.
std::string causeOf(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) || dynamic_cast<const c10::OutOfMemoryError*>(&error))
    throw;
  const auto* own = dynamic_cast<const c10::Error*>(&error);
  return lastLine(own ? own->what_without_backtrace() : error.what());
}

struct DeviceConstant {
  torch::jit::Node* node;
  at::Device device;
};

// Finds the constants in `block`, and in the blocks within it, that are devices.
void findDeviceConstants(torch::jit::Block* block, std::vector<DeviceConstant>& found) {
  for (torch::jit::Node* node : block->nodes()) {
    for (torch::jit::Block* inner : node->blocks()) findDeviceConstants(inner, found);
    if (node->kind() != c10::prim::Constant || node->output()->type()->kind() != c10::TypeKind::DeviceObjType)
      continue;
    found.push_back({node, at::Device(node->s(c10::attr::value))});
  }
}

// Tracing writes the device into the code wherever the model creates a tensor, and loading moves only the
// weights. This puts `target` in its place. It must come before the first call, which copies the graphs.
void rewriteDeviceConstants(torch::jit::Module& module, at::Device target) {
  std::vector<DeviceConstant> constants;
  for (torch::jit::Function* function : module._ivalue()->compilation_unit()->get_functions()) {
    if (!function->isGraphFunction()) continue;
    function->ensure_defined();
    findDeviceConstants(torch::jit::toGraphFunction(*function).graph()->block(), constants);
  }
  // A model that was traced on a GPU names the CPU only for what must stay there, such as an RNN's lengths.
  const bool tracedOnCpu = std::ranges::all_of(constants, &at::Device::is_cpu, &DeviceConstant::device);
  for (const auto& [node, device] : constants) {
    if (tracedOnCpu || !device.is_cpu()) node->s_(c10::attr::value, target.str());
  }
}

}  // namespace

TorchScriptModel::TorchScriptModel(const std::string& path, Placement where) : placement(where), path_(path) {
  try {
    module_ = std::make_shared<torch::jit::Module>(torch::jit::load(path, placement.device));
    rewriteDeviceConstants(*module_, placement.device);
  } catch (const std::exception& error) {
    refuse("it is cut off, or was not saved by torch.jit.save (" + causeOf(error) +
           "). A state dict such as pytorch_model.bin holds only weights");
  }
  module_->eval();
  const auto forward = module_->find_method("forward");
  if (!forward) refuse("it has no forward method");

  // Inputs are told by name. Those whose names say nothing take what is left, in the usual order.
  const auto arguments = std::span(forward->function().getSchema().arguments()).subspan(1);
  const auto named = [](const std::string& name) -> std::optional<Input> {
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    if (has("mask") && !has("head") && !has("encoder")) return Input::kMask;
    if (has("type") || has("seg")) return Input::kTypes;
    return name == "input_ids" ? std::optional(Input::kIds) : std::nullopt;
  };
  std::vector<Input> left = {Input::kIds, Input::kMask, Input::kTypes};
  for (const auto& argument : arguments) {
    if (const auto input = named(argument.name())) {
      inputs_.emplace_back(argument.name(), *input);
      std::erase(left, *input);
    }
  }
  for (const auto& argument : arguments) {
    if (named(argument.name()) || argument.default_value()) continue;
    if (left.empty()) refuse("its input '" + argument.name() + "' is not token ids, a mask or token types");
    inputs_.emplace_back(argument.name(), left.front());
    left.erase(left.begin());
  }
  if (std::ranges::any_of(left, [](Input input) { return input != Input::kTypes; })) {
    refuse("it must take token ids and an attention mask, and may take token types");
  }
}

Tensor TorchScriptModel::classify(const Batch& batch, int64_t padId) {
  const Tensor real = batch.mask();
  const Tensor ids = batch.pad(batch.ids.to(placement.device)).masked_fill(~real, padId);
  torch::jit::Kwargs arguments;
  for (const auto& [name, input] : inputs_) {
    arguments[name] = input == Input::kIds    ? ids
                      : input == Input::kMask ? real.to(at::kLong)
                                              : at::zeros_like(ids);
  }

  // The optimizer would profile and recompile for every new shape.
  const torch::jit::GraphOptimizerEnabledGuard unoptimized(false);
  c10::IValue output;
  try {
    output = module_->forward({}, arguments);
  } catch (const std::exception& error) {
    refuse("it failed on a batch of shape " + c10::str(ids.sizes()) + " (" + causeOf(error) + ")");
  }
  const Tensor found = findScores(output);
  if (!found.defined() || !found.is_floating_point() || found.layout() != at::kStrided)
    refuse("its scores are not a dense tensor of floating-point numbers");
  const Tensor scores = found.to(at::kFloat);
  if (scores.dim() != 2 || scores.size(0) != batch.size()) {
    refuse(
        c10::str("it returns shape ", scores.sizes(), " for ", batch.size(), " phrases, not a row a phrase"));
  }
  if (scores.size(1) == 1) refuse("it returns one score a phrase, which a softmax would always turn into 1");
  // A model that ends in a softmax must not get a second one. Only the first batch decides, as a later
  // phrase's logits may add up to 1 by chance.
  if (!endsInSoftmax_)
    endsInSoftmax_ = ((scores >= 0).all(1) & ((scores.sum(1) - 1).abs() < 1e-3)).all().item<bool>();
  const Tensor probabilities = *endsInSoftmax_ ? scores : scores.softmax(1);
  // A phrase with a score that is no number gets zeros, so that the others keep their answers.
  return probabilities.masked_fill(~probabilities.isfinite().all(1, /*keepdim=*/true), 0);
}

Tensor TorchScriptModel::findScores(const c10::IValue& output) const {
  if (output.isTensor()) return output.toTensor();
  std::vector<c10::IValue> parts;
  if (output.isTuple()) parts = output.toTupleRef().elements().vec();
  if (output.isList()) parts = output.toListRef().vec();
  if (output.isGenericDict()) {
    for (const auto& entry : output.toGenericDict()) {
      if (entry.key().isString() && entry.key().toStringRef() == "logits") return findScores(entry.value());
      parts.push_back(entry.value());
    }
  }
  for (const c10::IValue& part : parts) {
    if (part.isTensor() && part.toTensor().dim() == 2) return part.toTensor();
  }
  refuse("it returns no matrix of scores, alone or in a tuple or dict");
}

void TorchScriptModel::refuse(const std::string& cause) const {
  throw Failure("BAD_CHECKPOINT", path_ + " cannot be used as a TorchScript classifier: " + cause +
                                      ". See docs/torchscript.md for how to export one.");
}

}  // namespace bertmcn
