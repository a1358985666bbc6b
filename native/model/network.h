// The encoder network: embeddings, transformer layers, pooling and the highway layer. It has no head.
#pragma once

#include "model/encoding.h"
#include "model/operations.h"

namespace bertmcn {

enum class Pooling { kCls, kMean };
enum class Precision { kFp32, kFp16, kInt8 };
enum class HighwayGate { kNone, kSoftmax, kSigmoid };

struct NetworkConfig {
  EncoderConfig encoder;
  Pooling pooling;
  HighwayGate gate;
  bool pooler;  // BERT's dense layer and tanh after the pooling
};

class Network {
 public:
  // Shares the tensors, so what training changes in them shows here.
  Network(std::shared_ptr<TensorStore> tensors, const NetworkConfig& config);

  // Refuses ids and lengths that the embedding tables cannot serve.
  void check(const Batch& batch) const;

  // Prediction's whole forward pass, without gradients.
  Encoding encode(const Batch& batch, Precision precision, Outputs outputs) const;

  // The stages of that pass, in order. Training calls them itself, so that it can skip the frozen ones.
  Tensor embed(const Batch& batch, const Operations& ops) const;
  // Runs layers [from, to). With `firstOnly`, the last of them computes only each phrase's first token.
  Tensor transform(Tensor x, const Batch& batch, const Operations& ops, int64_t from, int64_t to,
                   bool firstOnly = false) const;
  // Runs the remaining layers on `x`, the input of layer `from`, and pools if `outputs` asks for it.
  Encoding encodeFrom(int64_t from, const Tensor& x, const Batch& batch, const Operations& ops,
                      Outputs outputs) const;

  // The operations that `encode` uses at each precision. Where fp32 has none, it uses the plain ones.
  std::map<Precision, std::unique_ptr<Operations>> prepared;

  const std::shared_ptr<TensorStore> tensors;
  const NetworkConfig config;
  const Placement placement;
  const Embeddings embeddings;
  std::vector<LayerWeights> layers;

 private:
  struct Highway {
    Linear transform, gate;
  };

  const Operations& operations(Precision precision) const;
  Tensor relativeBias(int64_t length) const;
  Tensor highway(const Tensor& pooled) const;

  Tensor relativeBuckets_;
  std::optional<Linear> pooler_;
  std::optional<Highway> highway_;
  const Operations plain_;
};

}  // namespace bertmcn
