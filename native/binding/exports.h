// The addon's functions, by topic. lib/model/addon.ts declares and documents each of them.
#pragma once

#include "binding/jobs.h"

namespace bertmcn::binding {

using Call = const Napi::CallbackInfo&;
using Exports = std::vector<std::pair<const char*, Napi::Value (*)(Call)>>;

Exports tensorExports();
Exports predictionExports();
Exports trainingExports();

}  // namespace bertmcn::binding
