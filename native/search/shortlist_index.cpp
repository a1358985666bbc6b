// The index for a large terminology on the CPU. The concepts with the best estimated scores become the
// candidates, whose features are then exact. So it reads only their rows, and the rest can stay in their
// file.
#include "runtime/parallel_for.h"
#include "search/concept_index.h"
#include "search/score_estimator.h"

namespace bertmcn {
namespace {

// A shortlist ends where the next concept's estimate is too far below the best score to catch up. That
// distance is this many deviations of the errors that the shortlist has shown so far.
constexpr float kDeviations = 4;
// It has at least this many concepts more than are asked for, and at most a share of them all.
constexpr int64_t kMinSpare = 6;
constexpr int64_t kConceptsPerCandidate = 250;
constexpr int64_t kBackgroundCandidates = 16;
// A low estimate is likelier to be too low than a high one, so scores fall off more slowly than estimates do.
constexpr float kTailSlope = 0.9f;
// These counts suit codes of this width. Narrower ones are noisier, and need more.
constexpr double kUsualWidth = 384;

// The concepts of one phrase's shortlist, and how it compares with their rows.
struct Shortlist {
  Candidates candidates(const ConceptRows& rows) const {
    return {rows, concepts, places.data(), similarities.data(), spelling.data(), oov.data(), -INFINITY};
  }

  std::vector<int32_t> concepts, places;
  std::vector<float> similarities, spelling, oov;
  std::vector<float> errors;  // by concept: its score less its estimate
};

class ShortlistIndex final : public ConceptIndex {
 public:
  ShortlistIndex(std::shared_ptr<const TensorStore> tensors, const IndexConfig& config)
      : ConceptIndex(tensors, config),
        estimator_(*tensors, rows_),
        vectors_(tensors->reader<at::Half>("rows")),
        grams_(tensors->reader<int32_t>("grams")),
        gramOffsets_(elements<int32_t>(tensors->get("gram_offsets", {rows_.size() + 1}))),
        gramScales_(elements<float>(tensors->get("row_gram_scales", {rows_.size()}))),
        noisiness_(std::pow(std::max(1.0, kUsualWidth / rows_.width), 2)) {
    if (!std::ranges::is_sorted(gramOffsets_)) throw Failure("BAD_MODEL", "The trigrams are out of range.");
  }

 private:
  void fill(const Ranking& ranking, const Tensor& vectors, const Query& query,
            const Scorer& scorer) const override {
    if (bases_.empty() || scorer.weights != basesWeights_)
      std::tie(bases_, basesWeights_) = std::pair(estimator_.basesFor(scorer.weights), scorer.weights);
    std::vector<float> scoped;
    if (query.allowed.defined()) {
      scoped = bases_;
      const auto allowed = elements<uint8_t>(query.allowed);
      for (size_t id = 0; id < allowed.size(); ++id) scoped[id] = allowed[id] ? scoped[id] : -INFINITY;
    }
    parallelFor(vectors.size(0), [&](int64_t phrase) {
      const float* vector = elements<float>(vectors).data() + phrase * rows_.width;
      const auto terms = estimator_.termsOf(query.trigrams[phrase], query.oovTrigrams[phrase]);
      thread_local Estimates estimates;
      estimator_.estimate(vector, terms, scorer.weights, scoped.empty() ? bases_ : scoped, estimates);
      const Shortlist shortlist = choose(estimates, vector, terms, scorer, ranking.concepts.size(1));
      Candidates candidates = shortlist.candidates(rows_);
      candidates.background = background(estimates, vector);
      candidates.others = others(estimates, shortlist);
      scorer.rank(candidates, phrase, ranking);
    });
  }

  Shortlist choose(const Estimates& estimates, const float* vector, std::span<const TrigramTerm> terms,
                   const Scorer& scorer, int64_t wanted) const {
    const int64_t least = noisiness_ * (wanted + kMinSpare);
    const int64_t most = std::max<int64_t>(4 * least, rows_.concepts / kConceptsPerCandidate);
    const PhraseTrigrams trigrams(terms);
    Shortlist list;
    double best = -INFINITY, sum = 0, squares = 0;
    // Few phrases need more than the first round's, and sorting fewer is quicker.
    for (const int64_t round : {2 * least, most}) {
      const std::vector<int32_t> ids = estimates.highest(0, estimator_.layout.conceptBlocks, round);
      for (int64_t count = list.errors.size(); count < std::ssize(ids); ++count) {
        const float estimate = estimates.values[ids[count]];
        const double mean = sum / count, deviation = std::sqrt(std::max(0.0, squares / count - mean * mean));
        if (count >= least && estimate + mean + kDeviations * deviation < best) return list;
        if (count == 0) add(list, std::span(ids).first(std::min(least, std::ssize(ids))), vector, trigrams);
        if (count >= least) add(list, {&ids[count], 1}, vector, trigrams);
        const double score = scorer.score(list.candidates(rows_), count);
        const double error = list.errors.emplace_back(score - estimate);
        best = std::max(best, score);
        sum += error;
        squares += error * error;
      }
    }
    return list;
  }

  // Compares the phrase with these concepts' rows. If it is the only phrase, the threads share that work.
  void add(Shortlist& list, std::span<const int32_t> ids, const float* vector,
           const PhraseTrigrams& trigrams) const {
    const size_t before = list.concepts.size();
    size_t end = list.spelling.size();
    for (const int32_t id : ids) {
      list.concepts.push_back(id);
      list.places.push_back(end);
      end += rows_.starts[id + 1] - rows_.starts[id];
    }
    for (auto* values : {&list.similarities, &list.spelling, &list.oov}) values->resize(end);
    parallelFor(ids.size(), [&](int64_t at) {
      const int32_t first = rows_.starts[ids[at]], count = rows_.starts[ids[at] + 1] - first,
                    place = list.places[before + at];
      const auto bounds = gramOffsets_.subspan(first, count + 1);
      trigrams.compare(grams_.read(bounds.front(), bounds.back() - bounds.front()), bounds,
                       &gramScales_[first], &list.spelling[place], &list.oov[place]);
      compareVectors(vector, first, count, &list.similarities[place]);
    });
  }

  void compareVectors(const float* vector, int64_t first, int64_t count, float* out) const {
    const auto* halves = vectors_.read(first * rows_.width, count * rows_.width).data();
    kernels::best()->dotHalves(reinterpret_cast<const uint16_t*>(halves), count, vector, rows_.width, out);
  }

  float background(const Estimates& estimates, const float* vector) const {
    const EntryLayout& layout = estimator_.layout;
    float best = -INFINITY, similarity;
    for (const int32_t entry :
         estimates.highest(layout.conceptBlocks, layout.blocks, noisiness_ * kBackgroundCandidates)) {
      compareVectors(vector, rows_.starts[rows_.concepts] + entry - layout.firstBackground(), 1, &similarity);
      best = std::max(best, similarity);
    }
    return best;
  }

  // Without the share of the softmax that the concepts left out would take, every confidence would be too
  // high. Their scores are extrapolated from those at the end of the shortlist. It clears the shortlist's
  // estimates.
  float others(Estimates& estimates, const Shortlist& list) const {
    if (list.concepts.empty()) return -INFINITY;
    const float last = estimates.values[list.concepts.back()];
    for (const int32_t id : list.concepts) estimates.values[id] = -INFINITY;
    const auto errors = std::span(list.errors).subspan(list.errors.size() / 2);
    const float largest = std::ranges::max(errors);
    double factor = 0;
    for (const float error : errors) factor += std::exp(error - largest) / errors.size();
    const float total = kernels::best()->sumExponentials(
        estimates.values.data(), estimator_.layout.firstBackground(), last, kTailSlope);
    return last + largest + std::log(total * factor);
  }

  const ScoreEstimator estimator_;
  const TensorReader<at::Half> vectors_;
  const TensorReader<int32_t> grams_;
  const std::span<const int32_t> gramOffsets_;
  const std::span<const float> gramScales_;
  const double noisiness_;
  // The estimator's bases for the last weights, which seldom change. Only the compute thread touches them.
  mutable std::vector<float> bases_;
  mutable Features basesWeights_;
};

}  // namespace

std::shared_ptr<ConceptIndex> openShortlistIndex(std::shared_ptr<const TensorStore> tensors,
                                                 const IndexConfig& config) {
  return std::make_shared<ShortlistIndex>(tensors, config);
}

}  // namespace bertmcn
