#include "baselines/baseline_trainer.h"
#include "binding/exports.h"
#include "binding/specs.h"
#include "train/encoder_trainer.h"

namespace bertmcn::binding {
namespace {

Napi::Value onTrainer(Call call, std::function<Reply(Trainer&)> work) {
  return submitOn<Trainer>(call, Priority::kBackground, std::move(work));
}

ParameterSpec toParameter(const Argument& spec) {
  return {spec["name"].text(),
          fromHandle<TensorStore>(spec["store"].value()),
          spec["tensor"].text(),
          spec["group"].choice<RateGroup>({{"encoder", RateGroup::kEncoder}, {"head", RateGroup::kHead}}),
          spec["decays"].flag(),
          spec["sparseRows"].flag()};
}

Objective toObjective(const Argument& spec) {
  return {toHead(spec["head"]), toLoss(spec["loss"]), spec["weight"].number()};
}

Napi::Value createEncoderTrainer(Call call) {
  const Argument given = call[2];
  EncoderTrainerConfig config{{}, given["dropout"].flag(), given["mixedPrecision"].flag()};
  if (given["frozenLayers"].given()) config.frozenLayers = given["frozenLayers"].integer();
  return submitOn<Network>(
      call, Priority::kBackground,
      [network = fromHandle<Network>(call[0]), parameters = Argument(call[1]).map(toParameter),
       config](Network&) {
        return replyHandle<Trainer>(std::make_shared<EncoderTrainer>(network, parameters, config));
      });
}

Napi::Value createBaselineTrainer(Call call) {
  const Argument given = call[2];
  const BaselineConfig config{given["kind"].choice<BaselineKind>({{"dnorm", BaselineKind::kDnorm},
                                                                  {"logistic", BaselineKind::kLogistic},
                                                                  {"cnn", BaselineKind::kCnn},
                                                                  {"char-cnn", BaselineKind::kCharCnn},
                                                                  {"gru", BaselineKind::kGru}}),
                              given["dropout"].flag(), given["width"].integer()};
  return submitOn<TensorStore>(
      call, Priority::kBackground,
      [tensors = fromHandle<TensorStore>(call[0]), parameters = Argument(call[1]).map(toParameter),
       config](TensorStore&) {
        return replyHandle<Trainer>(std::make_shared<BaselineTrainer>(tensors, parameters, config));
      });
}

Napi::Value forward(Call call) {
  return onTrainer(call, [tokens = Tokens(call[1]), objectives = Argument(call[2]).map(toObjective),
                          seed = Argument(call[3]).integer()](Trainer& trainer) {
    trainer.forward(tokens.on(trainer.placement), objectives, seed);
    return reply();
  });
}

Napi::Value backward(Call call) {
  return onTrainer(call, [](Trainer& trainer) {
    trainer.backward();
    return reply();
  });
}

Napi::Value update(Call call) {
  const Argument given = call[1];
  const Rates rates{given["encoder"].number(), given["head"].number(), given["weightDecay"].number(),
                    given["maxGradientNorm"].number()};
  return onTrainer(call, [rates](Trainer& trainer) {
    trainer.update(rates);
    return reply();
  });
}

Napi::Value takeLosses(Call call) {
  return onTrainer(call, [](Trainer& trainer) { return reply(trainer.takeLosses()); });
}

Napi::Value score(Call call) {
  return onTrainer(call, [tokens = Tokens(call[1]),
                          objectives = Argument(call[2]).map(toObjective)](Trainer& trainer) {
    std::vector<Reply> replies;
    for (const auto& [best, probabilities, losses] : trainer.score(tokens.on(trainer.placement), objectives))
      replies.push_back(
          reply({{"best", reply(best)}, {"probabilities", reply(probabilities)}, {"losses", reply(losses)}}));
    return replyList(std::move(replies));
  });
}

Napi::Value gradient(Call call) {
  return onTrainer(
      call, [name = Argument(call[1]).text()](Trainer& trainer) { return reply(trainer.gradient(name)); });
}

Napi::Value loadWeights(Call call) {
  return onTrainer(call, [store = fromHandle<TensorStore>(call[1])](Trainer& trainer) {
    trainer.loadWeights(*store);
    return reply();
  });
}

Napi::Value exportMoments(Call call) {
  return onTrainer(call, [store = fromHandle<TensorStore>(call[1])](Trainer& trainer) {
    trainer.exportMoments(*store);
    return reply();
  });
}

Napi::Value importMoments(Call call) {
  return onTrainer(call, [store = fromHandle<TensorStore>(call[1]),
                          steps = Argument(call[2]).integer()](Trainer& trainer) {
    trainer.importMoments(*store, steps);
    return reply();
  });
}

}  // namespace

Exports trainingExports() {
  return {{"createEncoderTrainer", createEncoderTrainer},
          {"createBaselineTrainer", createBaselineTrainer},
          {"forward", forward},
          {"backward", backward},
          {"update", update},
          {"takeLosses", takeLosses},
          {"score", score},
          {"gradient", gradient},
          {"loadWeights", loadWeights},
          {"exportMoments", exportMoments},
          {"importMoments", importMoments}};
}

}  // namespace bertmcn::binding
