#define BERTMCN_LANES 4
#define BERTMCN_TILE_ROWS 6
#define BERTMCN_BYTE_TILE_ROWS 4
#define BERTMCN_BYTE_TILE_VECTORS 4
#define BERTMCN_BYTE_DOT
#include "kernels/table.h"

namespace bertmcn::kernels {

const Kernels kNeonDot = table("neon-dot");

}  // namespace bertmcn::kernels
