#include "infer/lockstep_pass.h"

#include <omp.h>

#include "infer/fused_operations.h"
#include "runtime/barrier.h"

namespace bertmcn {
namespace {

// Hands out the parts of one allocation, each on cache lines of its own.
class Arena {
 public:
  explicit Arena(float* start) : next_(start) {}
  static int64_t padded(int64_t floats) { return (floats + 15) / 16 * 16; }
  float* take(int64_t floats) { return std::exchange(next_, next_ + padded(floats)); }

 private:
  float* next_;
};

// What the threads share. Each step writes one of the four buffers, and the next reads it after the barrier.
struct Team {
  const kernels::Kernels& kernels;
  const EncoderConfig& config;
  const PackedLinears& packed;
  std::span<const int64_t> lengths;
  const float* relativeBias;
  int64_t tokens, longest;
  float *context, *attended, *inner, *output;
  Barrier barrier = {};
};

// One thread's part of the pass.
class Member {
 public:
  static int64_t floatsNeeded(const Team& team) {
    const int64_t hidden = team.config.hiddenSize, depth = widest(team);
    return 4 * Arena::padded(team.tokens * hidden) + Arena::padded(team.tokens) +
           Arena::padded(team.tokens * depth / 4) + depth + Arena::padded(attentionScratch(team));
  }

  Member(Team& team, Arena arena, const float* input)
      : team_(team),
        hidden_(team.config.hiddenSize),
        x_(arena.take(team.tokens * hidden_)),
        q_(arena.take(team.tokens * hidden_)),
        k_(arena.take(team.tokens * hidden_)),
        v_(arena.take(team.tokens * hidden_)),
        rowSteps_(arena.take(team.tokens)),
        bytes_(reinterpret_cast<uint8_t*>(arena.take(team.tokens * widest(team) / 4))),
        rotated_(arena.take(widest(team))),
        scratch_(arena.take(attentionScratch(team))) {
    std::copy_n(input, team.tokens * hidden_, x_);
  }

  void run(const LayerWeights& layer) {
    attend(layer);
    multiplyShare(team_.context, layer.attentionOutput, team_.attended, {.residual = x_});
    normalize(team_.attended, layer.attentionNorm);
    multiplyShare(x_, layer.intermediate, team_.inner,
                  {.activation = kernelActivation(team_.config.activation)});
    multiplyShare(team_.inner, layer.output, team_.output, {.residual = x_});
    normalize(team_.output, layer.outputNorm);
  }

  const float* result() const { return x_; }

 private:
  static int64_t widest(const Team& team) {
    return paddedDepth(std::max(team.config.hiddenSize, team.config.intermediateSize));
  }
  static int64_t attentionScratch(const Team& team) {
    return (team.longest + team.config.hiddenSize / team.config.heads) * kernels::kMaxLanes + team.longest;
  }

  // This thread's share of `count` things.
  std::pair<int64_t, int64_t> shareOf(int64_t count) const {
    return {count * rank_ / threads_, count * (rank_ + 1) / threads_};
  }

  int64_t panelsFor(int64_t columns) const {
    return (columns + team_.kernels.bytePanelWidth - 1) / team_.kernels.bytePanelWidth;
  }

  void round(const float* rows, const PackedBytes& linear) {
    std::fill(rotated_ + linear.inputs, rotated_ + linear.depth, 0.0f);
    for (int64_t row = 0; row < team_.tokens; ++row)
      rowSteps_[row] = linear.round(rows + row * linear.inputs, rotated_, bytes_ + row * linear.depth);
  }

  void multiply(const PackedBytes& linear, std::pair<int64_t, int64_t> panels, float* out,
                const Epilogue& epilogue = {}) {
    const int64_t width = team_.kernels.bytePanelWidth;
    for (int64_t panel = panels.first; panel < panels.second; ++panel) {
      const int64_t first = panel * width;
      linear.multiply(bytes_, rowSteps_, team_.tokens, panel,
                      {out + first, epilogue.residual ? epilogue.residual + first : nullptr, linear.outputs,
                       std::min(width, linear.outputs - first), epilogue.activation});
    }
  }

  // When this returns, all of `out` has been written.
  void multiplyShare(const float* rows, const Linear& weights, float* out, const Epilogue& epilogue) {
    const PackedBytes& linear = team_.packed.at(&weights);
    round(rows, linear);
    multiply(linear, shareOf(panelsFor(linear.outputs)), out, epilogue);
    team_.barrier.wait(threads_);
  }

  // A thread projects only its own heads' columns, so it need not wait before it attends.
  void attend(const LayerWeights& layer) {
    const int64_t width = hidden_ / team_.config.heads, square = team_.longest * team_.longest;
    const auto [firstHead, endHead] = shareOf(team_.config.heads);
    const std::pair panels(firstHead * width / team_.kernels.bytePanelWidth, panelsFor(endHead * width));
    round(x_, team_.packed.at(&layer.key));
    multiply(team_.packed.at(&layer.query), panels, q_);
    multiply(team_.packed.at(&layer.key), panels, k_);
    multiply(team_.packed.at(&layer.value), panels, v_);
    int64_t start = 0;
    for (const int64_t length : team_.lengths) {
      for (int64_t head = firstHead; head < endHead; ++head) {
        const int64_t at = start * hidden_ + head * width;
        const float* bias = team_.relativeBias ? team_.relativeBias + head * square : nullptr;
        team_.kernels.attend({q_ + at, k_ + at, v_ + at, bias, nullptr, scratch_, length, length, width,
                              hidden_, team_.longest},
                             team_.context + at);
      }
      start += length;
    }
    team_.barrier.wait(threads_);
  }

  void normalize(const float* rows, const LayerNorm& norm) {
    std::copy_n(rows, team_.tokens * hidden_, x_);
    const float *weight = norm.weight.const_data_ptr<float>(), *bias = norm.bias.const_data_ptr<float>();
    for (int64_t row = 0; row < team_.tokens; ++row)
      team_.kernels.normalize(x_ + row * hidden_, weight, bias, hidden_, norm.eps);
  }

  Team& team_;
  const int rank_ = omp_get_thread_num(), threads_ = omp_get_num_threads();
  const int64_t hidden_;
  float *x_, *q_, *k_, *v_, *rowSteps_;
  uint8_t* bytes_;
  float *rotated_, *scratch_;
};

}  // namespace

Tensor lockstepPass(const kernels::Kernels& kernels, const EncoderConfig& config, const PackedLinears& packed,
                    const Tensor& x, std::span<const LayerWeights> layers, const AttentionContext& context) {
  const int64_t tokens = x.size(0), size = x.numel(), innerSize = tokens * config.intermediateSize;
  const Tensor buffers = emptyCpu({3 * Arena::padded(size) + Arena::padded(innerSize)});
  Arena shared(buffers.data_ptr<float>());
  Team team{kernels,
            config,
            packed,
            elements<int64_t>(context.batch.lengths),
            context.relativeBias.defined() ? elements<float>(context.relativeBias).data() : nullptr,
            tokens,
            context.batch.longest,
            shared.take(size),
            shared.take(size),
            shared.take(innerSize),
            shared.take(size)};

  // Nothing may throw among the threads, so their memory is allocated first.
  const int threads = at::in_parallel_region() ? 1 : at::get_num_threads();
  const int64_t each = Member::floatsNeeded(team);
  const Tensor own = emptyCpu({threads, each}), out = emptyCpu(x.sizes());
  float *ownStart = own.data_ptr<float>(), *result = out.data_ptr<float>();
  const float* input = elements<float>(x).data();
#pragma omp parallel num_threads(threads)
  {
    Member member(team, Arena(ownStart + omp_get_thread_num() * each), input);
    for (const LayerWeights& layer : layers) member.run(layer);
    if (omp_get_thread_num() == 0) std::copy_n(member.result(), size, result);
  }
  return out;
}

}  // namespace bertmcn
