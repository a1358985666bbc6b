#include "search/shortlist_tables.h"

#include "search/features.h"
#include "search/trigram_index.h"

namespace bertmcn {
namespace {

using kernels::kCodeBlock;
using Tables = std::vector<std::pair<std::string, Tensor>>;

// Calls `visit` with each entry's number and vector: a row of no concept, or a concept's centroid. Where a
// concept has both a learnt row and texts, its score depends on both, so it gets their mean.
template <typename Visit>
void forEachEntry(const ConceptRows& rows, const Tensor& matrix, const Visit& visit) {
  const EntryLayout layout(rows);
  std::vector<float> vector(rows.width);
  const auto add = [&, values = matrix.const_data_ptr<at::Half>()](int64_t row, float factor) {
    for (int64_t i = 0; i < rows.width; ++i) vector[i] += factor * values[row * rows.width + i];
  };
  for (const int32_t id : rows.indexed) {
    const int32_t first = rows.starts[id], end = rows.starts[id + 1];
    const float share = rows.counts[first] < 0 && end > first + 1 ? 0.5f : 1;
    std::ranges::fill(vector, 0.0f);
    for (int32_t row = first; row < end; ++row)
      add(row, rows.counts[row] < 0 ? share : share / std::max(rows.norms[id], kMinNorm));
    visit(id, vector);
  }
  for (int64_t i = 0; i < layout.backgroundRows; ++i) {
    std::ranges::fill(vector, 0.0f);
    add(rows.starts[rows.concepts] + i, 1);
    visit(layout.firstBackground() + i, vector);
  }
}

// An entry x is stored as the signs of r = x - mean, and its product with a query q is estimated as
//   q . mean + mean . r + scale * ((q - mean) . (signs * spread))
// where the scale makes the estimate exact for q = x, as in RaBitQ.
Tables codeTables(const ConceptRows& rows, const Tensor& matrix) {
  const EntryLayout layout(rows);
  const int64_t width = rows.width, count = std::ssize(rows.indexed) + layout.backgroundRows;
  std::vector<double> sums(width), squares(width);
  forEachEntry(rows, matrix, [&](int64_t, const std::vector<float>& x) {
    for (int64_t i = 0; i < width; ++i) {
      sums[i] += x[i];
      squares[i] += x[i] * x[i];
    }
  });
  const Tensor axes = emptyCpu({2, width}), codes = filled<int8_t>({layout.blocks, width / 8, kCodeBlock}, 0);
  const Tensor scales = filled({layout.entries()}, 0.0f), offsets = filled({layout.entries()}, 0.0f);
  float *mean = axes.data_ptr<float>(), *spread = mean + width;
  for (int64_t i = 0; i < width; ++i) {
    mean[i] = sums[i] / count;
    spread[i] = std::sqrt(std::max(0.0, squares[i] / count - sums[i] / count * sums[i] / count));
  }
  forEachEntry(rows, matrix, [&](int64_t entry, const std::vector<float>& x) {
    int8_t* code = codes.data_ptr<int8_t>() + entry / kCodeBlock * codes.stride(0) +
                   kernels::codePlace(entry % kCodeBlock);
    float squared = 0, coded = 0, offset = 0;
    for (int64_t i = 0; i < width; ++i) {
      const float r = x[i] - mean[i];
      code[i / 8 * kCodeBlock] |= (r > 0) << i % 8;
      squared += r * r;
      coded += std::abs(r) * spread[i];
      offset += mean[i] * r;
    }
    scales.data_ptr<float>()[entry] = coded > 0 ? squared / coded : 0;
    offsets.data_ptr<float>()[entry] = offset;
  });
  return {{"codes", codes}, {"code_scales", scales}, {"code_offsets", offsets}, {"code_axes", axes}};
}

// Merges each trigram's rows into one posting for each of their concepts.
Tables postingTables(const ConceptRows& rows, const TrigramIndex& trigrams, std::span<const int32_t> owners) {
  std::vector<int32_t> ids, frequencies, starts{0}, postings;
  for (int32_t id = 0; id < TrigramIndex::kBuckets; ++id) {
    const int32_t first = trigrams.starts[id], end = trigrams.starts[id + 1];
    if (first == end) continue;
    for (const int32_t row : std::span(trigrams.rows).subspan(first, end - first)) {
      if (owners[row] == rows.concepts) break;
      const int32_t posting =
          owners[row] << kPostingShift |
          std::min<int32_t>(UINT8_MAX, std::lrint(trigrams.inverseNorms[row] / kPostingStep));
      if (std::ssize(postings) > starts.back() && postings.back() >> kPostingShift == owners[row])
        postings.back() = std::max(postings.back(), posting);
      else
        postings.push_back(posting);
    }
    ids.push_back(id);
    frequencies.push_back(end - first);
    starts.push_back(postings.size());
  }
  return {{"gram_ids", at::tensor(ids)},
          {"gram_frequencies", at::tensor(frequencies)},
          {"gram_starts", at::tensor(starts)},
          {"gram_postings", at::tensor(postings)},
          {"row_gram_scales", at::tensor(trigrams.inverseNorms)}};
}

}  // namespace

std::vector<std::string> addShortlistTables(TensorStore& tensors, int64_t concepts) {
  const ConceptRows rows(tensors, concepts, /*cosine=*/true);
  if (rows.width % kernels::kCodeGrain != 0 || rows.width > kernels::kMaxCodeWidth ||
      concepts > INT32_MAX >> kPostingShift)
    return {};
  std::vector<std::string> names;
  for (const Tables& tables : {codeTables(rows, tensors.get("rows")),
                               postingTables(rows, TrigramIndex(trigramsOfRows(tensors)),
                                             elements<int32_t>(tensors.get("row_concepts")))}) {
    for (const auto& [name, tensor] : tables) {
      tensors.set(name, tensor);
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace bertmcn
