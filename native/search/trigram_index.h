// How alike a phrase and each row are in spelling: the cosine of their sets of character trigrams, with rare
// trigrams counting more. It catches the misspellings and drug names that the encoder has never met.
#pragma once

#include "runtime/tensor_store.h"

namespace bertmcn {

// Sets of hashed trigrams end to end, both int32: set i is ids[offsets[i], offsets[i + 1]).
struct Trigrams {
  Tensor ids, offsets;

  int64_t size() const { return offsets.numel() - 1; }
  void check() const;
  std::span<const int32_t> operator[](int64_t set) const;
};

// The sets that an index's tensors hold.
Trigrams trigramsOfRows(const TensorStore& tensors);

// The square of the weight of a trigram that `frequency` of the `rows` have.
inline float squaredWeight(int32_t frequency, int64_t rows) {
  const float weight = 1 + std::log((1.0f + rows) / (1.0f + frequency));
  return weight * weight;
}

struct TrigramIndex {
  // lib/tokenizer/keys.ts hashes into this range.
  static constexpr int32_t kBuckets = 1 << 18;

  explicit TrigramIndex(const Trigrams& rows);

  // For each row, the share of its cosine to `phrase` that comes from `part`, a subset of the phrase's
  // trigrams. The result is empty if `part` is, which stands for all zeros.
  std::vector<float> compare(std::span<const int32_t> phrase, std::span<const int32_t> part) const;

  // Calls `visit` for each trigram of `part`, with its range in `rows` and its term in the cosine.
  template <typename Visit>
  void forEachRange(std::span<const int32_t> phrase, std::span<const int32_t> part,
                    const Visit& visit) const {
    float squares = 0;
    for (const int32_t id : phrase) squares += squaredWeights[id];
    for (const int32_t id : part) visit(starts[id], starts[id + 1], squaredWeights[id] / std::sqrt(squares));
  }

  std::vector<int32_t> starts;  // by trigram, into `rows`
  std::vector<int32_t> rows;
  std::vector<float> squaredWeights;  // by trigram
  std::vector<float> inverseNorms;    // by row
};

}  // namespace bertmcn
