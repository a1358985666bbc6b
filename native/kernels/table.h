// All the kernels, for the instruction set that the including file is compiled for.
#pragma once

#include "kernels/attention.h"
#include "kernels/codes.h"
#include "kernels/int8.h"
#include "kernels/products.h"
#include "kernels/rows.h"

namespace bertmcn::kernels {
namespace {

constexpr Kernels table(const char* name) {
  return {name,      kPanelWidth, kBytePanelWidth, multiply,   transpose,      copy,
          rotate,    quantize,    multiplyBytes,   attend,     attendBackward, normalize,
          dotHalves, scanCodes,   sumExponentials, drawDropout};
}

}  // namespace
}  // namespace bertmcn::kernels
