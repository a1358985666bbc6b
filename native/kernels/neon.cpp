#define BERTMCN_LANES 4
#define BERTMCN_TILE_ROWS 6
#define BERTMCN_BYTE_TILE_ROWS 3
#define BERTMCN_BYTE_TILE_VECTORS 2
#include "kernels/table.h"

namespace bertmcn::kernels {

const Kernels kNeon = table("neon");

}  // namespace bertmcn::kernels
