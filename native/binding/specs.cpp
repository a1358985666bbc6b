#include "binding/specs.h"

namespace bertmcn::binding {
namespace {

[[noreturn]] void refuseKind(const Argument& spec) {
  throw Napi::TypeError::New(spec.value().Env(), "unknown kind " + spec["kind"].text());
}

Head::Function toFunction(const Argument& spec) {
  const std::string kind = spec["kind"].text();
  const auto tensors = [&] { return fromHandle<TensorStore>(spec["tensors"].value()); };
  if (kind == "identity") return heads::identity();
  if (kind == "embedding") return heads::embedding();
  if (kind == "linear") return heads::linear(tensors(), spec["features"].tensorIfGiven());
  if (kind == "cosine") return heads::cosine(tensors(), spec["scale"].number());
  if (kind == "contrastive") return heads::contrastive(spec["scale"].number());
  if (kind == "pointer") return heads::pointer(tensors(), spec["counts"].longs());
  if (kind == "masked-lm") return heads::maskedLm(tensors(), fromHandle<Network>(spec["network"].value()));
  refuseKind(spec);
}

}  // namespace

Head toHead(const Argument& spec) {
  return {toFunction(spec), spec["positions"].longsIfGiven()};
}

Loss toLoss(const Argument& spec) {
  const std::string kind = spec["kind"].text();
  const Argument targets = spec["targets"];
  const auto labels = [&] { return Labels{targets["rows"].longs(), targets["columns"].longs()}; };
  const auto weighted = [&] { return WeightedLabels{labels(), targets["weights"].tensor()}; };
  if (kind == "cross-entropy") return losses::crossEntropy(weighted());
  if (kind == "sparse-cross-entropy") return losses::sparseCrossEntropy(labels());
  if (kind == "multi-label") return losses::multiLabel(labels());
  if (kind == "margin-ranking") return losses::marginRanking(weighted());
  if (kind == "sparse-binary") return losses::sparseBinary(weighted());
  if (kind == "binary") return losses::binary(targets.tensor());
  if (kind == "cosine-distance") return losses::cosineDistance(targets.tensor());
  refuseKind(spec);
}

}  // namespace bertmcn::binding
