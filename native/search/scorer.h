// The second step of ranking: scores each candidate by a weighted sum of its features, takes a softmax over
// all of them, and keeps the best.
#pragma once

#include "search/candidates.h"

namespace bertmcn {

// The best `count` concepts of each phrase, as [B, count]. Places that no candidate fills have concept -1.
struct Ranking {
  Ranking(int64_t phrases, int64_t count);

  Tensor concepts, probabilities;
  Tensor rows;        // see Candidates::closestRow
  Tensor features;    // [B, count, kFeatureCount]
  Tensor background;  // [B], see Candidates::background
};

struct Scorer {
  float score(const Candidates& candidates, size_t candidate) const {
    const float score = candidates.features(candidate).dot(weights) + candidates.prior(candidate);
    if (!std::isfinite(score)) throw Failure("BAD_MODEL", "The model's weights are not finite numbers.");
    return score;
  }
  // Fills in one phrase of `ranking`. Several threads may do so at once.
  void rank(const Candidates& candidates, int64_t phrase, const Ranking& ranking) const;

  Features weights;
  bool backgroundIsClass;  // whether "no concept" takes a share of the softmax, as in a classifier
};

}  // namespace bertmcn
