// The encoder's configuration and weights, named as in Hugging Face's BertModel.
#pragma once

#include "runtime/tensor_store.h"

namespace bertmcn {

enum class Activation { kGelu, kGeluTanh, kRelu };

// RoBERTa differs from BERT by `positionOffset`; MPNet also has `relativeBuckets` and no token types.
struct EncoderConfig {
  int64_t vocabSize, hiddenSize, layers, heads, intermediateSize;
  int64_t maxPositions, positionOffset, typeVocabSize, relativeBuckets;
  int64_t semanticTypes;  // rows of UmlsBERT's table, else 0
  double layerNormEps, hiddenDropout, attentionDropout;
  Activation activation;
};

struct Linear {
  Linear(const TensorStore& tensors, const std::string& name, int64_t inputs, int64_t outputs)
      : weight(tensors.get(name + ".weight", {outputs, inputs})),
        bias(tensors.get(name + ".bias", {outputs})) {}
  Tensor operator()(const Tensor& x) const { return at::linear(x, weight, bias); }

  Tensor weight, bias;
};

struct LayerNorm {
  LayerNorm(const TensorStore& tensors, const std::string& name, const EncoderConfig& config)
      : weight(tensors.get(name + ".weight", {config.hiddenSize})),
        bias(tensors.get(name + ".bias", {config.hiddenSize})),
        eps(config.layerNormEps) {}
  Tensor operator()(const Tensor& x) const { return at::layer_norm(x, weight.sizes(), weight, bias, eps); }

  Tensor weight, bias;
  double eps;
};

struct Embeddings {
  Embeddings(const TensorStore& tensors, const EncoderConfig& c)
      : words(tensors.get("embeddings.word_embeddings.weight", {c.vocabSize, c.hiddenSize})),
        positions(tensors.get("embeddings.position_embeddings.weight", {c.maxPositions, c.hiddenSize})),
        types(c.typeVocabSize > 0
                  ? tensors.get("embeddings.token_type_embeddings.weight", {c.typeVocabSize, c.hiddenSize})
                  : Tensor()),
        semanticTypes(c.semanticTypes > 0 ? tensors.get("embeddings.tui_type_embeddings.weight",
                                                        {c.semanticTypes, c.hiddenSize})
                                          : Tensor()),
        norm(tensors, "embeddings.LayerNorm", c) {}

  Tensor words, positions, types;
  Tensor semanticTypes;  // row 0 is "no type": it is never added, and never learnt
  LayerNorm norm;
};

struct LayerWeights {
  LayerWeights(const TensorStore& tensors, const std::string& prefix, const EncoderConfig& c)
      : query(tensors, prefix + "attention.self.query", c.hiddenSize, c.hiddenSize),
        key(tensors, prefix + "attention.self.key", c.hiddenSize, c.hiddenSize),
        value(tensors, prefix + "attention.self.value", c.hiddenSize, c.hiddenSize),
        attentionOutput(tensors, prefix + "attention.output.dense", c.hiddenSize, c.hiddenSize),
        attentionNorm(tensors, prefix + "attention.output.LayerNorm", c),
        intermediate(tensors, prefix + "intermediate.dense", c.hiddenSize, c.intermediateSize),
        output(tensors, prefix + "output.dense", c.intermediateSize, c.hiddenSize),
        outputNorm(tensors, prefix + "output.LayerNorm", c) {}

  std::vector<const Linear*> linears() const {
    return {&query, &key, &value, &attentionOutput, &intermediate, &output};
  }

  Linear query, key, value, attentionOutput;
  LayerNorm attentionNorm;
  Linear intermediate, output;
  LayerNorm outputNorm;
};

}  // namespace bertmcn
