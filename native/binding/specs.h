// Builds heads and losses from their descriptions, `HeadSpec` and `LossSpec` in lib/model/addon.ts.
#pragma once

#include "binding/jobs.h"
#include "model/heads.h"
#include "train/losses.h"

namespace bertmcn::binding {

Head toHead(const Argument& spec);
Loss toLoss(const Argument& spec);

}  // namespace bertmcn::binding
