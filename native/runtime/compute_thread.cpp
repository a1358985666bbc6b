#include "runtime/compute_thread.h"

#include <thread>

#include "runtime/allocator.h"
#include "runtime/torch.h"

namespace bertmcn {

// Predictions go first, but a steady stream of them must not stop training or loading for good.
constexpr int kMaxPredictionsInARow = 8;

ComputeThread& ComputeThread::instance() {
  static auto* thread = new ComputeThread;  // never destroyed, as the thread never ends
  return *thread;
}

ComputeThread::ComputeThread() {
  installCachingAllocator();
  std::thread([this] { loop(); }).detach();
}

void ComputeThread::post(Priority priority, Job job) {
  {
    const std::lock_guard lock(mutex_);
    (priority == Priority::kPrediction ? predictions_ : background_).push_back(std::move(job));
  }
  changed_.notify_all();
}

void ComputeThread::cancel(const void* owner) {
  // The dropped jobs are destroyed last, because one may hold a trainer, whose destructor changes tensors
  // that the running job reads.
  std::vector<Job> dropped;
  std::unique_lock lock(mutex_);
  for (auto* queue : {&predictions_, &background_}) {
    const auto owned =
        std::ranges::stable_partition(*queue, [&](const Job& job) { return job.owner != owner; });
    std::ranges::move(owned, std::back_inserter(dropped));
    queue->erase(owned.begin(), owned.end());
  }
  changed_.wait(lock, [&] { return running_ != owner; });
}

ComputeThread::Job ComputeThread::next() {
  std::unique_lock lock(mutex_);
  running_ = nullptr;
  changed_.notify_all();
  changed_.wait(lock, [this] { return !predictions_.empty() || !background_.empty(); });
  const bool predict =
      !predictions_.empty() && (background_.empty() || predictionsInARow_ < kMaxPredictionsInARow);
  predictionsInARow_ = predict && !background_.empty() ? predictionsInARow_ + 1 : 0;
  auto& queue = predict ? predictions_ : background_;
  Job job = std::move(queue.front());
  queue.pop_front();
  running_ = job.owner;
  return job;
}

void ComputeThread::loop() {
  for (int threads = 0;;) {
    const Job job = next();
    if (job.threads != 0 && job.threads != threads) at::set_num_threads(threads = job.threads);
    const at::NoGradGuard noGrad;
    job.run();
  }
}

}  // namespace bertmcn
