#include "kernels/packed_attention.h"

namespace bertmcn {
namespace {

// Fewer tokens take less time than sharing them among threads does.
constexpr int64_t kMinParallelTokens = 16;

// Calls `visit` for each head of each phrase, with where its queries and its keys start.
template <typename Visit>
void forEachHead(const PackedAttention& all, const Visit& visit) {
  const auto lengths = elements<int64_t>(all.lengths), starts = elements<int64_t>(all.starts);
  const int64_t phrases = lengths.size(), hidden = all.q.size(1), width = hidden / all.heads;
  const int64_t square = all.longest * all.longest;
  const bool firstOnly = all.q.size(0) != all.k.size(0);
  const auto start = [](const Tensor& tensor) {
    return tensor.defined() ? elements<float>(tensor).data() : nullptr;
  };
  const float *q = start(all.q), *k = start(all.k), *v = start(all.v), *bias = start(all.bias),
              *dropout = start(all.dropout);

  // The work is split by heads, because each thread has just computed those columns of q, k and v.
  at::parallel_for(
      0, all.heads, all.k.size(0) < kMinParallelTokens ? all.heads : 1, [&](int64_t begin, int64_t end) {
        const Tensor buffer = emptyCpu({(all.longest + width) * kernels::kMaxLanes + all.longest});
        float* scratch = buffer.data_ptr<float>();
        for (int64_t phrase = 0; phrase < phrases; ++phrase) {
          for (int64_t head = begin; head < end; ++head) {
            const int64_t key = starts[phrase] * hidden + head * width;
            const int64_t query = firstOnly ? phrase * hidden + head * width : key;
            visit(kernels::Attention{q + query, k + key, v + key, bias ? bias + head * square : nullptr,
                                     dropout ? dropout + (phrase * all.heads + head) * square : nullptr,
                                     scratch, firstOnly ? 1 : lengths[phrase], lengths[phrase], width, hidden,
                                     all.longest},
                  query, key);
          }
        }
      });
}

}  // namespace

Tensor PackedAttention::forward(const kernels::Kernels& kernels) const {
  const Tensor out = emptyCpu(q.sizes());
  float* values = out.data_ptr<float>();
  forEachHead(*this, [&](const kernels::Attention& head, int64_t query, int64_t) {
    kernels.attend(head, values + query);
  });
  return out;
}

std::vector<Tensor> PackedAttention::backward(const kernels::Kernels& kernels,
                                              const Tensor& outGradient) const {
  const std::vector<Tensor> gradients{at::zeros(q.sizes()), at::zeros(k.sizes()), at::zeros(v.sizes())};
  const float* dOut = elements<float>(outGradient).data();
  float *dQ = gradients[0].data_ptr<float>(), *dK = gradients[1].data_ptr<float>(),
        *dV = gradients[2].data_ptr<float>();
  forEachHead(*this, [&](const kernels::Attention& head, int64_t query, int64_t key) {
    kernels.attendBackward(head, {dOut + query, dQ + query, dK + key, dV + key});
  });
  return gradients;
}

}  // namespace bertmcn
