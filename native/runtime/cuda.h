// libtorch's CUDA backend, which is there only if lib/setup/cuda.ts has opened it.
#pragma once

#include <c10/core/Device.h>

namespace bertmcn {

// Sets libtorch's process-wide choices for CUDA. It touches no GPU.
void configureCuda();

// Runs one small kernel and waits for it. Throws if the device cannot, as when this build of libtorch has no
// kernels for its architecture.
void probeDevice(c10::Device device);

// Gives the driver back the GPU memory that libtorch keeps for reuse. Does nothing if no GPU has been used.
void emptyCudaCache();

}  // namespace bertmcn
