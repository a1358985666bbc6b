#include "search/concept_index.h"

#include "kernels/kernels.h"

namespace bertmcn {

Ranking ConceptIndex::rank(const Tensor& vectors, const Query& query, const Scorer& scorer,
                           int64_t count) const {
  if (vectors.size(1) != rows_.width) throw Failure("BAD_MODEL", "The head does not belong to this encoder.");
  for (const Trigrams* sets : {&query.trigrams, &query.oovTrigrams}) {
    sets->check();
    TORCH_CHECK(sets->size() == vectors.size(0), "the query does not fit the batch");
  }
  TORCH_CHECK(!query.allowed.defined() || query.allowed.numel() == rows_.concepts,
              "the scope does not fit the index");
  const Ranking ranking(vectors.size(0), count);
  // The first check keeps us from reading a file that was cut short, and the second from trusting what we
  // read.
  tensors_->requireUnchanged();
  fill(ranking, rows_.cosine ? normalizeRows(vectors).contiguous() : vectors, query, scorer);
  tensors_->requireUnchanged();
  return ranking;
}

std::shared_ptr<ConceptIndex> openIndex(std::shared_ptr<const TensorStore> tensors,
                                        const IndexConfig& config) {
  if (!config.placement.device.is_cpu()) return openDeviceIndex(tensors, config);
  const bool shortlists = !config.exact && kernels::best() && tensors->has("codes");
  return shortlists ? openShortlistIndex(tensors, config) : openExactIndex(tensors, config);
}

}  // namespace bertmcn
