// The index for a GPU. It is exact, and does the work of candidates.h and scorer.cpp on whole batches, so
// that only the best concepts leave the device.
#include "search/concept_index.h"

namespace bertmcn {
namespace {

constexpr int64_t kRowsInBlock = 1 << 17;  // rows that are widened from fp16 at a time
constexpr int64_t kMaxScores = 16 << 20;   // similarities that are held at a time

class DeviceIndex final : public ConceptIndex {
 public:
  DeviceIndex(std::shared_ptr<const TensorStore> tensors, const IndexConfig& config)
      : ConceptIndex(tensors, config),
        matrix_(toDevice(tensors->get("rows"))),
        owners_(toDevice(tensors->get("row_concepts").to(at::kLong))),
        counts_(toDevice(tensors->get("row_counts").to(at::kFloat)).unsqueeze(0)),
        isText_(counts_ >= 0),
        hasRows_(byConcept(at::ones_like(counts_), "sum", 0) > 0),
        hasTexts_(byConcept(isText_.to(at::kFloat), "sum", 0) > 0),
        isLearnt_(byConcept((~isText_).to(at::kFloat), "sum", 0) > 0) {
    if (!config.cosine) {
      bias_ = toDevice(tensors->get("bias", {rows_.size()}));
      return;
    }
    norms_ = toDevice(tensors->get("concept_norms")).clamp_min(kMinNorm);
    logExamples_ = byConcept(counts_.clamp_min(0), "sum", 0).log1p();
    if (!rows_.priors.empty()) priors_ = toDevice(tensors->get("concept_priors"));
    trigrams_.emplace(trigramsOfRows(*tensors));
    postings_ = toDevice(at::tensor(trigrams_->rows));
    inverseNorms_ = toDevice(at::tensor(trigrams_->inverseNorms));
  }

 private:
  // Each feature as [B, concepts], in the order of `Features`. An undefined one is all zeros.
  using FeatureTable = std::array<Tensor, kFeatureCount>;

  Tensor toDevice(const Tensor& tensor) const { return tensor.to(placement.device); }

  // Reduces [B, rows] to [B, concepts]. The rows of no concept are left out.
  Tensor byConcept(const Tensor& values, const char* reduction, float initial) const {
    return values.new_full({values.size(0), rows_.concepts + 1}, initial)
        .scatter_reduce_(1, owners_.expand_as(values), values, reduction)
        .narrow(1, 0, rows_.concepts);
  }

  Tensor similarities(const Tensor& vectors) const {
    if (!rows_.cosine) return at::linear(vectors, matrix_, bias_);
    std::vector<Tensor> blocks;
    for (const Tensor& block : matrix_.split(kRowsInBlock))
      blocks.push_back(at::linear(vectors, block.to(at::kFloat)));
    return at::cat(blocks, 1);
  }

  // `TrigramIndex::compare` for `phrases` phrases from `first` on. Only each trigram's range is uploaded.
  Tensor compare(const Trigrams& whole, const Trigrams& parts, int64_t first, int64_t phrases) const {
    std::vector<int64_t> lengths, shifts, targets;
    std::vector<float> weights;
    int64_t total = 0;
    for (int64_t phrase = 0; phrase < phrases; ++phrase) {
      trigrams_->forEachRange(whole[first + phrase], parts[first + phrase],
                              [&](int32_t start, int32_t end, float weight) {
                                lengths.push_back(end - start);
                                shifts.push_back(start - total);
                                targets.push_back(phrase * rows_.size());
                                weights.push_back(weight);
                                total += end - start;
                              });
    }
    const Tensor cosines = inverseNorms_.new_zeros({phrases, rows_.size()});
    if (total == 0) return cosines;
    const auto sent = [&](const auto& values) { return upload(at::tensor(values), placement.device); };
    const Tensor range = at::repeat_interleave(sent(lengths), /*output_size=*/std::optional(total));
    const auto repeated = [&](const auto& values) { return sent(values).index_select(0, range); };
    const Tensor rows = postings_.index_select(0, at::arange(total, range.options()) + repeated(shifts));
    cosines.view(-1).index_add_(0, repeated(targets) + rows, repeated(weights));
    return cosines * inverseNorms_;
  }

  FeatureTable featuresOf(const Tensor& cosines, const Tensor& spelling, const Tensor& oov) const {
    const auto ofTexts = [&](const Tensor& values, const char* reduction, float initial) {
      return byConcept(at::where(isText_, values, initial), reduction, initial);
    };
    const Tensor centroid = at::where(isLearnt_, byConcept(cosines.masked_fill(isText_, 0), "sum", 0),
                                      ofTexts(cosines, "sum", 0) / norms_);
    return {centroid,
            at::where(hasTexts_, ofTexts(cosines, "amax", -1), centroid),
            ofTexts(spelling, "amax", 0),
            isLearnt_.to(at::kFloat).expand_as(centroid),
            logExamples_.expand_as(centroid),
            ofTexts(counts_ * (spelling >= kSameSpelling), "sum", 0).log1p(),
            ofTexts(oov, "amax", 0)};
  }

  // For each concept, the first of its names and examples that is closest, or -1: [B, concepts].
  Tensor closestRows(const Tensor& closeness) const {
    const Tensor ofTexts = at::where(isText_, closeness, -INFINITY);
    const Tensor best = at::constant_pad_nd(byConcept(ofTexts, "amax", -INFINITY), {0, 1});
    const Tensor isBest = isText_ & (ofTexts == best.index_select(1, owners_));
    // A float holds every row's number, as an index has fewer than 2^24 rows.
    const Tensor numbers = at::where(isBest, at::arange(rows_.size(), closeness.options()), INFINITY);
    return at::where(hasTexts_, byConcept(numbers, "amin", INFINITY), -1);
  }

  void fill(const Ranking& ranking, const Tensor& vectors, const Query& query,
            const Scorer& scorer) const override {
    const Tensor inScope =
        query.allowed.defined() ? hasRows_ & (upload(query.allowed, placement.device) != 0) : hasRows_;
    const int64_t step = std::max<int64_t>(1, kMaxScores / std::max(rows_.size(), rows_.concepts));
    for (int64_t first = 0; first < vectors.size(0); first += step) {
      const Tensor values = similarities(vectors.slice(0, first, first + step));
      FeatureTable features;
      Tensor closest;
      if (rows_.cosine) {
        const Tensor spelling = compare(query.trigrams, query.trigrams, first, values.size(0));
        const Tensor oov = compare(query.trigrams, query.oovTrigrams, first, values.size(0));
        const Features& w = scorer.weights;
        features = featuresOf(values, spelling, oov);
        closest = closestRows(values * w.nearest + spelling * w.spelling + oov * w.oov);
      } else {
        features[0] = byConcept(values, "sum", 0);
      }
      const Tensor background =
          at::constant_pad_nd(values.slice(1, rows_.starts[rows_.concepts]), {0, 1}, -INFINITY).amax(1, true);
      keepBest(ranking, first, features, closest, background, inScope, scorer);
    }
  }

  void keepBest(const Ranking& ranking, int64_t first, const FeatureTable& features, const Tensor& closest,
                const Tensor& background, const Tensor& inScope, const Scorer& scorer) const {
    const auto weights = std::bit_cast<std::array<float, kFeatureCount>>(scorer.weights);
    Tensor scores = priors_.defined() ? priors_ : at::zeros_like(features[0]);
    for (int i = 0; i < kFeatureCount; ++i) {
      if (features[i].defined()) scores = scores + features[i] * weights[i];
    }
    const Tensor isFinite = (scores.isfinite() | ~inScope).all(1, true);
    scores = at::where(inScope, scores, -INFINITY);
    const Tensor total = scorer.backgroundIsClass ? at::logaddexp(scores.logsumexp(1, true), background)
                                                  : scores.logsumexp(1, true);
    // Choosing by score and then sorting the few puts ties in the concepts' order.
    const int64_t count = std::min(ranking.concepts.size(1), rows_.concepts);
    const Tensor chosen = std::get<0>(std::get<1>(scores.topk(count, 1)).sort(1));
    const auto [best, order] = scores.gather(1, chosen).sort(/*stable=*/true, 1, /*descending=*/true);
    const Tensor ids = chosen.gather(1, order), isFilled = best > -INFINITY;
    const auto pick = [&](const Tensor& table, float absent) {
      return table.defined() ? at::where(isFilled, table.gather(1, ids), absent)
                             : at::full_like(best, absent);
    };
    std::vector<Tensor> columns{at::where(isFilled, ids.to(at::kFloat), -1),
                                at::where(isFilled, (best - total).exp(), 0), pick(closest, -1),
                                background.expand_as(best), isFinite.to(at::kFloat).expand_as(best)};
    for (const Tensor& feature : features) columns.push_back(pick(feature, 0));

    // One copy brings it all back.
    const Tensor result = at::stack(columns, 2).cpu();
    if (!result.select(2, 4).all().item<bool>())
      throw Failure("BAD_MODEL", "The model's weights are not finite numbers.");
    const auto part = [&](const Tensor& all) { return all.narrow(0, first, result.size(0)); };
    part(ranking.concepts).narrow(1, 0, count).copy_(result.select(2, 0));
    part(ranking.probabilities).narrow(1, 0, count).copy_(result.select(2, 1));
    part(ranking.rows).narrow(1, 0, count).copy_(result.select(2, 2));
    part(ranking.background).copy_(result.select(2, 3).select(1, 0));
    part(ranking.features).narrow(1, 0, count).copy_(result.slice(2, 5));
  }

  const Tensor matrix_, owners_;
  const Tensor counts_, isText_;                // [1, rows]
  const Tensor hasRows_, hasTexts_, isLearnt_;  // [1, concepts]
  Tensor bias_, norms_, logExamples_, priors_;
  std::optional<TrigramIndex> trigrams_;
  Tensor postings_, inverseNorms_;  // copies of that index's
};

}  // namespace

std::shared_ptr<ConceptIndex> openDeviceIndex(std::shared_ptr<const TensorStore> tensors,
                                              const IndexConfig& config) {
  return std::make_shared<DeviceIndex>(tensors, config);
}

}  // namespace bertmcn
