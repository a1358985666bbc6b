// How alike a phrase and each row are in spelling: the cosine of their sets of character trigrams, with rare
// trigrams counting more. It catches the misspellings and drug names that the encoder has never met.
#pragma once

#include "runtime/torch.h"

namespace bertmcn {

// Sets of hashed trigrams end to end, both int32: set i is ids[offsets[i], offsets[i + 1]).
struct Trigrams {
  Tensor ids, offsets;

  int64_t size() const { return offsets.numel() - 1; }
  void check() const;
  std::span<const int32_t> operator[](int64_t set) const;
};

class TrigramIndex {
 public:
  // lib/tokenizer/keys.ts hashes into this range.
  static constexpr int32_t kBuckets = 1 << 18;

  explicit TrigramIndex(const Trigrams& rows);

  // For each row, the share of its cosine to `phrase` that comes from `part`, a subset of the phrase's
  // trigrams. The result is empty if `part` is, which stands for all zeros.
  std::vector<float> compare(std::span<const int32_t> phrase, std::span<const int32_t> part) const;

 private:
  std::vector<int32_t> starts_;  // by trigram, into rows_
  std::vector<int32_t> rows_;
  std::vector<float> squaredWeights_;  // by trigram
  std::vector<float> inverseNorms_;    // by row
};

}  // namespace bertmcn
