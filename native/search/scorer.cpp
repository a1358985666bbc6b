#include "search/scorer.h"

#include <cstring>

namespace bertmcn {

constexpr int64_t kMaxRanked = 1 << 12;  // concepts for one phrase
constexpr float kNegligible = -20;       // a score this far below the best adds nothing to the softmax

Ranking::Ranking(int64_t phrases, int64_t count) {
  TORCH_CHECK(count > 0 && count <= kMaxRanked, "the number of concepts to rank is out of range");
  concepts = filled({phrases, count}, -1);
  probabilities = filled({phrases, count}, 0.0f);
  rows = filled({phrases, count}, -1);
  features = filled({phrases, count, kFeatureCount}, 0.0f);
  background = filled({phrases}, -INFINITY);
}

void Scorer::rank(const Candidates& candidates, int64_t phrase, const Ranking& ranking) const {
  // Scores are negated, so that sorting puts the best first, and ties in the concepts' order.
  std::vector<std::pair<float, int32_t>> ranked;
  ranked.reserve(candidates.concepts.size());
  for (const int32_t id : candidates.concepts) {
    const float score = candidates.features(id).dot(weights) + candidates.prior(id);
    if (!std::isfinite(score)) throw Failure("BAD_MODEL", "The model's weights are not finite numbers.");
    ranked.emplace_back(-score, id);
  }
  const float background = ranking.background.data_ptr<float>()[phrase] = candidates.background();
  if (ranked.empty()) return;
  const int64_t places = ranking.concepts.size(1), count = std::min<int64_t>(places, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + count);

  const float best = -ranked[0].first;
  double total = backgroundIsClass ? std::exp(static_cast<double>(background - best)) : 0;
  for (const auto& [negated, id] : ranked) {
    if (-negated - best > kNegligible) total += std::exp(-negated - best);
  }

  for (int64_t rank = 0, place = phrase * places; rank < count; ++rank, ++place) {
    const auto [negated, id] = ranked[rank];
    const Features features = candidates.features(id);
    ranking.concepts.data_ptr<int32_t>()[place] = id;
    ranking.probabilities.data_ptr<float>()[place] = std::exp(-negated - best) / total;
    ranking.rows.data_ptr<int32_t>()[place] = candidates.closestRow(id, weights);
    std::memcpy(ranking.features.data_ptr<float>() + place * kFeatureCount, &features, sizeof features);
  }
}

}  // namespace bertmcn
