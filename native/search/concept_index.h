// Ranks concepts for phrases, in two steps: an index finds the candidates and measures their features, and a
// scorer weighs those. There are three kinds of index, which `openIndex` chooses among.
#pragma once

#include "search/scorer.h"
#include "search/trigram_index.h"

namespace bertmcn {

// What a search needs for a batch of phrases, apart from their vectors.
struct Query {
  Trigrams trigrams;
  Trigrams oovTrigrams;  // of the words that neither the tokenizer nor the index knows
  Tensor allowed;        // uint8 by concept, or undefined for all
};

struct IndexConfig {
  int64_t concepts;
  bool cosine;
  bool exact;  // whether to compare every row, even if the tensors include a shortlist's tables
  Placement placement;
};

class ConceptIndex {
 public:
  virtual ~ConceptIndex() = default;

  // The best `count` concepts for each phrase of `vectors`, [B, H].
  Ranking rank(const Tensor& vectors, const Query& query, const Scorer& scorer, int64_t count) const;

  const Placement placement;

 protected:
  ConceptIndex(std::shared_ptr<const TensorStore> tensors, const IndexConfig& config)
      : placement(config.placement),
        tensors_(std::move(tensors)),
        rows_(*tensors_, config.concepts, config.cosine) {}

  // For a cosine index, `vectors` have unit length.
  virtual void fill(const Ranking& ranking, const Tensor& vectors, const Query& query,
                    const Scorer& scorer) const = 0;

  const std::shared_ptr<const TensorStore> tensors_;  // on the CPU
  const ConceptRows rows_;
};

std::shared_ptr<ConceptIndex> openIndex(std::shared_ptr<const TensorStore> tensors,
                                        const IndexConfig& config);

// The kinds, each in the file of its name.
std::shared_ptr<ConceptIndex> openExactIndex(std::shared_ptr<const TensorStore>, const IndexConfig&);
std::shared_ptr<ConceptIndex> openShortlistIndex(std::shared_ptr<const TensorStore>, const IndexConfig&);
std::shared_ptr<ConceptIndex> openDeviceIndex(std::shared_ptr<const TensorStore>, const IndexConfig&);

}  // namespace bertmcn
