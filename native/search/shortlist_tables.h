// The tables from which shortlist_index.cpp estimates every concept's score. They are made when an index is
// built, and saved with it; docs/saved-models.md describes them.
#pragma once

#include "kernels/kernels.h"
#include "search/concept_rows.h"

namespace bertmcn {

// The codes' entries are the concepts, and then, from a new block on, the rows of no concept.
struct EntryLayout {
  explicit EntryLayout(const ConceptRows& rows)
      : conceptBlocks(blocksFor(rows.concepts)),
        backgroundRows(rows.size() - rows.starts[rows.concepts]),
        blocks(conceptBlocks + blocksFor(backgroundRows)) {}
  static int64_t blocksFor(int64_t entries) {
    return (entries + kernels::kCodeBlock - 1) / kernels::kCodeBlock;
  }
  int64_t firstBackground() const { return conceptBlocks * kernels::kCodeBlock; }
  int64_t entries() const { return blocks * kernels::kCodeBlock; }

  const int64_t conceptBlocks, backgroundRows, blocks;
};

// A posting has a concept in its upper bits. Its lowest byte is the inverse norm of the shortest of that
// concept's rows with the trigram, in steps of kPostingStep.
constexpr int kPostingShift = 8;
constexpr float kPostingStep = 1.0f / 2048;

// Adds the tables to a cosine index's tensors, and returns their names.
std::vector<std::string> addShortlistTables(TensorStore& tensors, int64_t concepts);

}  // namespace bertmcn
