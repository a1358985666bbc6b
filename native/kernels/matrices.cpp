#include "kernels/matrices.h"

namespace bertmcn {
namespace {

// Rows of the input are taken in blocks of about this size, which stay in the L2 cache while the panels pass
// by.
constexpr int64_t kBlockBytes = 320 << 10;
// Every kernel's tile has a number of rows that divides this.
constexpr int64_t kRowGrain = 24;

int64_t divideUp(int64_t count, int64_t size) {
  return (count + size - 1) / size;
}

void packPanel(const kernels::Kernels& kernels, const Tensor& weights, const Tensor& bias, int64_t panel,
               float* to) {
  const int64_t width = kernels.panelWidth, depth = weights.size(0), first = panel * width;
  const int64_t columns = std::min(width, weights.size(1) - first);
  std::fill_n(to, columns < width ? (1 + depth) * width : width, 0.0f);
  if (bias.defined()) std::copy_n(bias.const_data_ptr<float>() + first, columns, to);
  const float* from = weights.const_data_ptr<float>() + first * weights.stride(1);
  if (weights.stride(1) == 1)
    return kernels.copy({from, to + width, depth, columns, weights.stride(0), width});
  kernels.transpose({from, to + width, columns, depth, weights.stride(1), width});
}

}  // namespace

const kernels::Kernels* kernelsFor(const EncoderConfig& config, const Placement& placement) {
  const bool fits = config.hiddenSize / config.heads % kernels::kGrain == 0 &&
                    config.intermediateSize % kernels::kGrain == 0;
  return fits && placement.device.is_cpu() ? kernels::best() : nullptr;
}

std::vector<Tensor> computeTiles(int64_t rows, int64_t rowBytes, int64_t matrices, int64_t outputs,
                                 int64_t panelWidth, const Epilogue& epilogue,
                                 const std::function<void(const Tile&)>& compute) {
  const int64_t blockRows =
      divideUp(divideUp(rows, std::max<int64_t>(1, divideUp(rows * rowBytes, kBlockBytes))), kRowGrain) *
      kRowGrain;
  const int64_t panels = divideUp(outputs, panelWidth);
  std::vector<Tensor> out;
  c10::SmallVector<float*, 3> values;
  while (std::ssize(out) < matrices)
    values.push_back(out.emplace_back(emptyCpu({rows, outputs})).data_ptr<float>());
  if (rows == 0) return out;
  // Each thread has its own panels, so it reads only its part of the weights.
  at::parallel_for(0, matrices * panels, 1, [&](int64_t begin, int64_t end) {
    for (int64_t row = 0; row < rows; row += blockRows) {
      for (int64_t part = begin; part < end; ++part) {
        const int64_t matrix = part / panels, panel = part % panels;
        const int64_t start = row * outputs + panel * panelWidth;
        compute({row,
                 std::min(blockRows, rows - row),
                 matrix,
                 panel,
                 {values[matrix] + start, epilogue.residual ? epilogue.residual + start : nullptr, outputs,
                  std::min(panelWidth, outputs - panel * panelWidth), epilogue.activation}});
      }
    }
  });
  return out;
}

PackedMatrix::PackedMatrix(const kernels::Kernels& kernels, const Tensor& weight, const Tensor& bias)
    : kernels_(kernels),
      outputs_(weight.size(0)),
      panels_(at::empty({divideUp(outputs_, kernels.panelWidth), 1 + weight.size(1), kernels.panelWidth})) {
  const Tensor weights = weight.t();
  at::parallel_for(0, panels_.size(0), 1, [&](int64_t begin, int64_t end) {
    for (int64_t panel = begin; panel < end; ++panel) {
      packPanel(kernels, weights, bias, panel, panels_.data_ptr<float>() + panel * panels_.stride(0));
    }
  });
}

Tensor PackedMatrix::multiply(const Tensor& x, const Epilogue& epilogue) const {
  const int64_t depth = x.size(1), panelSize = panels_.stride(0);
  TORCH_CHECK(1 + depth == panels_.size(1));
  const float *inputs = elements<float>(x).data(), *panels = panels_.const_data_ptr<float>();
  return computeTiles(
      x.size(0), depth * sizeof(float), /*matrices=*/1, outputs_, kernels_.panelWidth, epilogue,
      [&](const Tile& tile) {
        const float* panel = panels + tile.panel * panelSize;
        const float* next = tile.panel + 1 < panels_.size(0) ? panel + panelSize : panel;
        kernels_.multiply({inputs + tile.row * depth, panel, next, tile.rows, depth, tile.out});
      })[0];
}

Tensor multiplyUnpacked(const kernels::Kernels& kernels, const Tensor& x, const Tensor& weights,
                        const Tensor& bias, const Epilogue& epilogue) {
  const int64_t depth = x.size(1);
  TORCH_CHECK(weights.size(0) == depth && (weights.stride(0) == 1 || weights.stride(1) == 1));
  const float* inputs = elements<float>(x).data();
  // All rows in one block: packing a panel again would cost more than reading them from the L3 cache.
  return computeTiles(
      x.size(0), /*rowBytes=*/0, /*matrices=*/1, weights.size(1), kernels.panelWidth, epilogue,
      [&](const Tile& tile) {
        struct alignas(64) Line {
          float values[16];
        };
        thread_local std::vector<Line> scratch;
        scratch.resize(std::max<size_t>(scratch.size(), divideUp((1 + depth) * kernels.panelWidth, 16)));
        float* panel = reinterpret_cast<float*>(scratch.data());
        packPanel(kernels, weights, bias, tile.panel, panel);
        kernels.multiply({inputs + tile.row * depth, panel, panel, tile.rows, depth, tile.out});
      })[0];
}

Tensor transposed(const kernels::Kernels& kernels, const Tensor& matrix) {
  constexpr int64_t kStrip = 16;
  const int64_t rows = matrix.size(0), columns = matrix.size(1);
  const Tensor out = at::empty({columns, rows});
  const float* from = elements<float>(matrix).data();
  float* to = out.data_ptr<float>();
  at::parallel_for(0, divideUp(columns, kStrip), 4, [&](int64_t begin, int64_t end) {
    for (int64_t first = begin * kStrip; first < end * kStrip; first += kStrip) {
      kernels.transpose(
          {from + first, to + first * rows, rows, std::min(kStrip, columns - first), columns, rows});
    }
  });
  return out;
}

}  // namespace bertmcn
