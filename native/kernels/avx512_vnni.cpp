#define BERTMCN_LANES 16
#define BERTMCN_TILE_ROWS 8
#define BERTMCN_BYTE_TILE_ROWS 6
#define BERTMCN_BYTE_TILE_VECTORS 4
#define BERTMCN_BYTE_DOT
#include "kernels/table.h"

namespace bertmcn::kernels {

const Kernels kAvx512Vnni = table("avx512-vnni");

}  // namespace bertmcn::kernels
