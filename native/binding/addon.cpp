#include <ATen/detail/CUDAHooksInterface.h>
#include <torch/version.h>

#include "binding/exports.h"
#include "kernels/kernels.h"
#include "runtime/cuda.h"

namespace bertmcn::binding {
namespace {

Napi::Value describeRuntime(Call call) {
  return submit(call.Env(), Priority::kPrediction, 0, [] {
    const kernels::Kernels* kernels = kernels::best();
    return reply({{"torchVersion", replyText(TORCH_VERSION)},
                  {"kernels", replyText(kernels ? kernels->name : "plain")},
                  {"cudaDevices", reply(at::detail::getCUDAHooks().deviceCount())}});
  });
}

Napi::Value probe(Call call) {
  return submit(call.Env(), Priority::kPrediction, 0, [device = Argument(call[0]).placement().device] {
    probeDevice(device);
    return reply();
  });
}

Napi::Value releaseHandle(Call call) {
  return release(call.Env(), unwrap(call[0]));
}

Napi::Value close(Call call) {
  closeJobs(call.Env());
  return call.Env().Undefined();
}

Napi::Object init(Napi::Env env, Napi::Object exports) {
  configureCuda();
  openJobs(env);
  const Exports lifetime = {{"describeRuntime", describeRuntime},
                            {"probeDevice", probe},
                            {"release", releaseHandle},
                            {"close", close}};
  for (const Exports& topic : {lifetime, tensorExports(), predictionExports(), trainingExports()}) {
    for (const auto& [name, function] : topic) exports.Set(name, Napi::Function::New(env, function, name));
  }
  return exports;
}

}  // namespace

NODE_API_MODULE(bertmcn, init)

}  // namespace bertmcn::binding
