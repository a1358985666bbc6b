// The stand-in's two GPUs, as libtorch sees them: their memory, their streams and the hooks that count them.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <atomic>
#include <cstring>

namespace stand_in {

constexpr c10::DeviceIndex kDevices = 2;
inline thread_local c10::DeviceIndex currentDevice = 0;

// Device memory is host memory with this bit set in its address. No process can map such an address, on x64
// or arm64, so code that reads a device's pointer crashes as it would with a real GPU.
constexpr uintptr_t kDeviceBit = uintptr_t{1} << 55;

inline void* hostAddress(const void* address) {
  return reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(address) & ~kDeviceBit);
}

// Like CUDA's allocator, it counts freed memory as reserved until its cache is emptied.
class Allocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    const c10::Device device(c10::kCUDA, currentDevice);
    if (bytes == 0) return {nullptr, device};
    auto* block = new Block(bytes);
    void* address = reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(block->data.data()) | kDeviceBit);
    return {address, block, [](void* context) { delete static_cast<Block*>(context); }, device};
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    std::memcpy(hostAddress(to), hostAddress(from), bytes);
  }

  bool initialized() override { return true; }
  void emptyCache(c10::MempoolId_t) override { cached_ = 0; }
  void recordStream(const c10::DataPtr&, c10::Stream) override {}
  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex) override { return {}; }
  void resetAccumulatedStats(c10::DeviceIndex) override {}
  void resetPeakStats(c10::DeviceIndex) override {}

  static int64_t reservedBytes() { return used_ + cached_; }

 private:
  struct Block {
    // As floats, these bytes are NaN, so that reading what was never written shows.
    explicit Block(size_t bytes) : data(bytes, '\xff') { used_ += bytes; }
    ~Block() {
      used_ -= data.size();
      cached_ += data.size();
    }
    std::vector<char> data;
  };

  static inline std::atomic<int64_t> used_ = 0, cached_ = 0;
};

// Never destroyed: tensors may be freed while the process exits.
inline Allocator* const allocator = new Allocator;

// Each device has one stream, whose work is done as soon as it is queued.
class DeviceGuard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return c10::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return kDevices; }
  c10::Device getDevice() const override { return {c10::kCUDA, currentDevice}; }
  void setDevice(c10::Device device) const override { uncheckedSetDevice(device); }
  void uncheckedSetDevice(c10::Device device) const noexcept override {
    if (device.has_index()) currentDevice = device.index();
  }
  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device before = getDevice();
    setDevice(device);
    return before;
  }

  c10::Stream getStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT, device.has_index() ? device : getDevice());
  }
  c10::Stream getDefaultStream(c10::Device device) const override { return getStream(device); }
  c10::Stream getNewStream(c10::Device device, int) const override { return getStream(device); }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  bool queryStream(const c10::Stream&) const override { return true; }
  void synchronizeStream(const c10::Stream&) const override {}
  void record(void**, const c10::Stream&, c10::DeviceIndex, c10::EventFlag) const override {}
  void block(void*, const c10::Stream&) const override {}
  bool queryEvent(void*) const override { return true; }
};

struct Hooks final : at::CUDAHooksInterface {
  explicit Hooks(at::CUDAHooksArgs) {}
  void init() const override {}
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return true; }
  bool hasCUDA() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  c10::DeviceIndex deviceCount() const override { return kDevices; }
  int getNumGPUs() const override { return kDevices; }
  c10::DeviceIndex current_device() const override { return currentDevice; }
  c10::DeviceIndex getCurrentDevice() const override { return currentDevice; }
  // The kernels are the CPU's, and draw from its generator.
  const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override {
    return at::detail::getDefaultCPUGenerator();
  }
  c10::Allocator* getPinnedMemoryAllocator() const override { return c10::GetDefaultCPUAllocator(); }
};

}  // namespace stand_in
