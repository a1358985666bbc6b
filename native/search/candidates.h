// What the first step of ranking hands to the second: one phrase's candidate concepts, and how the phrase
// compares with each of their rows.
#pragma once

#include "search/concept_rows.h"
#include "search/features.h"

namespace bertmcn {

// The methods take a place in `concepts`. They are inline and compute on demand, because there may be a
// million candidates.
struct Candidates {
  Features features(size_t candidate) const;
  // What is added to the concept's score for every phrase.
  float prior(size_t candidate) const { return rows.priors.empty() ? 0 : rows.priors[concepts[candidate]]; }
  // The row of the concept's name or example that `weights` rate highest, or -1 if it has none.
  int32_t closestRow(size_t candidate, const Features& weights) const;

  const ConceptRows& rows;
  std::span<const int32_t> concepts;
  // Where each candidate's rows start in the next three. If it is null, they cover all the rows of the index.
  const int32_t* places;
  const float* similarities;
  const float *spelling, *oov;  // cosines of trigrams; null for all zeros
  float background;             // the best similarity among the rows that stand for "no concept"
  float others = -INFINITY;     // the log of the summed exponentials of the scores of the concepts left out
};

[[gnu::always_inline]] inline Features Candidates::features(size_t candidate) const {
  const int32_t id = concepts[candidate];
  int32_t at = places ? places[candidate] : rows.starts[id];
  if (!rows.cosine) return {.centroid = similarities[at]};
  Features features{.nearest = -1, .examples = rows.logExamples[id]};
  float total = 0;
  int64_t votes = 0;
  bool hasTexts = false;
  for (int32_t row = rows.starts[id]; row < rows.starts[id + 1]; ++row, ++at) {
    if (rows.counts[row] < 0) {
      features.centroid = similarities[at];
      features.learnt = 1;
      continue;
    }
    hasTexts = true;
    total += similarities[at];
    features.nearest = std::max(features.nearest, similarities[at]);
    if (oov) features.oov = std::max(features.oov, oov[at]);
    if (!spelling) continue;
    features.spelling = std::max(features.spelling, spelling[at]);
    if (spelling[at] >= kSameSpelling) votes += rows.counts[row];
  }
  if (features.learnt == 0) features.centroid = total / std::max(rows.norms[id], kMinNorm);
  if (!hasTexts) features.nearest = features.centroid;
  if (votes > 0) features.votes = std::log1p(votes);
  return features;
}

inline int32_t Candidates::closestRow(size_t candidate, const Features& weights) const {
  const int32_t id = concepts[candidate];
  int32_t at = places ? places[candidate] : rows.starts[id], closest = -1;
  float best = -INFINITY;
  for (int32_t row = rows.starts[id]; rows.cosine && row < rows.starts[id + 1]; ++row, ++at) {
    const float closeness = weights.nearest * similarities[at] +
                            weights.spelling * (spelling ? spelling[at] : 0) +
                            weights.oov * (oov ? oov[at] : 0);
    if (rows.counts[row] >= 0 && closeness > best) std::tie(best, closest) = std::pair(closeness, row);
  }
  return closest;
}

}  // namespace bertmcn
