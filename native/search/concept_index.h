// The first step of ranking: finds a phrase's candidate concepts and measures their features. This index is
// exact, so every concept in scope is a candidate. scorer.h has the second step.
//
// The index is a matrix whose rows belong to concepts; docs/saved-models.md describes its tensors. A
// classifier's has one learnt row for each concept. A cosine index adds rows for names and examples.
#pragma once

#include "kernels/matrices.h"
#include "runtime/tensor_store.h"
#include "search/features.h"
#include "search/trigram_index.h"

namespace bertmcn {

// What a search needs for a batch of phrases, apart from their vectors.
struct Query {
  Trigrams trigrams;
  Trigrams oovTrigrams;  // of the words that neither the tokenizer nor the index knows
  Tensor allowed;        // uint8 by concept, or undefined for all
};

class ConceptIndex;

// One phrase's candidates. Features are computed on demand, because there may be a million candidates.
struct Candidates {
  Features features(int32_t id) const;
  // What is added to the concept's score for every phrase.
  float prior(int32_t id) const;
  // The row of the concept's name or example that `weights` rate highest, or -1 if it has none.
  int32_t closestRow(int32_t id, const Features& weights) const;
  // The best similarity among the rows that stand for "no concept".
  float background() const;

  const ConceptIndex& index;
  std::span<const int32_t> concepts;
  const float* similarities;         // by row
  std::vector<float> spelling, oov;  // cosines of trigrams by row; empty for all zeros
};

class ConceptIndex {
 public:
  // The tensors stay on the CPU, except for a copy of the rows on `placement`.
  ConceptIndex(const TensorStore& tensors, int64_t concepts, bool cosine, Placement placement);

  // Calls `visit` with the number and the candidates of each phrase of `vectors`, [B, H], on several threads.
  void search(const Tensor& vectors, const Query& query,
              const std::function<void(int64_t, const Candidates&)>& visit) const;

  // The length of the sum of each concept's unlearnt rows, which is stored as `concept_norms`.
  static Tensor measureNorms(const TensorStore& tensors, int64_t concepts);

  const Placement placement;

 private:
  friend Candidates;

  Tensor similarities(const Tensor& vectors) const;
  std::vector<int32_t> conceptsIn(const Tensor& allowed) const;

  const bool cosine_;
  const int64_t concepts_;
  Tensor rows_, bias_;
  std::optional<PackedMatrix> packed_;      // the same rows, where they are few enough to hold twice
  std::vector<int32_t> starts_;             // by concept, into the rows; the rows of no concept come last
  std::vector<int32_t> counts_;             // by row: how many examples it stands for, or -1 for a learnt row
  std::vector<float> norms_, logExamples_;  // by concept
  std::vector<float> priors_;               // by concept, or empty for all zeros
  std::vector<int32_t> indexed_;            // the concepts that have rows
  std::optional<TrigramIndex> trigrams_;
};

// These two are inline, because a scorer calls them for every candidate.
inline float Candidates::prior(int32_t id) const {
  return index.priors_.empty() ? 0 : index.priors_[id];
}

[[gnu::always_inline]] inline Features Candidates::features(int32_t id) const {
  constexpr float kSameSpelling = 0.9999f;
  if (!index.cosine_) return {.centroid = similarities[index.starts_[id]]};
  Features features{.nearest = -1, .examples = index.logExamples_[id]};
  float total = 0;
  int64_t votes = 0;
  bool hasTexts = false;
  for (int32_t row = index.starts_[id]; row < index.starts_[id + 1]; ++row) {
    if (index.counts_[row] < 0) {
      features.centroid = similarities[row];
      features.learnt = 1;
      continue;
    }
    hasTexts = true;
    total += similarities[row];
    features.nearest = std::max(features.nearest, similarities[row]);
    if (!oov.empty()) features.oov = std::max(features.oov, oov[row]);
    if (spelling.empty()) continue;
    features.spelling = std::max(features.spelling, spelling[row]);
    if (spelling[row] >= kSameSpelling) votes += index.counts_[row];
  }
  if (features.learnt == 0) features.centroid = total / std::max(index.norms_[id], 1e-6f);
  if (!hasTexts) features.nearest = features.centroid;
  if (votes > 0) features.votes = std::log1p(votes);
  return features;
}

}  // namespace bertmcn
