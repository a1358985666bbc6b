// Runs a traced or scripted TorchScript classifier.
#pragma once

#include "model/batch.h"

namespace torch::jit {
struct Module;
}

namespace bertmcn {

class TorchScriptModel {
 public:
  TorchScriptModel(const std::string& path, Placement placement);

  // The probability of each label, [B, labels]. They are all zero where the model's are not finite.
  Tensor classify(const Batch& batch, int64_t padId);

  const Placement placement;

 private:
  enum class Input { kIds, kMask, kTypes };

  Tensor findScores(const c10::IValue& output) const;
  [[noreturn]] void refuse(const std::string& cause) const;

  const std::string path_;
  std::shared_ptr<torch::jit::Module> module_;
  std::vector<std::pair<std::string, Input>> inputs_;
  std::optional<bool> endsInSoftmax_;
};

}  // namespace bertmcn
