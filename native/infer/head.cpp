#include "infer/head.h"

#include "runtime/parts.h"

namespace bertmcn {
namespace {

constexpr int64_t kRowsInBlock = 2048;     // widened from fp16 at a time
constexpr int64_t kMostScores = 16 << 20;  // held at a time
constexpr int64_t kMostPacked = 4 << 20;   // numbers
constexpr int64_t kFewPhrases = 4;         // up to here, reading the rows costs more than multiplying
constexpr int64_t kMostRanked = 1 << 12;   // concepts for one phrase
constexpr float kSameSpelling = 0.9999f;
constexpr float kNegligible = -20;  // a score this far below the best adds nothing to the softmax

template <typename T>
std::vector<T> toVector(const Tensor& tensor) {
  const auto values = elements<T>(tensor);
  return {values.begin(), values.end()};
}

// Each row's concept, or `concepts` for none.
std::vector<int32_t> ownersOf(const Tensors& tensors, int64_t concepts) {
  const Tensor rows = tensors.get("rows");
  if (rows.dim() != 2 || rows.numel() == 0) throw Failure("BAD_MODEL", "The head's rows are not a matrix.");
  const auto owners = toVector<int32_t>(tensors.get("row_concepts", {rows.size(0)}));
  if (!std::ranges::is_sorted(owners) || owners.front() < 0 || owners.back() > concepts ||
      concepts >= INT32_MAX) {
    throw Failure("BAD_MODEL", "The head's rows do not belong to these concepts.");
  }
  return owners;
}

float dot(const Features& a, const Features& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0f);
}

}  // namespace

Head::Head(const Tensors& tensors, int64_t concepts, bool cosine, Placement where)
    : placement(where), cosine_(cosine), concepts_(concepts), rows_(tensors.get("rows").to(where.device)) {
  const std::vector<int32_t> owners = ownersOf(tensors, concepts);
  const int64_t rows = rows_.size(0);
  TORCH_CHECK(rows_.scalar_type() == (cosine ? at::kHalf : at::kFloat),
              "the head's rows are of another type");
  starts_.resize(concepts + 2);
  for (const int32_t owner : owners) ++starts_[owner + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  counts_ = toVector<int32_t>(tensors.get("row_counts", {rows}));
  if (!cosine_) {
    const auto twice = std::ranges::adjacent_find(owners);
    if (twice != owners.end() && *twice < concepts)
      throw Failure("BAD_MODEL", "The classifier has two rows for one concept.");
    bias_ = tensors.get("bias", {rows}).to(where.device);
    return;
  }
  if (kernels::best() && rows_.is_cpu() && rows_.numel() <= kMostPacked)
    packed_.emplace(*kernels::best(), rows_.to(at::kFloat), Tensor());
  norms_ = toVector<float>(tensors.get("concept_norms", {concepts}));
  logExamples_.resize(concepts + 1);
  for (int64_t row = 0; row < rows; ++row) logExamples_[owners[row]] += std::max(counts_[row], 0);
  for (float& examples : logExamples_) examples = std::log1p(examples);
  spelling_.emplace(Grams{tensors.get("grams"), tensors.get("gram_offsets", {rows + 1})});
}

Tensor Head::measureNorms(const Tensors& tensors, int64_t concepts) {
  const Tensor rows = tensors.get("rows");
  const std::vector<int32_t> owners = ownersOf(tensors, concepts);
  const auto counts = toVector<int32_t>(tensors.get("row_counts", {rows.size(0)}));
  std::vector<float> norms(concepts + 1), total(rows.size(1));
  for (int64_t first = 0; first < rows.size(0); first += kRowsInBlock) {
    const Tensor block = rows.slice(0, first, first + kRowsInBlock).to(at::kFloat);
    const float* values = block.data_ptr<float>();
    for (size_t row = first; row < static_cast<size_t>(first + block.size(0));
         ++row, values += total.size()) {
      if (counts[row] >= 0) std::transform(total.begin(), total.end(), values, total.begin(), std::plus());
      if (row + 1 < owners.size() && owners[row + 1] == owners[row]) continue;
      norms[owners[row]] = std::sqrt(std::transform_reduce(total.begin(), total.end(), total.begin(), 0.0f));
      std::ranges::fill(total, 0.0f);
    }
  }
  return at::tensor(norms).narrow(0, 0, concepts);
}

// [B, rows], on the CPU.
Tensor Head::scoreRows(const Tensor& vectors) const {
  if (!cosine_) return at::linear(vectors, rows_, bias_).cpu();
  const Tensor units = unitRows(vectors).contiguous();
  const int64_t phrases = units.size(0), width = units.size(1), rows = rows_.size(0);
  if (packed_ && phrases > kFewPhrases) return packed_->multiply(units);
  Tensor scores = rows_.is_cpu() ? fresh({phrases, rows}) : units.new_empty({phrases, rows});
  const kernels::Kernels* kernels = kernels::best();
  if (kernels && rows_.is_cpu() && phrases <= kFewPhrases && width % kernels::kGrain == 0) {
    const auto* halves = reinterpret_cast<const uint16_t*>(rows_.const_data_ptr<at::Half>());
    const float* queries = units.data_ptr<float>();
    float* out = scores.data_ptr<float>();
    at::parallel_for(0, rows, kRowsInBlock / 4, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin; first < end; first += kRowsInBlock / 8) {
        for (int64_t phrase = 0; phrase < phrases; ++phrase) {
          kernels->dotHalves(halves + first * width, std::min(kRowsInBlock / 8, end - first),
                             queries + phrase * width, width, out + phrase * rows + first);
        }
      }
    });
    return scores;
  }
  const int64_t block = rows_.is_cpu() ? kRowsInBlock : 64 * kRowsInBlock;
  for (int64_t first = 0; first < rows; first += block) {
    const Tensor columns = rows_.slice(0, first, first + block).to(at::kFloat).t();
    scores.slice(1, first, first + block)
        .copy_(kernels && rows_.is_cpu() ? multiplyUnpacked(*kernels, units, columns, {})
                                         : units.mm(columns));
  }
  return scores.cpu();
}

inline Head::Match Head::match(int64_t index, const float* scores, const Spelling& spelling,
                               const Features& weights) const {
  Match match;
  Features& features = match.features;
  if (!cosine_) {
    features[kCentre] = scores[starts_[index]];
    return match;
  }
  float total = 0, nearest = -1, closest = -INFINITY;
  int64_t votes = 0;
  for (int32_t row = starts_[index]; row < starts_[index + 1]; ++row) {
    if (counts_[row] < 0) {
      features[kCentre] = scores[row];
      features[kLearnt] = 1;
      continue;
    }
    total += scores[row];
    nearest = std::max(nearest, scores[row]);
    const float whole = spelling.whole.empty() ? 0 : spelling.whole[row];
    const float strange = spelling.strange.empty() ? 0 : spelling.strange[row];
    features[kSpelling] = std::max(features[kSpelling], whole);
    features[kStrange] = std::max(features[kStrange], strange);
    if (whole >= kSameSpelling) votes += counts_[row];
    const float closeness =
        weights[kNearest] * scores[row] + weights[kSpelling] * whole + weights[kStrange] * strange;
    if (closeness > closest) std::tie(closest, match.row) = std::pair(closeness, row);
  }
  if (features[kLearnt] == 0) features[kCentre] = total / std::max(norms_[index], 1e-6f);
  features[kNearest] = match.row < 0 ? features[kCentre] : nearest;
  features[kExamples] = logExamples_[index];
  if (votes > 0) features[kVotes] = std::log1p(votes);
  return match;
}

void Head::rankPhrase(int64_t phrase, const float* scores, const Query& query, const Ranking& ranking) const {
  const auto grams = query.grams[phrase];
  const Spelling spelling = spelling_ ? Spelling{spelling_->compare(grams, grams),
                                                 spelling_->compare(grams, query.strangeGrams[phrase])}
                                      : Spelling();
  const uint8_t* allowed = query.allowed.defined() ? query.allowed.const_data_ptr<uint8_t>() : nullptr;

  // Negated, so that sorting puts the best first, and ties in the concepts' order.
  std::vector<std::pair<float, int32_t>> ranked;
  ranked.reserve(concepts_);
  for (int32_t index = 0; index < concepts_; ++index) {
    if (starts_[index] == starts_[index + 1] || (allowed && !allowed[index])) continue;
    const float score = dot(match(index, scores, spelling, query.weights).features, query.weights);
    if (!std::isfinite(score)) throw Failure("BAD_MODEL", "The model's weights are not finite numbers.");
    ranked.emplace_back(-score, index);
  }
  const int64_t count = std::min<int64_t>(query.count, ranked.size());
  std::ranges::partial_sort(ranked, ranked.begin() + count);
  float& background = ranking.background.data_ptr<float>()[phrase];
  for (int32_t row = starts_[concepts_]; row < starts_.back(); ++row) {
    background = std::max(background, scores[row]);
  }
  // For the classifier, "no concept" is one more class.
  double total = cosine_ || count == 0 ? 0 : std::exp(static_cast<double>(background + ranked[0].first));
  for (const auto& [negated, index] : ranked) {
    if (ranked[0].first - negated > kNegligible) total += std::exp(ranked[0].first - negated);
  }

  for (int64_t rank = 0, place = phrase * query.count; rank < count; ++rank, ++place) {
    const auto [negated, index] = ranked[rank];
    const Match best = match(index, scores, spelling, query.weights);
    ranking.concepts.data_ptr<int32_t>()[place] = index;
    ranking.probabilities.data_ptr<float>()[place] = std::exp(ranked[0].first - negated) / total;
    ranking.rows.data_ptr<int32_t>()[place] = best.row;
    std::ranges::copy(best.features, ranking.features.data_ptr<float>() + place * kFeatureCount);
  }
}

Ranking Head::rank(const Tensor& vectors, const Query& query) const {
  const int64_t phrases = vectors.size(0), rows = rows_.size(0);
  if (vectors.size(1) != rows_.size(1))
    throw Failure("BAD_MODEL", "The head does not belong to this encoder.");
  query.grams.check();
  query.strangeGrams.check();
  TORCH_CHECK(query.count > 0 && query.count <= kMostRanked && query.grams.size() == phrases &&
                  query.strangeGrams.size() == phrases,
              "the query does not fit the batch");
  TORCH_CHECK(!query.allowed.defined() || query.allowed.numel() == concepts_,
              "the scope does not fit the head");

  const int64_t count = query.count;
  const Ranking ranking{filled({phrases, count}, -1), filled({phrases, count}, 0.0f),
                        filled({phrases, count}, -1), filled({phrases, count, kFeatureCount}, 0.0f),
                        filled({phrases}, -INFINITY)};
  const int64_t step = std::max<int64_t>(1, kMostScores / rows);
  for (int64_t first = 0; first < phrases; first += step) {
    const Tensor scores = scoreRows(phrases <= step ? vectors : vectors.slice(0, first, first + step));
    const float* values = elements<float>(scores).data();
    shareOut(scores.size(0), [&](int64_t i) { rankPhrase(first + i, values + i * rows, query, ranking); });
  }
  return ranking;
}

}  // namespace bertmcn
