// Losses compare a head's output, [N, C], with targets of their own type. All targets are on the CPU.
#pragma once

#include "runtime/tensor_store.h"

namespace bertmcn {

// For each row of the output: its best column, that column's probability, and its loss. A loss that does not
// classify leaves the first two undefined.
struct Scores {
  Tensor best, probabilities, losses;
};

// A loss together with one batch's targets.
struct Loss {
  std::function<Tensor(const Tensor& output)> mean;   // the scalar that training minimizes
  std::function<Scores(const Tensor& output)> byRow;  // for validation
};

// Row `rows[i]` of the output has `columns[i]` as a right answer. A row may have several, or none.
struct Labels {
  Tensor rows, columns;  // int64
};

// The same, where each right answer counts for `weights[i]`.
struct WeightedLabels : Labels {
  Tensor weights;
};

namespace losses {

// Softmax cross-entropy against the weighted labels. A row with no label adds nothing.
Loss crossEntropy(WeightedLabels targets);

// Softmax cross-entropy for exactly one label a row, in the rows' order. It suits a whole vocabulary, because
// it never builds the dense matrix of targets.
Loss sparseCrossEntropy(Labels targets);

// UmlsBERT's loss: an independent sigmoid for each column. It builds no dense matrix of targets either.
Loss multiLabel(Labels targets);

// DNorm's loss: a right column should score 1 more than every wrong one.
Loss marginRanking(WeightedLabels targets);

// Binary cross-entropy of a single column of logits against `values`, [N].
Loss binary(Tensor values);

// Binary cross-entropy of the listed cells alone. Each cell's weight is its target, from 0 to 1.
Loss sparseBinary(WeightedLabels targets);

// One minus the cosine between the output's unit vectors and those in `vectors`, [N * C].
Loss cosineDistance(Tensor vectors);

}  // namespace losses
}  // namespace bertmcn
