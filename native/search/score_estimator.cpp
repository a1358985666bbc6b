#include "search/score_estimator.h"

#include "search/trigram_index.h"

namespace bertmcn {
namespace {

using kernels::kCodeBlock;

// A trigram that more than this share of the concepts have says little, and costs the most.
constexpr double kCommonTrigram = 0.1;
// Fewer blocks are scanned sooner than a thread starts.
constexpr int64_t kBlocksPerThread = 64;

// The centroid's cosine stands in for the nearest row's too.
float vectorWeight(const Features& weights) {
  return std::max(weights.centroid + weights.nearest, 1e-3f);
}

}  // namespace

std::vector<int32_t> Estimates::highest(int64_t firstBlock, int64_t endBlock, int64_t count) const {
  // At least `count` entries reach the lowest of the `count` highest maxima, so only those need sorting.
  float floor = std::numeric_limits<float>::lowest();
  if (count < endBlock - firstBlock) {
    std::vector<float> sorted(maxima.begin() + firstBlock, maxima.begin() + endBlock);
    std::ranges::nth_element(sorted, sorted.begin() + count - 1, std::greater());
    floor = std::max(floor, sorted[count - 1]);
  }
  std::vector<std::pair<float, int32_t>> above;
  for (int64_t block = firstBlock; block < endBlock; ++block) {
    if (maxima[block] < floor) continue;
    for (int32_t entry = block * kCodeBlock, end = entry + kCodeBlock; entry < end; ++entry) {
      if (values[entry] >= floor) above.emplace_back(-values[entry], entry);
    }
  }
  std::ranges::sort(above);
  std::vector<int32_t> entries(std::min(count, std::ssize(above)));
  for (size_t i = 0; i < entries.size(); ++i) entries[i] = above[i].second;
  return entries;
}

ScoreEstimator::ScoreEstimator(const TensorStore& tensors, const ConceptRows& rows)
    : layout(rows),
      rows_(rows),
      postings_(tensors.reader<int32_t>("gram_postings")),
      codes_(elements<int8_t>(tensors.get("codes", {layout.blocks, rows.width / 8, kCodeBlock}))),
      scales_(elements<float>(tensors.get("code_scales", {layout.entries()}))),
      offsets_(elements<float>(tensors.get("code_offsets", {layout.entries()}))),
      axes_(elements<float>(tensors.get("code_axes", {2, rows.width}))),
      gramIds_(elements<int32_t>(tensors.get("gram_ids"))),
      frequencies_(elements<int32_t>(tensors.get("gram_frequencies", {std::ssize(gramIds_)}))),
      gramStarts_(elements<int32_t>(tensors.get("gram_starts", {std::ssize(gramIds_) + 1}))) {
  TORCH_CHECK(rows.cosine && rows.width % kernels::kCodeGrain == 0, "the codes do not fit the rows");
}

std::vector<float> ScoreEstimator::basesFor(const Features& weights) const {
  std::vector<float> bases(layout.entries(), -INFINITY);
  for (const int32_t id : rows_.indexed) {
    const Features fixed{.learnt = rows_.counts[rows_.starts[id]] < 0 ? 1.0f : 0,
                         .examples = rows_.logExamples[id]};
    bases[id] = vectorWeight(weights) * offsets_[id] + fixed.dot(weights) +
                (rows_.priors.empty() ? 0 : rows_.priors[id]);
  }
  for (int64_t entry = layout.firstBackground(), row = 0; row < layout.backgroundRows; ++entry, ++row)
    bases[entry] = vectorWeight(weights) * offsets_[entry];
  return bases;
}

// The place of a trigram in `gramIds_`, or -1 if no row has it.
int64_t ScoreEstimator::find(int32_t trigram) const {
  const auto found = std::ranges::lower_bound(gramIds_, trigram);
  return found != gramIds_.end() && *found == trigram ? found - gramIds_.begin() : -1;
}

std::vector<TrigramTerm> ScoreEstimator::termsOf(std::span<const int32_t> phrase,
                                                 std::span<const int32_t> oov) const {
  std::vector<TrigramTerm> terms;
  float squares = 0;
  for (const int32_t id : phrase) {
    const int64_t place = find(id);
    terms.push_back({id, squaredWeight(place < 0 ? 0 : frequencies_[place], rows_.size()), 0});
    squares += terms.back().spelling;
  }
  for (TrigramTerm& term : terms) {
    term.spelling /= std::sqrt(squares);
    if (std::ranges::binary_search(oov, term.id)) term.oov = term.spelling;
  }
  return terms;
}

// This counts a concept as if one row had all its trigrams, so it errs on the high side.
void ScoreEstimator::addSpelling(std::span<const TrigramTerm> terms, const Features& weights,
                                 float* values) const {
  const uint32_t last = rows_.concepts - 1;
  for (const auto& [id, spelling, oov] : terms) {
    const int64_t place = find(id), size = place < 0 ? 0 : gramStarts_[place + 1] - gramStarts_[place];
    if (size == 0 || (size > kCommonTrigram * rows_.concepts && oov == 0)) continue;
    const float weight = (weights.spelling * spelling + weights.oov * oov) * kPostingStep;
    for (const uint32_t posting : postings_.read(gramStarts_[place], size))
      values[std::min(posting >> kPostingShift, last)] += weight * static_cast<int32_t>(posting & UINT8_MAX);
  }
}

void ScoreEstimator::estimate(const float* vector, std::span<const TrigramTerm> terms,
                              const Features& weights, std::span<const float> bases, Estimates& out) const {
  const int64_t width = rows_.width;
  std::vector<float> centred(width);
  float total = 0, widest = 1e-20f;
  for (int64_t first = 0; first < width; first += 4) {
    float range = 0;
    for (int64_t i = first; i < first + 4; ++i)
      range += std::abs(centred[i] = (vector[i] - axes_[i]) * axes_[width + i]);
    total += range;
    widest = std::max(widest, range);
  }
  if (!std::isfinite(total)) throw Failure("BAD_MODEL", "The model's weights are not finite numbers.");

  // A table has the products of four dimensions with each pattern of signs, shifted so that the lowest is
  // zero.
  const float step = 2 * widest / kernels::kMaxCodeTerm;
  std::vector<uint8_t> tables(4 * width);
  for (int64_t first = 0; first < width; first += 4) {
    float sums[16] = {0.5f};
    for (int bit = 0; bit < 4; ++bit) {
      const float term = 2 * centred[first + bit] / step;
      for (int signs = 0; signs < 1 << bit; ++signs) {
        sums[signs | 1 << bit] = sums[signs] + std::max(term, 0.0f);
        sums[signs] += std::max(-term, 0.0f);
      }
    }
    std::copy_n(sums, 16, &tables[4 * first]);
  }

  out.values.assign(layout.entries(), 0);
  out.maxima.resize(layout.blocks);
  addSpelling(terms, weights, out.values.data());
  const float weight = vectorWeight(weights);
  at::parallel_for(0, layout.blocks, kBlocksPerThread, [&](int64_t begin, int64_t end) {
    const int64_t entry = begin * kCodeBlock;
    kernels::best()->scanCodes({&codes_[entry * width / 8], tables.data(), &scales_[entry], &bases[entry],
                                end - begin, width, weight * step, -weight * total, &out.values[entry],
                                &out.maxima[begin]});
  });
}

}  // namespace bertmcn
