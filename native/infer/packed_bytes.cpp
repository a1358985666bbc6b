#include "infer/packed_bytes.h"

#include <cstring>

namespace bertmcn {

PackedBytes::PackedBytes(const kernels::Kernels& kernels, const QuantizedLinear& from)
    : inputs(from.inputs),
      outputs(from.outputs),
      depth(paddedDepth(inputs)),
      kernels_(kernels),
      means_(from.means, from.means + inputs),
      scales_(from.scales, from.scales + inputs),
      steps_(from.steps, from.steps + outputs),
      bias_(from.bias, from.bias + outputs) {
  const int64_t width = kernels.bytePanelWidth, count = (outputs + width - 1) / width;
  panels_ = filled<int8_t>({count, depth * width}, 0);
  weights_ = panels_.data_ptr<int8_t>();
  offsets_.resize(count * width);
  steps_.resize(count * width);
  bias_.resize(count * width);
  for (int64_t output = 0; output < outputs; ++output) {
    const int8_t* row = from.weights + output * depth;
    int8_t* column = weights_ + output / width * depth * width + output % width * 4;
    for (int64_t i = 0; i < depth; i += 4) std::memcpy(column + i * width, row + i, 4);
    int32_t total = 0;
#pragma omp simd reduction(+ : total)
    for (int64_t i = 0; i < depth; ++i) total += row[i];
    offsets_[output] = -kernels::kByteZero * total;
  }
}

}  // namespace bertmcn
