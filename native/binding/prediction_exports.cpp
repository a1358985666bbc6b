#include "binding/exports.h"
#include "binding/specs.h"
#include "infer/int8_weights.h"
#include "infer/precision.h"
#include "infer/torchscript.h"
#include "kernels/matrices.h"
#include "search/concept_index.h"
#include "search/shortlist_tables.h"

namespace bertmcn::binding {
namespace {

NetworkConfig toNetworkConfig(const Argument& config) {
  const Argument encoder = config["encoder"];
  return {
      .encoder = {.vocabSize = encoder["vocabSize"].integer(),
                  .hiddenSize = encoder["hiddenSize"].integer(),
                  .layers = encoder["layers"].integer(),
                  .heads = encoder["heads"].integer(),
                  .intermediateSize = encoder["intermediateSize"].integer(),
                  .maxPositions = encoder["maxPositions"].integer(),
                  .positionOffset = encoder["positionOffset"].integer(),
                  .typeVocabSize = encoder["typeVocabSize"].integer(),
                  .relativeBuckets = encoder["relativeBuckets"].integer(),
                  .semanticTypes = encoder["semanticTypes"].given() ? encoder["semanticTypes"].integer() : 0,
                  .layerNormEps = encoder["layerNormEps"].number(),
                  .hiddenDropout = encoder["hiddenDropout"].number(),
                  .attentionDropout = encoder["attentionDropout"].number(),
                  .activation =
                      encoder["activation"].choice<Activation>({{"gelu", Activation::kGelu},
                                                                {"gelu_tanh", Activation::kGeluTanh},
                                                                {"relu", Activation::kRelu}})},
      .pooling = config["pooling"].choice<Pooling>({{"cls", Pooling::kCls}, {"mean", Pooling::kMean}}),
      .gate = config["gate"].choice<HighwayGate>({{"none", HighwayGate::kNone},
                                                  {"softmax", HighwayGate::kSoftmax},
                                                  {"sigmoid", HighwayGate::kSigmoid}}),
      .pooler = config["pooler"].given() && config["pooler"].flag(),
  };
}

Napi::Value createNetwork(Call call) {
  return submitOn<TensorStore>(
      call, Priority::kBackground,
      [tensors = fromHandle<TensorStore>(call[0]), config = toNetworkConfig(call[1])](TensorStore&) {
        return replyHandle(std::make_shared<Network>(tensors, config), tensors->bytes());
      });
}

Precision toPrecision(const Argument& name) {
  return name.choice<Precision>(
      {{"fp32", Precision::kFp32}, {"fp16", Precision::kFp16}, {"int8", Precision::kInt8}});
}

// Finite weights can still overflow, and a NaN would pass for an answer.
Reply replyFinite(const Tensor& values) {
  const Tensor floats = values.is_cpu() ? values : values.cpu();
  if (!allFinite(floats.contiguous()))
    throw Failure("BAD_MODEL", "The model's weights are not finite numbers.");
  return reply(floats);
}

Napi::Value hasKernels(Call call) {
  const auto network = fromHandle<Network>(call[0]);
  return Napi::Boolean::New(call.Env(), kernelsFor(network->config.encoder, network->placement));
}

// The type and shape of each of these tensors, by name.
Reply replyLayouts(const TensorStore& tensors, const std::vector<std::string>& names) {
  static const std::map<at::ScalarType, const char*> kTypes{
      {at::kChar, "int8"}, {at::kInt, "int32"}, {at::kFloat, "float32"}};
  std::vector<Reply> layouts;
  for (const std::string& name : names) {
    const Tensor tensor = tensors.get(name);
    std::vector<Reply> shape;
    for (const int64_t size : tensor.sizes()) shape.push_back(reply(size));
    layouts.push_back(reply({{"name", replyText(name)},
                             {"dtype", replyText(kTypes.at(tensor.scalar_type()))},
                             {"shape", replyList(std::move(shape))}}));
  }
  return replyList(std::move(layouts));
}

Napi::Value quantize(Call call) {
  return submitOn<Network>(
      call, Priority::kBackground,
      [sample = Tokens(call[1]), tensors = fromHandle<TensorStore>(call[2])](Network& network) {
        return replyLayouts(*tensors, quantizeWeights(network, sample.on(network.placement), *tensors));
      });
}

Napi::Value isPrepared(Call call) {
  return submitOn<Network>(call, Priority::kBackground, [precision = toPrecision(call[1])](Network& network) {
    return reply(network.prepared.contains(precision));
  });
}

Napi::Value prepare(Call call) {
  const auto quantized = Argument(call[2]).given() ? fromHandle<TensorStore>(call[2]) : nullptr;
  return submitOn<Network>(
      call, Priority::kBackground, [precision = toPrecision(call[1]), quantized](Network& network) {
        if (!network.prepared.contains(precision))
          network.prepared.emplace(precision, prepareOperations(network, precision, quantized.get()));
        return reply();
      });
}

// One of the results that `predict` takes from its single pass through the network.
struct Readout {
  Outputs reads;
  std::function<Reply(const Encoding&)> read;
};

Readout toRanking(const Argument& spec) {
  const Argument search = spec["search"], scoring = spec["scoring"], weights = scoring["weights"];
  const auto trigrams = [&](const char* key) {
    return Trigrams{search[key]["grams"].tensor(), search[key]["gramOffsets"].tensor()};
  };
  const auto weight = [&](const char* key) { return static_cast<float>(weights[key].number()); };
  const auto index = fromHandle<ConceptIndex>(search["index"].value());
  const Query query{trigrams("trigrams"), trigrams("oovTrigrams"), search["allowed"].tensorIfGiven()};
  const Scorer scorer{{weight("centroid"), weight("nearest"), weight("spelling"), weight("learnt"),
                       weight("examples"), weight("votes"), weight("oov")},
                      scoring["backgroundIsClass"].flag()};
  const int64_t count = scoring["count"].integer();
  const auto read = [=](const Encoding& encoding) {
    const Ranking ranking = index->rank(encoding.pooled, query, scorer, count);
    return reply({{"concepts", reply(ranking.concepts)},
                  {"probabilities", reply(ranking.probabilities)},
                  {"rows", reply(ranking.rows)},
                  {"features", reply(ranking.features)},
                  {"background", reply(ranking.background)}});
  };
  return {{.pooled = true}, read};
}

Readout toReadout(const Argument& spec) {
  if (spec["search"].given()) return toRanking(spec);
  const Head head = toHead(spec["head"]);
  const bool softmax = spec["softmax"].flag();
  const auto read = [=](const Encoding& encoding) {
    return replyFinite(softmax ? head(encoding).softmax(1) : head(encoding));
  };
  return {head.reads(), read};
}

Napi::Value predict(Call call) {
  return submitOn<Network>(call, Priority::kPrediction,
                           [tokens = Tokens(call[1]), precision = toPrecision(call[2]),
                            readouts = Argument(call[3]).map(toReadout)](Network& network) {
                             Outputs outputs;
                             for (const Readout& readout : readouts) outputs = outputs | readout.reads;
                             const Encoding encoding =
                                 network.encode(tokens.on(network.placement), precision, outputs);
                             std::vector<Reply> replies;
                             for (const Readout& readout : readouts)
                               replies.push_back(readout.read(encoding));
                             return replyList(std::move(replies));
                           });
}

Napi::Value addEmbeddings(Call call) {
  return submitOn<Network>(
      call, Priority::kBackground,
      [tokens = Tokens(call[1]), tensors = fromHandle<TensorStore>(call[2]), name = Argument(call[3]).text(),
       rows = Argument(call[4]).tensor(), precision = toPrecision(call[5])](Network& network) {
        Tensor sums = tensors->get(name);
        const Encoding encoding = network.encode(tokens.on(network.placement), precision, {.pooled = true});
        // On the CPU the sum has a fixed order, and so the same result every time.
        sums.index_add_(0, rows, normalizeRows(encoding.pooled).to(at::kCPU, sums.scalar_type()));
        return reply();
      });
}

Napi::Value measureNorms(Call call) {
  return submitOn<TensorStore>(call, Priority::kBackground,
                               [concepts = Argument(call[1]).integer()](TensorStore& tensors) {
                                 tensors.set("concept_norms", bertmcn::measureNorms(tensors, concepts));
                                 return reply();
                               });
}

Napi::Value addShortlistTables(Call call) {
  return submitOn<TensorStore>(call, Priority::kBackground,
                               [concepts = Argument(call[1]).integer()](TensorStore& tensors) {
                                 return replyLayouts(tensors, bertmcn::addShortlistTables(tensors, concepts));
                               });
}

Napi::Value createIndex(Call call) {
  const Argument given = call[1];
  const IndexConfig config{given["concepts"].integer(), given["cosine"].flag(),
                           given["exact"].given() && given["exact"].flag(), given["placement"].placement()};
  return submitOn<TensorStore>(call, Priority::kBackground,
                               [tensors = fromHandle<TensorStore>(call[0]), config](TensorStore&) {
                                 return replyHandle(openIndex(tensors, config), tensors->bytes());
                               });
}

Napi::Value loadScript(Call call) {
  const Placement placement = Argument(call[1]).placement();
  return submit(call.Env(), Priority::kBackground, placement.threads,
                [path = Argument(call[0]).text(), placement] {
                  return replyHandle(std::make_shared<TorchScriptModel>(path, placement));
                });
}

Napi::Value runScript(Call call) {
  return submitOn<TorchScriptModel>(call, Priority::kPrediction,
                                    [tokens = Tokens(call[1]), padId = Argument(call[2]).integer(),
                                     count = Argument(call[3]).integer()](TorchScriptModel& script) {
                                      const Tensor all = script.classify(tokens.on(script.placement), padId);
                                      const auto [probabilities, concepts] =
                                          all.topk(std::min(count, all.size(1)), 1);
                                      return reply({{"concepts", reply(concepts)},
                                                    {"probabilities", reply(probabilities)},
                                                    {"labels", reply(all.size(1))}});
                                    });
}

}  // namespace

Exports predictionExports() {
  return {{"createNetwork", createNetwork},
          {"hasKernels", hasKernels},
          {"quantize", quantize},
          {"isPrepared", isPrepared},
          {"prepare", prepare},
          {"predict", predict},
          {"addEmbeddings", addEmbeddings},
          {"measureNorms", measureNorms},
          {"addShortlistTables", addShortlistTables},
          {"createIndex", createIndex},
          {"loadScript", loadScript},
          {"runScript", runScript}};
}

}  // namespace bertmcn::binding
