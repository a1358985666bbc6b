#include "runtime/cuda.h"

#include <ATen/DeviceAccelerator.h>

#include "runtime/torch.h"

namespace bertmcn {

void configureCuda() {
  // On an H100, libtorch prefers cuDNN for half-precision attention. That compiles a kernel for each new
  // shape, and nearly every batch of phrases has a new shape.
  at::globalContext().setSDPUseCuDNN(false);
}

void probeDevice(c10::Device device) {
  TORCH_CHECK(at::ones({2}, device).sum().item<float>() == 2, "the kernel gave a wrong answer");
}

void emptyCudaCache() {
  if (!at::detail::getCUDAHooks().isBuilt()) return;
  try {
    if (at::getDeviceAllocator(at::kCUDA)->initialized()) at::accelerator::emptyCache();
  } catch (const c10::Error&) {
    // After a kernel has failed, every call to CUDA fails. That job has reported it, and disposal must go on.
  }
}

}  // namespace bertmcn
