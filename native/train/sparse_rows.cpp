#include "train/sparse_rows.h"

namespace bertmcn {

SparseRows::SparseRows(std::string name, Tensor table, RateGroup group)
    : parameter{std::move(name), table.new_empty({0, table.size(1)}), group, /*decays=*/false},
      table_(std::move(table)),
      ids_(at::empty({0}, table_.options().dtype(at::kLong))),
      rowOf_(table_.size(0), -1) {}

Tensor SparseRows::lookUp(const Tensor& ids) {
  std::vector<int64_t> rows, unseen;
  for (const int64_t id : elements<int64_t>(ids)) {
    if (rowOf_[id] < 0) {
      rowOf_[id] = ids_.size(0) + unseen.size();
      unseen.push_back(id);
    }
    rows.push_back(rowOf_[id]);
  }
  if (!unseen.empty()) add(unseen);
  return at::embedding(parameter.value, upload(at::tensor(rows), ids_.device()));
}

void SparseRows::add(const std::vector<int64_t>& unseen) {
  const at::NoGradGuard noGrad;
  const Tensor ids = upload(at::tensor(unseen), ids_.device());
  const Tensor rows = table_.index_select(0, ids);
  ids_ = at::cat({ids_, ids});
  parameter.value = at::cat({parameter.value, rows}).requires_grad_();
  parameter.mean = at::cat({parameter.mean, at::zeros_like(rows)});
  parameter.square = at::cat({parameter.square, at::zeros_like(rows)});
}

void SparseRows::loadWeights(const TensorStore& store) {
  table_.copy_(store.get(parameter.name, table_.sizes()));
  parameter.value.copy_(table_.index_select(0, ids_));
}

void SparseRows::exportMoments(TensorStore& store) const {
  store.set("mean." + parameter.name, toDense(parameter.mean));
  store.set("square." + parameter.name, toDense(parameter.square));
  store.set("order." + parameter.name, at::tensor(rowOf_).to(at::kFloat));
}

void SparseRows::importMoments(const TensorStore& store) {
  const Tensor order = store.get("order." + parameter.name, {table_.size(0)}).cpu();
  const Tensor used = order.ge(0).nonzero().squeeze(1);
  const Tensor ids = used.index_select(0, order.index_select(0, used).argsort());
  const auto rowsOf = [&](const Tensor& whole) {
    return whole.index_select(0, ids.to(whole.device())).to(table_.options());
  };
  parameter.mean = rowsOf(store.get("mean." + parameter.name, table_.sizes()));
  parameter.square = rowsOf(store.get("square." + parameter.name, table_.sizes()));
  parameter.value = rowsOf(table_).requires_grad_();
  ids_ = ids.to(ids_.device());
  std::ranges::fill(rowOf_, -1);
  for (int64_t row = 0; const int64_t id : elements<int64_t>(ids)) rowOf_[id] = row++;
}

}  // namespace bertmcn
