#include "search/trigram_index.h"

namespace bertmcn {

void Trigrams::check() const {
  const auto bounds = elements<int32_t>(offsets);
  const auto inRange = [](int32_t id) { return id >= 0 && id < TrigramIndex::kBuckets; };
  if (bounds.empty() || bounds.front() != 0 || bounds.back() != ids.numel() ||
      !std::ranges::is_sorted(bounds) || !std::ranges::all_of(elements<int32_t>(ids), inRange)) {
    throw Failure("BAD_MODEL", "The trigrams are out of range.");
  }
}

std::span<const int32_t> Trigrams::operator[](int64_t set) const {
  const int32_t* bounds = offsets.const_data_ptr<int32_t>() + set;
  return {ids.const_data_ptr<int32_t>() + bounds[0], static_cast<size_t>(bounds[1] - bounds[0])};
}

Trigrams trigramsOfRows(const TensorStore& tensors) {
  return {tensors.get("grams"), tensors.get("gram_offsets", {tensors.get("rows").size(0) + 1})};
}

TrigramIndex::TrigramIndex(const Trigrams& grams)
    : starts(kBuckets + 1),
      rows(grams.ids.numel()),
      squaredWeights(kBuckets, squaredWeight(0, grams.size())) {
  grams.check();
  for (const int32_t id : elements<int32_t>(grams.ids)) ++starts[id + 1];
  for (int32_t id = 0; id < kBuckets; ++id) {
    if (starts[id + 1] > 0) squaredWeights[id] = squaredWeight(starts[id + 1], grams.size());
    starts[id + 1] += starts[id];
  }
  std::vector<int32_t> next = starts;
  for (int32_t row = 0; row < grams.size(); ++row) {
    float squares = 0;
    for (const int32_t id : grams[row]) {
      rows[next[id]++] = row;
      squares += squaredWeights[id];
    }
    inverseNorms.push_back(squares > 0 ? 1 / std::sqrt(squares) : 0);
  }
}

std::vector<float> TrigramIndex::compare(std::span<const int32_t> phrase,
                                         std::span<const int32_t> part) const {
  if (part.empty() || phrase.empty()) return {};
  std::vector<float> cosines(inverseNorms.size());
  forEachRange(phrase, part, [&](int32_t start, int32_t end, float weight) {
    for (int32_t i = start; i < end; ++i) cosines[rows[i]] += weight;
  });
#pragma omp simd
  for (size_t row = 0; row < cosines.size(); ++row) cosines[row] *= inverseNorms[row];
  return cosines;
}

}  // namespace bertmcn
