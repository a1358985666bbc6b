// A linear layer in int8, laid out as `ByteProduct` wants it for one set of kernels.
#pragma once

#include "infer/int8_weights.h"

namespace bertmcn {

class PackedBytes {
 public:
  PackedBytes(const kernels::Kernels& kernels, const QuantizedLinear& from);

  // Rounds a row of inputs to `depth` bytes, and returns the size of a step. `scratch` has room for `depth`
  // floats, and holds zeros past the inputs.
  float round(const float* row, float* scratch, uint8_t* bytes) const {
    kernels_.rotate({row, means_.data(), scales_.data(), inputs}, scratch);
    return kernels_.quantize(scratch, depth, bytes);
  }

  // Multiplies rounded rows by one panel of the weights.
  void multiply(const uint8_t* bytes, const float* rowSteps, int64_t rows, int64_t panel,
                const kernels::Output& out) const {
    const int64_t first = panel * kernels_.bytePanelWidth;
    kernels_.multiplyBytes({bytes, rowSteps, weights_ + first * depth, &offsets_[first], &steps_[first],
                            &bias_[first], rows, depth, out});
  }

  const int64_t inputs, outputs, depth;

 private:
  const kernels::Kernels& kernels_;
  std::vector<float> means_, scales_, steps_, bias_;
  std::vector<int32_t> offsets_;
  Tensor panels_;
  int8_t* weights_;  // the data of `panels_`
};

using PackedLinears = std::map<const Linear*, PackedBytes>;

}  // namespace bertmcn
