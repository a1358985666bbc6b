#include "binding/exports.h"
#include "infer/head.h"
#include "infer/precision.h"
#include "infer/script.h"
#include "kernels/matrices.h"
#include "train/targets.h"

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
      .gate = config["gate"].choice<Gate>(
          {{"none", Gate::kNone}, {"softmax", Gate::kSoftmax}, {"sigmoid", Gate::kSigmoid}}),
      .pooler = config["pooler"].given() && config["pooler"].flag(),
  };
}

Napi::Value createNetwork(Call call) {
  return submitOn<Tensors>(call, Priority::kBackground,
                           [tensors = held<Tensors>(call[0]), config = toNetworkConfig(call[1])](Tensors&) {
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
  const auto network = held<Network>(call[0]);
  return Napi::Boolean::New(call.Env(), kernelsFor(network->config.encoder, network->placement));
}

Napi::Value prepare(Call call) {
  const auto sample = Argument(call[2]).given() ? std::optional(Tokens(call[2])) : std::nullopt;
  return submitOn<Network>(
      call, Priority::kBackground, [precision = toPrecision(call[1]), sample](Network& network) {
        if (network.prepared.contains(precision)) return reply();
        const auto batch = sample ? std::optional(sample->on(network.placement)) : std::nullopt;
        network.prepared.emplace(precision, prepareOperations(network, precision, batch));
        return reply();
      });
}

Napi::Value hiddenStates(Call call) {
  return submitOn<Network>(call, Priority::kPrediction,
                           [tokens = Tokens(call[1]), precision = toPrecision(call[2])](Network& network) {
                             return reply(network.hiddenStates(tokens.on(network.placement), precision));
                           });
}

Napi::Value embed(Call call) {
  return submitOn<Network>(
      call, Priority::kPrediction,
      [tokens = Tokens(call[1]), precision = toPrecision(call[2])](Network& network) {
        return replyFinite(unitRows(network.encode(tokens.on(network.placement), precision)));
      });
}

Napi::Value classify(Call call) {
  return submitOn<Network>(call, Priority::kPrediction,
                           [tokens = Tokens(call[1]), precision = toPrecision(call[2]),
                            positions = Argument(call[3]).longsIfGiven()](Network& network) {
                             const Batch batch = tokens.on(network.placement);
                             const Tensor vectors =
                                 positions.defined()
                                     ? network.hiddenStates(batch, precision)
                                           .index_select(0, upload(positions, network.placement.device))
                                     : network.encode(batch, precision);
                             return replyFinite(classifierLogits(*network.tensors, vectors).softmax(1));
                           });
}

Napi::Value embedInto(Call call) {
  return submitOn<Network>(call, Priority::kBackground,
                           [tokens = Tokens(call[1]), tensors = held<Tensors>(call[2]),
                            places = Argument(call[3]).tensor()](Network& network) {
                             Tensor rows = tensors->get("rows");
                             const Tensor units =
                                 unitRows(network.encode(tokens.on(network.placement), Precision::kFp32));
                             // On the CPU the sum has a fixed order, and so the same result every time.
                             rows.index_add_(0, places, units.to(at::kCPU, rows.scalar_type()));
                             return reply();
                           });
}

Napi::Value measureNorms(Call call) {
  return submitOn<Tensors>(call, Priority::kBackground,
                           [concepts = Argument(call[1]).integer()](Tensors& tensors) {
                             tensors.set("concept_norms", Head::measureNorms(tensors, concepts));
                             return reply();
                           });
}

Napi::Value createHead(Call call) {
  const Argument config = call[1];
  return submitOn<Tensors>(call, Priority::kBackground,
                           [concepts = config["concepts"].integer(), cosine = config["cosine"].flag(),
                            placement = config["placement"].placement()](Tensors& tensors) {
                             return replyHandle(std::make_shared<Head>(tensors, concepts, cosine, placement),
                                                tensors.bytes());
                           });
}

Napi::Value rank(Call call) {
  const Argument given = call[3];
  const auto toGrams = [](const Argument& sets) {
    return Grams{sets["grams"].tensor(), sets["gramOffsets"].tensor()};
  };
  Query query{toGrams(given["whole"]),
              toGrams(given["strange"]),
              {},
              given["allowed"].tensorIfGiven(),
              given["count"].integer()};
  const Tensor weights = given["weights"].tensor();
  if (weights.scalar_type() != at::kFloat || weights.numel() != kFeatureCount)
    throw Napi::TypeError::New(call.Env(), "expected a weight for each feature");
  std::ranges::copy(elements<float>(weights), query.weights.begin());

  return submitOn<Network>(call, Priority::kPrediction,
                           [tokens = Tokens(call[1]), head = held<Head>(call[2]), query,
                            precision = toPrecision(call[4])](Network& network) {
                             const Ranking ranking =
                                 head->rank(network.encode(tokens.on(network.placement), precision), query);
                             return reply({{"concepts", reply(ranking.concepts)},
                                           {"probabilities", reply(ranking.probabilities)},
                                           {"rows", reply(ranking.rows)},
                                           {"features", reply(ranking.features)},
                                           {"background", reply(ranking.background)}});
                           });
}

Napi::Value loadScript(Call call) {
  const Placement placement = Argument(call[1]).placement();
  return submit(call.Env(), Priority::kBackground, placement.threads,
                [path = Argument(call[0]).text(), placement] {
                  return replyHandle(std::make_shared<Script>(path, placement));
                });
}

Napi::Value runScript(Call call) {
  return submitOn<Script>(call, Priority::kPrediction,
                          [tokens = Tokens(call[1]), padId = Argument(call[2]).integer(),
                           count = Argument(call[3]).integer()](Script& script) {
                            const Tensor all = script.classify(tokens.on(script.placement), padId);
                            const auto [probabilities, concepts] = all.topk(std::min(count, all.size(1)), 1);
                            return reply({{"concepts", reply(concepts)},
                                          {"probabilities", reply(probabilities)},
                                          {"labels", reply(all.size(1))}});
                          });
}

}  // namespace

Exports predictionExports() {
  return {{"createNetwork", createNetwork},
          {"hasKernels", hasKernels},
          {"prepare", prepare},
          {"hiddenStates", hiddenStates},
          {"embed", embed},
          {"classify", classify},
          {"embedInto", embedInto},
          {"measureNorms", measureNorms},
          {"createHead", createHead},
          {"rank", rank},
          {"loadScript", loadScript},
          {"runScript", runScript}};
}

}  // namespace bertmcn::binding
