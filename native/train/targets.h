// What a batch should give, and the losses that compare it with a head's scores.
#pragma once

#include "runtime/tensors.h"

namespace bertmcn {

// All are on the CPU. What a task does not use is undefined.
struct Targets {
  // A sparse matrix of the weight that each phrase, or each of `positions`, should give to each column.
  Tensor phrases, columns, weights;
  bool pairs = false;  // the columns are the batch's own phrases, not the head's rows
  Tensor vectors;      // instead of all that, the unit vector that each phrase should have
  Tensor positions;    // the tokens that are classified, instead of whole phrases
  Tensor features;     // [B * F], more inputs for the classifier
  Tensor tokenValues;  // [T], for DNorm each word's weight, and for the char-CNN its second task's answer

  // libtorch would count a negative index from the end, and stretch a list of one.
  void check(const Tensor& logits) const;
};

// For each row of the scores: the best column, its probability, and the loss of all the right ones together.
struct Scores {
  Tensor best, probabilities, losses;
};

// The linear classifier among `tensors`: `rows` and `bias`, and `feature_rows` where there are features.
Tensor classifierLogits(const Tensors& tensors, const Tensor& vectors, const Tensor& features = {});

Tensor denseTargets(const Targets& targets, const Tensor& logits);
Tensor crossEntropy(const Tensor& logits, const Targets& targets);
Scores scoreLogits(const Tensor& logits, const Targets& targets);

}  // namespace bertmcn
