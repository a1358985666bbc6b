#include "search/concept_rows.h"

namespace bertmcn {
namespace {

constexpr int64_t kRowsInBlock = 2048;  // rows that are widened from fp16 at a time

template <typename T>
std::vector<T> toVector(const Tensor& tensor) {
  const auto values = elements<T>(tensor);
  return {values.begin(), values.end()};
}

// Each row's concept, or `concepts` for none.
std::span<const int32_t> ownersOf(const TensorStore& tensors, int64_t concepts) {
  const Tensor rows = tensors.get("rows");
  if (rows.dim() != 2 || rows.numel() == 0) throw Failure("BAD_MODEL", "The head's rows are not a matrix.");
  const auto owners = elements<int32_t>(tensors.get("row_concepts", {rows.size(0)}));
  if (!std::ranges::is_sorted(owners) || owners.front() < 0 || owners.back() > concepts ||
      concepts >= INT32_MAX) {
    throw Failure("BAD_MODEL", "The head's rows do not belong to these concepts.");
  }
  return owners;
}

}  // namespace

ConceptRows::ConceptRows(const TensorStore& tensors, int64_t conceptCount, bool isCosine)
    : cosine(isCosine), concepts(conceptCount) {
  const auto owners = ownersOf(tensors, concepts);
  const Tensor rows = tensors.get("rows");
  TORCH_CHECK(rows.scalar_type() == (cosine ? at::kHalf : at::kFloat), "the head's rows are of another type");
  width = rows.size(1);
  starts.resize(concepts + 2);
  for (const int32_t owner : owners) ++starts[owner + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  for (int32_t id = 0; id < concepts; ++id) {
    if (starts[id] < starts[id + 1]) indexed.push_back(id);
  }
  counts = toVector<int32_t>(tensors.get("row_counts", {rows.size(0)}));
  if (!cosine) {
    const auto twice = std::ranges::adjacent_find(owners);
    if (twice != owners.end() && *twice < concepts)
      throw Failure("BAD_MODEL", "The classifier has two rows for one concept.");
    return;
  }
  norms = toVector<float>(tensors.get("concept_norms", {concepts}));
  if (tensors.has("concept_priors")) priors = toVector<float>(tensors.get("concept_priors", {concepts}));
  logExamples.resize(concepts + 1);
  for (int64_t row = 0; row < size(); ++row) logExamples[owners[row]] += std::max(counts[row], 0);
  for (float& examples : logExamples) examples = std::log1p(examples);
}

std::vector<int32_t> ConceptRows::conceptsIn(const Tensor& allowed) const {
  const auto mask = elements<uint8_t>(allowed);
  std::vector<int32_t> ids;
  std::ranges::copy_if(indexed, std::back_inserter(ids), [&](int32_t id) { return mask[id] != 0; });
  return ids;
}

Tensor measureNorms(const TensorStore& tensors, int64_t concepts) {
  const Tensor rows = tensors.get("rows");
  const auto owners = ownersOf(tensors, concepts);
  const auto counts = elements<int32_t>(tensors.get("row_counts", {rows.size(0)}));
  std::vector<float> norms(concepts + 1), total(rows.size(1));
  for (int64_t first = 0; first < rows.size(0); first += kRowsInBlock) {
    const Tensor block = rows.slice(0, first, first + kRowsInBlock).to(at::kFloat);
    const float* values = block.data_ptr<float>();
    for (size_t row = first; row < static_cast<size_t>(first + block.size(0));
         ++row, values += total.size()) {
      if (counts[row] >= 0) std::transform(total.begin(), total.end(), values, total.begin(), std::plus());
      if (row + 1 < owners.size() && owners[row + 1] == owners[row]) continue;
      norms[owners[row]] = std::sqrt(std::transform_reduce(total.begin(), total.end(), total.begin(), 0.0f));
      std::ranges::fill(total, 0.0f);
    }
  }
  return at::tensor(norms).narrow(0, 0, concepts);
}

}  // namespace bertmcn
