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

TrigramIndex::TrigramIndex(const Trigrams& grams)
    : starts_(kBuckets + 1), rows_(grams.ids.numel()), squaredWeights_(kBuckets) {
  grams.check();
  for (const int32_t id : elements<int32_t>(grams.ids)) ++starts_[id + 1];
  for (int32_t id = 0; id < kBuckets; ++id) {
    const float weight = 1 + std::log((1.0f + grams.size()) / (1.0f + starts_[id + 1]));
    squaredWeights_[id] = weight * weight;
    starts_[id + 1] += starts_[id];
  }
  std::vector<int32_t> next = starts_;
  for (int32_t row = 0; row < grams.size(); ++row) {
    float squares = 0;
    for (const int32_t id : grams[row]) {
      rows_[next[id]++] = row;
      squares += squaredWeights_[id];
    }
    inverseNorms_.push_back(squares > 0 ? 1 / std::sqrt(squares) : 0);
  }
}

std::vector<float> TrigramIndex::compare(std::span<const int32_t> phrase,
                                         std::span<const int32_t> part) const {
  if (part.empty() || phrase.empty()) return {};
  std::vector<float> cosines(inverseNorms_.size());
  float squares = 0;
  for (const int32_t id : phrase) squares += squaredWeights_[id];
  for (const int32_t id : part) {
    const float weight = squaredWeights_[id] / std::sqrt(squares);
    for (int32_t i = starts_[id]; i < starts_[id + 1]; ++i) cosines[rows_[i]] += weight;
  }
#pragma omp simd
  for (size_t row = 0; row < cosines.size(); ++row) cosines[row] *= inverseNorms_[row];
  return cosines;
}

}  // namespace bertmcn
