// The parts of libtorch that most files need. This is the precompiled header.
#pragma once

#include <ATen/ATen.h>
#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace bertmcn {

using at::Tensor;

// A failure that TypeScript reports under `code`, one of those in lib/errors.ts.
struct Failure : std::runtime_error {
  Failure(std::string code, const std::string& message)
      : std::runtime_error(message), code(std::move(code)) {}
  std::string code;
};

// Where an object's tensors live, and how many CPU threads its jobs use.
struct Placement {
  at::Device device = at::kCPU;
  int threads = 1;
};

// The elements of a contiguous CPU tensor.
template <typename T>
std::span<T> elements(const Tensor& tensor) {
  TORCH_CHECK(tensor.is_cpu() && tensor.is_contiguous(), "expected a contiguous CPU tensor");
  return {tensor.data_ptr<T>(), static_cast<size_t>(tensor.numel())};
}

// An uninitialized CPU tensor. This bypasses libtorch's dispatcher, which for a single phrase costs as much
// as the arithmetic does.
inline Tensor emptyCpu(at::IntArrayRef shape, at::ScalarType dtype = at::kFloat) {
  return at::detail::empty_cpu(shape, dtype);
}

template <typename T>
Tensor filled(at::IntArrayRef shape, T value) {
  const Tensor tensor = emptyCpu(shape, c10::CppTypeToScalarType<T>::value);
  std::ranges::fill(elements<T>(tensor), value);
  return tensor;
}

// Copies to the device through pinned memory, because a plain copy waits for all the work queued on a GPU.
inline Tensor upload(const Tensor& tensor, at::Device device) {
  return device.is_cpu() ? tensor : tensor.pin_memory().to(device, /*non_blocking=*/true);
}

// Scales each row to unit length. Plain CPU floats take a loop of ours, which avoids the dispatcher.
inline Tensor normalizeRows(const Tensor& rows) {
  if (rows.requires_grad() || !rows.is_cpu() || rows.scalar_type() != at::kFloat || !rows.is_contiguous()) {
    return rows / at::linalg_vector_norm(rows, 2, {-1}, /*keepdim=*/true).clamp_min(1e-12);
  }
  const Tensor units = emptyCpu(rows.sizes());
  const float* from = rows.const_data_ptr<float>();
  for (float *to = units.data_ptr<float>(), *end = to + units.numel(); to < end;) {
    const float* next = from + rows.size(-1);
    const float scale = 1 / std::max(std::sqrt(std::transform_reduce(from, next, from, 0.0f)), 1e-12f);
    while (from < next) *to++ = *from++ * scale;
  }
  return units;
}

}  // namespace bertmcn
