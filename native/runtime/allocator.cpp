#include "runtime/allocator.h"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>
#include <sys/mman.h>

#include <bit>
#include <mutex>
#include <unordered_map>

#include "runtime/torch.h"

namespace bertmcn {
namespace {

constexpr size_t kSmallestMapped = 32 << 10;
constexpr size_t kLargestCached = 64 << 20;
constexpr size_t kMaxCached = 1 << 30;
constexpr size_t kHugePage = 2 << 20;

// Lies just before the data, as oneDNN frees by the data's address alone.
struct alignas(64) Block {
  size_t bytes;  // this header's included
};

// Four sizes for each power of two, so that batches of different lengths share blocks.
size_t roundUp(size_t bytes) {
  const size_t step = std::max<size_t>(std::bit_floor(bytes) / 4, 512);
  return (bytes + step - 1) / step * step;
}

class CachingAllocator final : public c10::Allocator {
 public:
  // Never destroyed: tensors may be freed while the process exits.
  static CachingAllocator& instance() {
    static auto* allocator = new CachingAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(size_t bytes) override {
    if (bytes == 0) return {nullptr, at::kCPU};
    if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
    const size_t total = bytes + sizeof(Block);
    Block* block = take(total > kLargestCached ? total : roundUp(total));
    return {block + 1, block + 1, raw_deleter(), at::kCPU};
  }

  c10::DeleterFnPtr raw_deleter() const override {
    return [](void* data) {
      if (data) instance().keep(static_cast<Block*>(data) - 1);
    };
  }

  void copy_data(void* to, const void* from, size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  void trim() {
    const std::lock_guard lock(mutex_);
    for (auto& [bytes, blocks] : free_) std::ranges::for_each(blocks, discard);
    free_.clear();
    cached_ = 0;
  }

 private:
  Block* take(size_t bytes) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = free_.find(bytes); found != free_.end() && !found->second.empty()) {
        Block* block = found->second.back();
        found->second.pop_back();
        cached_ -= bytes;
        return block;
      }
    }
    if (bytes < kSmallestMapped) return new (c10::alloc_cpu(bytes)) Block{bytes};
    void* data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) throw std::bad_alloc();
    if (bytes >= kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
    return new (data) Block{bytes};
  }

  void keep(Block* block) {
    const std::lock_guard lock(mutex_);
    if (block->bytes > kLargestCached || cached_ + block->bytes > kMaxCached) return discard(block);
    try {
      free_[block->bytes].push_back(block);
      cached_ += block->bytes;
    } catch (const std::bad_alloc&) {
      discard(block);  // destructors call this, so it must not throw
    }
  }

  static void discard(Block* block) {
    if (block->bytes < kSmallestMapped) return c10::free_cpu(block);
    munmap(block, block->bytes);
  }

  std::mutex mutex_;
  std::unordered_map<size_t, std::vector<Block*>> free_;
  size_t cached_ = 0;
};

}  // namespace

void installCachingAllocator() {
  // Rounded and reused blocks would hide overruns and stale pointers from AddressSanitizer.
#ifndef __SANITIZE_ADDRESS__
  c10::SetCPUAllocator(&CachingAllocator::instance(), /*priority=*/1);
#endif
}

void trimCachedMemory() {
  CachingAllocator::instance().trim();
}

}  // namespace bertmcn
