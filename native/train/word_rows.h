// Trains only the rows of the word table that batches have used. Embeddings get no weight decay, and a row
// that has never had a gradient has no momentum, so this equals AdamW on the whole table.
#pragma once

#include "model/batch.h"
#include "runtime/tensors.h"
#include "train/optimizer.h"

namespace bertmcn {

class WordRows {
 public:
  explicit WordRows(Tensor table);

  // The batch's word vectors, [T, H], with gradients to `parameter`.
  Tensor lookUp(const Batch& batch);

  // Copies the trained rows into the table, or the table's rows back after it was changed.
  void push() { table_.index_copy_(0, ids_, parameter.value); }
  void pull() { parameter.value.copy_(table_.index_select(0, ids_)); }

  // The gradient as the whole table would have it.
  Tensor gradient() const { return spread(parameter.value.grad()); }

  // The moments go as the whole table would have them. With them goes `order.NAME`, each token's row or -1,
  // since the order of the rows decides how the gradients' norm rounds.
  void exportMoments(Tensors& store, const std::string& name) const;
  void importMoments(const Tensors& store, const std::string& name);

  Parameter parameter;

 private:
  void add(const std::vector<int64_t>& ids);
  Tensor spread(const Tensor& rows) const { return at::zeros_like(table_).index_copy_(0, ids_, rows); }

  const Tensor table_;
  Tensor ids_;                  // the token of each row in use
  std::vector<int64_t> rowOf_;  // by token; -1 until it is used
};

}  // namespace bertmcn
