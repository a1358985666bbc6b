// One training step, in three jobs so that predictions can run between them. The loop is in lib/training.
#pragma once

#include "model/heads.h"
#include "train/losses.h"
#include "train/sparse_rows.h"

namespace bertmcn {

// Registers a tensor for training. The rules for which are trained, and how, are in lib/model/parameters.ts.
struct ParameterSpec {
  std::string name;
  std::shared_ptr<const TensorStore> store;
  std::string tensor;  // its name in `store`
  RateGroup group;
  bool decays;
  bool sparseRows;  // see SparseRows
};

// One term of a batch's loss.
struct Objective {
  Head head;
  Loss loss;
  double weight;
};

// Owns the optimizer's state. A subclass supplies the network that the heads read.
class Trainer {
 public:
  virtual ~Trainer();

  // Runs the network once, and sums the objectives' weighted losses. `seed` decides the dropout.
  void forward(const Batch& batch, const std::vector<Objective>& objectives, uint64_t seed);
  void backward();
  void update(const Rates& rates);
  // The loss of each step since the last call. Reading them waits for a GPU, which a step never does.
  Tensor takeLosses();

  // Each objective's scores, without dropout or gradients.
  std::vector<Scores> score(const Batch& batch, const std::vector<Objective>& objectives);

  // Valid between `backward` and `update`. Undefined for a name that was not registered.
  Tensor gradient(const std::string& name) const;

  // Overwrites each parameter, in place, with the tensor of its name in `store`.
  void loadWeights(const TensorStore& store);

  // Shares AdamW's moments with `store`, as `mean.NAME` and `square.NAME`, or copies them from it.
  void exportMoments(TensorStore& store) const;
  void importMoments(const TensorStore& store, int64_t steps);

  const Placement placement;

 protected:
  Trainer(Placement placement, const std::vector<ParameterSpec>& parameters);

  // The network's forward pass. There is a `seed` in a training step, and none in validation.
  virtual Encoding encode(const Batch& batch, Outputs outputs, std::optional<uint64_t> seed) = 0;
  virtual void weightsChanged() {}

  // Null unless `table` was registered with `sparseRows`.
  SparseRows* sparseRowsOf(const Tensor& table);

 private:
  std::vector<Parameter> dense_;
  std::vector<SparseRows> sparse_;
  Tensor loss_;
  std::vector<Tensor> losses_;
  int64_t steps_ = 0;
};

}  // namespace bertmcn
