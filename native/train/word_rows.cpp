#include "train/word_rows.h"

namespace bertmcn {

WordRows::WordRows(Tensor table)
    : parameter{table.new_empty({0, table.size(1)}), /*inHead=*/false, /*decays=*/false},
      table_(std::move(table)),
      ids_(at::empty({0}, table_.options().dtype(at::kLong))),
      rowOf_(table_.size(0), -1) {}

Tensor WordRows::lookUp(const Batch& batch) {
  std::vector<int64_t> rows, fresh;
  for (const int64_t id : elements<int64_t>(batch.ids)) {
    if (rowOf_[id] < 0) {
      rowOf_[id] = ids_.size(0) + fresh.size();
      fresh.push_back(id);
    }
    rows.push_back(rowOf_[id]);
  }
  if (!fresh.empty()) add(fresh);
  return at::embedding(parameter.value, upload(at::tensor(rows), ids_.device()));
}

void WordRows::add(const std::vector<int64_t>& fresh) {
  const at::NoGradGuard noGrad;
  const Tensor ids = upload(at::tensor(fresh), ids_.device());
  const Tensor rows = table_.index_select(0, ids);
  ids_ = at::cat({ids_, ids});
  parameter.value = at::cat({parameter.value, rows}).requires_grad_();
  parameter.mean = at::cat({parameter.mean, at::zeros_like(rows)});
  parameter.square = at::cat({parameter.square, at::zeros_like(rows)});
}

void WordRows::exportMoments(Tensors& store, const std::string& name) const {
  store.set("mean." + name, spread(parameter.mean));
  store.set("square." + name, spread(parameter.square));
  store.set("order." + name, at::tensor(rowOf_).to(at::kFloat));
}

void WordRows::importMoments(const Tensors& store, const std::string& name) {
  const Tensor order = store.get("order." + name, {table_.size(0)}).cpu();
  const Tensor used = order.ge(0).nonzero().squeeze(1);
  const Tensor ids = used.index_select(0, order.index_select(0, used).argsort());
  const auto rowsOf = [&](const Tensor& whole) {
    return whole.index_select(0, ids.to(whole.device())).to(table_.options());
  };
  parameter.mean = rowsOf(store.get("mean." + name, table_.sizes()));
  parameter.square = rowsOf(store.get("square." + name, table_.sizes()));
  parameter.value = rowsOf(table_).requires_grad_();
  ids_ = ids.to(ids_.device());
  std::ranges::fill(rowOf_, -1);
  for (int64_t row = 0; const int64_t id : elements<int64_t>(ids)) rowOf_[id] = row++;
}

}  // namespace bertmcn
