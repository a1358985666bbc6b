// Estimates a phrase's score for every concept, from one bit a dimension and from its rarer trigrams.
#pragma once

#include "search/features.h"
#include "search/phrase_trigrams.h"
#include "search/shortlist_tables.h"

namespace bertmcn {

// One phrase's estimates, by entry. They share an unknown offset. An entry that is out of scope has
// -infinity.
struct Estimates {
  // The `count` highest entries of these blocks, the highest first.
  std::vector<int32_t> highest(int64_t firstBlock, int64_t endBlock, int64_t count) const;

  std::vector<float> values;
  std::vector<float> maxima;  // by block
};

class ScoreEstimator {
 public:
  // Both must outlive it.
  ScoreEstimator(const TensorStore& tensors, const ConceptRows& rows);

  // Each entry's part of the estimate that is the same for every phrase.
  std::vector<float> basesFor(const Features& weights) const;
  // `oov` is a sorted subset of `phrase`.
  std::vector<TrigramTerm> termsOf(std::span<const int32_t> phrase, std::span<const int32_t> oov) const;
  void estimate(const float* vector, std::span<const TrigramTerm> terms, const Features& weights,
                std::span<const float> bases, Estimates& out) const;

  const EntryLayout layout;

 private:
  int64_t find(int32_t trigram) const;
  void addSpelling(std::span<const TrigramTerm> terms, const Features& weights, float* values) const;

  const ConceptRows& rows_;
  const TensorReader<int32_t> postings_;
  const std::span<const int8_t> codes_;
  const std::span<const float> scales_, offsets_, axes_;
  const std::span<const int32_t> gramIds_, frequencies_, gramStarts_;
};

}  // namespace bertmcn
