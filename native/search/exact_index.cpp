// The index that compares a phrase with every row on the CPU, so that every concept in scope is a candidate.
#include "kernels/matrices.h"
#include "runtime/parallel_for.h"
#include "search/concept_index.h"

namespace bertmcn {
namespace {

constexpr int64_t kRowsInBlock = 2048;    // rows that are widened from fp16 at a time
constexpr int64_t kMaxScores = 16 << 20;  // similarities that are held at a time
constexpr int64_t kMaxPacked = 4 << 20;   // elements of the largest matrix that is also kept packed
constexpr int64_t kFewPhrases = 4;        // up to here, reading the rows costs more than multiplying

class ExactIndex final : public ConceptIndex {
 public:
  ExactIndex(std::shared_ptr<const TensorStore> tensors, const IndexConfig& config)
      : ConceptIndex(tensors, config), matrix_(tensors->get("rows")) {
    if (!config.cosine) {
      bias_ = tensors->get("bias", {rows_.size()});
      return;
    }
    if (kernels::best() && matrix_.numel() <= kMaxPacked)
      packed_.emplace(*kernels::best(), matrix_.to(at::kFloat), Tensor());
    trigrams_.emplace(trigramsOfRows(*tensors));
  }

 private:
  void fill(const Ranking& ranking, const Tensor& vectors, const Query& query,
            const Scorer& scorer) const override {
    const int64_t phrases = vectors.size(0), rows = rows_.size();
    const std::vector<int32_t> scoped =
        query.allowed.defined() ? rows_.conceptsIn(query.allowed) : std::vector<int32_t>();
    const int64_t step = std::max<int64_t>(1, kMaxScores / rows);
    for (int64_t first = 0; first < phrases; first += step) {
      const Tensor block = similarities(phrases <= step ? vectors : vectors.slice(0, first, first + step));
      parallelFor(block.size(0), [&](int64_t i) {
        const int64_t phrase = first + i;
        const auto compare = [&](const Trigrams& part) {
          return trigrams_ ? trigrams_->compare(query.trigrams[phrase], part[phrase]) : std::vector<float>();
        };
        const std::vector<float> spelling = compare(query.trigrams), oov = compare(query.oovTrigrams);
        const float* values = elements<float>(block).data() + i * rows;
        const float background = std::reduce(values + rows_.starts[rows_.concepts], values + rows, -INFINITY,
                                             [](float a, float b) { return std::max(a, b); });
        scorer.rank(
            {rows_, query.allowed.defined() ? scoped : rows_.indexed, nullptr, values,
             spelling.empty() ? nullptr : spelling.data(), oov.empty() ? nullptr : oov.data(), background},
            phrase, ranking);
      });
    }
  }

  // Each phrase's cosine to each row, or a classifier's logits: [B, rows].
  Tensor similarities(const Tensor& vectors) const {
    if (!rows_.cosine) return at::linear(vectors, matrix_, bias_);
    const int64_t phrases = vectors.size(0), width = rows_.width, rows = rows_.size();
    if (packed_ && phrases > kFewPhrases) return packed_->multiply(vectors);
    const Tensor scores = emptyCpu({phrases, rows});
    const kernels::Kernels* kernels = kernels::best();
    if (kernels && phrases <= kFewPhrases && width % kernels::kGrain == 0) {
      const auto* halves = reinterpret_cast<const uint16_t*>(matrix_.const_data_ptr<at::Half>());
      const float* queries = vectors.data_ptr<float>();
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
    for (int64_t first = 0; first < rows; first += kRowsInBlock) {
      const Tensor columns = matrix_.slice(0, first, first + kRowsInBlock).to(at::kFloat).t();
      scores.slice(1, first, first + kRowsInBlock)
          .copy_(kernels ? multiplyUnpacked(*kernels, vectors, columns, {}) : vectors.mm(columns));
    }
    return scores;
  }

  Tensor matrix_, bias_;
  std::optional<PackedMatrix> packed_;  // the same rows, where they are few enough to hold twice
  std::optional<TrigramIndex> trigrams_;
};

}  // namespace

std::shared_ptr<ConceptIndex> openExactIndex(std::shared_ptr<const TensorStore> tensors,
                                             const IndexConfig& config) {
  return std::make_shared<ExactIndex>(tensors, config);
}

}  // namespace bertmcn
