// Trains only those rows of an embedding table that batches have used. A row that has never had a gradient
// has no momentum, so without weight decay this equals AdamW on the whole table.
#pragma once

#include "runtime/tensor_store.h"
#include "train/optimizer.h"

namespace bertmcn {

class SparseRows {
 public:
  SparseRows(std::string name, Tensor table, RateGroup group);

  bool trains(const Tensor& table) const { return table.is_same(table_); }

  // The rows for `ids`, [T, H], with gradients to `parameter`.
  Tensor lookUp(const Tensor& ids);

  // Copies the trained rows into the table, after an update.
  void writeBack() { table_.index_copy_(0, ids_, parameter.value); }
  // Overwrites the table with the one in `store`, and the trained rows with it.
  void loadWeights(const TensorStore& store);

  // The gradient as the whole table would have it.
  Tensor gradient() const { return toDense(parameter.value.grad()); }

  // The moments are exported in the whole table's shape. `order.NAME` goes with them, giving each token's row
  // in `parameter` or -1, because the order of the rows decides how the gradients' norm rounds.
  void exportMoments(TensorStore& store) const;
  void importMoments(const TensorStore& store);

  Parameter parameter;  // the rows in use

 private:
  void add(const std::vector<int64_t>& ids);
  Tensor toDense(const Tensor& rows) const { return at::zeros_like(table_).index_copy_(0, ids_, rows); }

  const Tensor table_;
  Tensor ids_;                  // the token of each row in use
  std::vector<int64_t> rowOf_;  // by token; -1 until it is used
};

}  // namespace bertmcn
