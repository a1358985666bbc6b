#include "search/concept_index.h"

#include "runtime/parallel_for.h"

namespace bertmcn {
namespace {

constexpr int64_t kRowsInBlock = 2048;    // rows that are widened from fp16 at a time
constexpr int64_t kMaxScores = 16 << 20;  // similarities that are held at a time
constexpr int64_t kMaxPacked = 4 << 20;   // elements of the largest matrix that is also kept packed
constexpr int64_t kFewPhrases = 4;        // up to here, reading the rows costs more than multiplying

template <typename T>
std::vector<T> toVector(const Tensor& tensor) {
  const auto values = elements<T>(tensor);
  return {values.begin(), values.end()};
}

// Each row's concept, or `concepts` for none.
std::vector<int32_t> ownersOf(const TensorStore& tensors, int64_t concepts) {
  const Tensor rows = tensors.get("rows");
  if (rows.dim() != 2 || rows.numel() == 0) throw Failure("BAD_MODEL", "The head's rows are not a matrix.");
  const auto owners = toVector<int32_t>(tensors.get("row_concepts", {rows.size(0)}));
  if (!std::ranges::is_sorted(owners) || owners.front() < 0 || owners.back() > concepts ||
      concepts >= INT32_MAX) {
    throw Failure("BAD_MODEL", "The head's rows do not belong to these concepts.");
  }
  return owners;
}

}  // namespace

ConceptIndex::ConceptIndex(const TensorStore& tensors, int64_t concepts, bool cosine, Placement where)
    : placement(where), cosine_(cosine), concepts_(concepts), rows_(tensors.get("rows").to(where.device)) {
  const std::vector<int32_t> owners = ownersOf(tensors, concepts);
  const int64_t rows = rows_.size(0);
  TORCH_CHECK(rows_.scalar_type() == (cosine ? at::kHalf : at::kFloat),
              "the head's rows are of another type");
  starts_.resize(concepts + 2);
  for (const int32_t owner : owners) ++starts_[owner + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int32_t id = 0; id < concepts; ++id) {
    if (starts_[id] < starts_[id + 1]) indexed_.push_back(id);
  }
  counts_ = toVector<int32_t>(tensors.get("row_counts", {rows}));
  if (!cosine_) {
    const auto twice = std::ranges::adjacent_find(owners);
    if (twice != owners.end() && *twice < concepts)
      throw Failure("BAD_MODEL", "The classifier has two rows for one concept.");
    bias_ = tensors.get("bias", {rows}).to(where.device);
    return;
  }
  if (kernels::best() && rows_.is_cpu() && rows_.numel() <= kMaxPacked)
    packed_.emplace(*kernels::best(), rows_.to(at::kFloat), Tensor());
  norms_ = toVector<float>(tensors.get("concept_norms", {concepts}));
  if (tensors.has("concept_priors")) priors_ = toVector<float>(tensors.get("concept_priors", {concepts}));
  logExamples_.resize(concepts + 1);
  for (int64_t row = 0; row < rows; ++row) logExamples_[owners[row]] += std::max(counts_[row], 0);
  for (float& examples : logExamples_) examples = std::log1p(examples);
  trigrams_.emplace(Trigrams{tensors.get("grams"), tensors.get("gram_offsets", {rows + 1})});
}

Tensor ConceptIndex::measureNorms(const TensorStore& tensors, int64_t concepts) {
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

// Each phrase's cosine to each row, or a classifier's logits: [B, rows], on the CPU.
Tensor ConceptIndex::similarities(const Tensor& vectors) const {
  if (!cosine_) return at::linear(vectors, rows_, bias_).cpu();
  const Tensor units = normalizeRows(vectors).contiguous();
  const int64_t phrases = units.size(0), width = units.size(1), rows = rows_.size(0);
  if (packed_ && phrases > kFewPhrases) return packed_->multiply(units);
  Tensor scores = rows_.is_cpu() ? emptyCpu({phrases, rows}) : units.new_empty({phrases, rows});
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

std::vector<int32_t> ConceptIndex::conceptsIn(const Tensor& allowed) const {
  TORCH_CHECK(allowed.numel() == concepts_, "the scope does not fit the index");
  const auto mask = elements<uint8_t>(allowed);
  std::vector<int32_t> ids;
  std::ranges::copy_if(indexed_, std::back_inserter(ids), [&](int32_t id) { return mask[id] != 0; });
  return ids;
}

void ConceptIndex::search(const Tensor& vectors, const Query& query,
                          const std::function<void(int64_t, const Candidates&)>& visit) const {
  const int64_t phrases = vectors.size(0), rows = rows_.size(0);
  if (vectors.size(1) != rows_.size(1))
    throw Failure("BAD_MODEL", "The head does not belong to this encoder.");
  for (const Trigrams* sets : {&query.trigrams, &query.oovTrigrams}) {
    sets->check();
    TORCH_CHECK(sets->size() == phrases, "the query does not fit the batch");
  }
  const std::vector<int32_t> scoped =
      query.allowed.defined() ? conceptsIn(query.allowed) : std::vector<int32_t>();

  const int64_t step = std::max<int64_t>(1, kMaxScores / rows);
  for (int64_t first = 0; first < phrases; first += step) {
    const Tensor block = similarities(phrases <= step ? vectors : vectors.slice(0, first, first + step));
    const float* values = elements<float>(block).data();
    parallelFor(block.size(0), [&](int64_t i) {
      const int64_t phrase = first + i;
      const auto compare = [&](const Trigrams& part) {
        return trigrams_ ? trigrams_->compare(query.trigrams[phrase], part[phrase]) : std::vector<float>();
      };
      visit(phrase, {*this, query.allowed.defined() ? scoped : indexed_, values + i * rows,
                     compare(query.trigrams), compare(query.oovTrigrams)});
    });
  }
}

int32_t Candidates::closestRow(int32_t id, const Features& weights) const {
  int32_t closest = -1;
  float best = -INFINITY;
  for (int32_t row = index.starts_[id]; index.cosine_ && row < index.starts_[id + 1]; ++row) {
    const float closeness = weights.nearest * similarities[row] +
                            weights.spelling * (spelling.empty() ? 0 : spelling[row]) +
                            weights.oov * (oov.empty() ? 0 : oov[row]);
    if (index.counts_[row] >= 0 && closeness > best) std::tie(best, closest) = std::pair(closeness, row);
  }
  return closest;
}

float Candidates::background() const {
  float best = -INFINITY;
  for (int32_t row = index.starts_[index.concepts_]; row < index.starts_.back(); ++row)
    best = std::max(best, similarities[row]);
  return best;
}

}  // namespace bertmcn
