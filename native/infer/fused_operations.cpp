#include "infer/fused_operations.h"

#include "kernels/packed_attention.h"

namespace bertmcn {
namespace {

void add(float* to, const float* from, int64_t width, float factor = 1) {
#pragma omp simd
  for (int64_t i = 0; i < width; ++i) to[i] += factor * from[i];
}

class PackedOperations final : public FusedOperations {
 public:
  PackedOperations(const Network& network, const kernels::Kernels& kernels)
      : FusedOperations(network.config.encoder, kernels) {
    network.tensors->requireUnchanged();
    for (const LayerWeights& layer : network.layers) {
      for (const Linear* linear : layer.linears())
        packed_.try_emplace(linear, kernels, linear->weight, linear->bias);
      network.tensors->evict();
    }
  }

 private:
  std::vector<Tensor> multiply(const Tensor& x, Linears linears, const Epilogue& epilogue) const override {
    std::vector<Tensor> results;
    for (const Linear* linear : linears) results.push_back(packed_.at(linear).multiply(x, epilogue));
    return results;
  }

  std::map<const Linear*, PackedMatrix> packed_;
};

}  // namespace

Tensor FusedOperations::embed(const Embeddings& tables, const Batch& batch) const {
  const int64_t width = config_.hiddenSize;
  const auto ids = elements<int64_t>(batch.ids), positions = elements<int64_t>(batch.positions);
  const auto rowOf = [width](const Tensor& table, int64_t row) {
    return elements<float>(table).data() + row * width;
  };
  const auto valueAt = [](const Tensor& marks, size_t token) -> int64_t {
    return marks.defined() ? elements<int64_t>(marks)[token] : 0;
  };
  const Tensor out = emptyCpu({std::ssize(ids), width});
  for (size_t token = 0; token < ids.size(); ++token) {
    float* row = rowOf(out, token);
    std::copy_n(rowOf(tables.words, ids[token]), width, row);
    if (tables.types.defined()) add(row, rowOf(tables.types, valueAt(batch.segments, token)), width);
    if (const int64_t type = valueAt(batch.semanticTypes, token))
      add(row, rowOf(tables.semanticTypes, type), width);
    add(row, rowOf(tables.positions, positions[token] + config_.positionOffset), width);
    kernels_.normalize(row, rowOf(tables.norm.weight, 0), rowOf(tables.norm.bias, 0), width, tables.norm.eps);
  }
  return out;
}

Tensor FusedOperations::mean(const Tensor& x, const Batch& batch) const {
  const int64_t width = config_.hiddenSize;
  const Tensor out = filled({batch.size(), width}, 0.0f);
  const float* token = elements<float>(x).data();
  float* sums = out.data_ptr<float>();
  for (const int64_t length : elements<int64_t>(batch.lengths)) {
    for (int64_t place = 0; place < length; ++place, token += width) add(sums, token, width, 1.0f / length);
    sums += width;
  }
  return out;
}

Tensor FusedOperations::attend(const Tensor& queries, const Tensor& x, const LayerWeights& layer,
                               const AttentionContext& context) const {
  std::vector<Tensor> kvq;
  if (queries.is_same(x)) {
    kvq = multiply(x, {&layer.key, &layer.value, &layer.query}, {});
  } else {
    kvq = multiply(x, {&layer.key, &layer.value}, {});
    kvq.push_back(multiply(queries, {&layer.query}, {})[0]);
  }
  const Batch& batch = context.batch;
  const Tensor bias = context.relativeBias.defined() ? context.relativeBias.contiguous() : Tensor();
  return PackedAttention{kvq[2],        kvq[0], kvq[1], batch.lengths, batch.starts, batch.longest,
                         config_.heads, bias,   {}}
      .forward(kernels_);
}

Tensor FusedOperations::activate(const Tensor& x, const Linear& linear) const {
  return multiply(x, {&linear}, {.activation = kernelActivation(config_.activation)})[0];
}

Tensor FusedOperations::addAndNormalize(const Tensor& x, const Linear& linear, const Tensor& residual,
                                        const LayerNorm& norm) const {
  const Tensor out = multiply(x, {&linear}, {.residual = elements<float>(residual).data()})[0];
  float* rows = out.data_ptr<float>();
  const float *weight = norm.weight.data_ptr<float>(), *bias = norm.bias.data_ptr<float>();
  const int64_t width = config_.hiddenSize;
  at::parallel_for(0, out.size(0), 16, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row)
      kernels_.normalize(rows + row * width, weight, bias, width, norm.eps);
  });
  return out;
}

std::unique_ptr<Operations> packOperations(const Network& network, const kernels::Kernels& kernels) {
  return std::make_unique<PackedOperations>(network, kernels);
}

}  // namespace bertmcn
