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
  struct Ranked {
    float score;
    int32_t id, candidate;
  };
  std::vector<Ranked> ranked;
  ranked.reserve(candidates.concepts.size());
  for (int32_t candidate = 0; candidate < std::ssize(candidates.concepts); ++candidate)
    ranked.push_back({score(candidates, candidate), candidates.concepts[candidate], candidate});
  const float background = ranking.background.data_ptr<float>()[phrase] = candidates.background;
  if (ranked.empty()) return;
  const int64_t places = ranking.concepts.size(1), count = std::min<int64_t>(places, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + count, [](const Ranked& a, const Ranked& b) {
    return a.score > b.score || (a.score == b.score && a.id < b.id);
  });

  const float best = ranked[0].score;
  double total = backgroundIsClass ? std::exp(static_cast<double>(background - best)) : 0;
  total += std::exp(candidates.others - best);
  for (const Ranked& other : ranked) {
    if (other.score - best > kNegligible) total += std::exp(other.score - best);
  }

  for (int64_t rank = 0, place = phrase * places; rank < count; ++rank, ++place) {
    const auto [value, id, candidate] = ranked[rank];
    const Features features = candidates.features(candidate);
    ranking.concepts.data_ptr<int32_t>()[place] = id;
    ranking.probabilities.data_ptr<float>()[place] = std::exp(value - best) / total;
    ranking.rows.data_ptr<int32_t>()[place] = candidates.closestRow(candidate, weights);
    std::memcpy(ranking.features.data_ptr<float>() + place * kFeatureCount, &features, sizeof features);
  }
}

}  // namespace bertmcn
