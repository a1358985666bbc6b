// Which rows of an index belong to which concept, and what is known about each apart from its vector.
//
// docs/saved-models.md describes the tensors. A classifier has one learnt row for each concept. A cosine
// index adds rows for names and examples.
#pragma once

#include "runtime/tensor_store.h"

namespace bertmcn {

struct ConceptRows {
  ConceptRows(const TensorStore& tensors, int64_t concepts, bool cosine);

  int64_t size() const { return std::ssize(counts); }
  // The concepts that have rows and are `allowed`, which is uint8 by concept.
  std::vector<int32_t> conceptsIn(const Tensor& allowed) const;

  const bool cosine;
  const int64_t concepts;
  int64_t width;
  std::vector<int32_t> starts;            // by concept, into the rows; the rows of no concept come last
  std::vector<int32_t> counts;            // by row: how many examples it stands for, or -1 for a learnt row
  std::vector<float> norms, logExamples;  // by concept
  std::vector<float> priors;              // by concept, or empty for all zeros
  std::vector<int32_t> indexed;           // the concepts that have rows
};

// The length of the sum of each concept's unlearnt rows, which is stored as `concept_norms`.
Tensor measureNorms(const TensorStore& tensors, int64_t concepts);

}  // namespace bertmcn
