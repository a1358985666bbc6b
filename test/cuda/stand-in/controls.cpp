// An addon with the functions of controls.h. The stand-in is no addon itself, as libtorch_cuda.so is none.
#include "controls.h"

#include <node_api.h>

#include <initializer_list>
#include <utility>

namespace {

napi_value number(napi_env env, double value) {
  napi_value result;
  napi_create_double(env, value, &result);
  return result;
}

napi_value counters(napi_env env, napi_callback_info) {
  const stand_in::Counters now = stand_in::counters();
  napi_value result;
  napi_create_object(env, &result);
  napi_set_named_property(env, result, "reservedBytes", number(env, now.reservedBytes));
  napi_set_named_property(env, result, "bytesToHost", number(env, now.bytesToHost));
  napi_set_named_property(env, result, "waits", number(env, now.waits));
  return result;
}

napi_value removeKernels(napi_env env, napi_callback_info call) {
  size_t count = 1;
  napi_value argument;
  napi_get_cb_info(env, call, &count, &argument, nullptr, nullptr);
  int32_t device = -1;
  napi_get_value_int32(env, argument, &device);
  stand_in::removeKernels(device);
  return nullptr;
}

napi_value readDevicePointer(napi_env env, napi_callback_info) {
  return number(env, stand_in::readDevicePointer());
}

}  // namespace

NAPI_MODULE_INIT() {
  using Export = std::pair<const char*, napi_callback>;
  for (const auto& [name, callback] : {Export{"counters", counters}, Export{"removeKernels", removeKernels},
                                       Export{"readDevicePointer", readDevicePointer}}) {
    napi_value function;
    napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, nullptr, &function);
    napi_set_named_property(env, exports, name, function);
  }
  return exports;
}
