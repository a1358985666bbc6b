// A stand-in for libtorch_cuda.so, so that the addon's CUDA branches can be tested with no GPU. Each operator
// is checked against CUDA's rules, and then runs on the CPU. It says nothing of real kernels or their speed.
// It is one translation unit, because parsing libtorch's headers is most of the time that it takes to build.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/native/transformers/attention.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gru.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_native.h>
#include <c10/util/ScopeExit.h>
#include <torch/library.h>

#include "controls.h"
#include "device.h"

namespace stand_in {
namespace {

using at::Tensor;
using Arguments = c10::ArrayRef<c10::IValue>;

std::atomic<int64_t> bytesToHost = 0, waits = 0;
std::atomic<int> deviceWithoutKernels = -1;

// Set while an operator runs on the CPU. The copies that this takes are the stand-in's own, and not counted.
thread_local bool emulating = false;

auto emulate() {
  return c10::make_scope_exit([before = std::exchange(emulating, true)] { emulating = before; });
}

// Memory

constexpr c10::DispatchKeySet kCudaKeys(c10::DispatchKey::CUDA);

Tensor empty(at::IntArrayRef shape, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
             std::optional<at::Device> device, std::optional<bool>, std::optional<at::MemoryFormat> format) {
  const c10::OptionalDeviceGuard onDevice(device);
  return at::detail::empty_generic(shape, allocator, kCudaKeys, c10::dtype_or_default(dtype), format);
}

Tensor emptyStrided(at::IntArrayRef shape, at::IntArrayRef strides, std::optional<at::ScalarType> dtype,
                    std::optional<at::Layout>, std::optional<at::Device> device, std::optional<bool>) {
  const c10::OptionalDeviceGuard onDevice(device);
  return at::detail::empty_strided_generic(shape, strides, allocator, kCudaKeys,
                                           c10::dtype_or_default(dtype));
}

const Tensor& resize(const Tensor& tensor, at::IntArrayRef shape, std::optional<at::MemoryFormat>) {
  if (tensor.sizes() == shape) return tensor;
  tensor.unsafeGetTensorImpl()->set_sizes_contiguous(shape);
  const c10::Storage& storage = tensor.storage();
  const size_t bytes = (tensor.storage_offset() + tensor.numel()) * tensor.itemsize();
  if (bytes <= storage.nbytes()) return tensor;
  const c10::DeviceGuard onDevice(tensor.device());
  c10::DataPtr larger = allocator->allocate(bytes);
  if (storage.nbytes() > 0) allocator->copy_data(larger.get(), storage.data(), storage.nbytes());
  storage.set_data_ptr_noswap(std::move(larger));
  storage.set_nbytes(bytes);
  return tensor;
}

// A CPU tensor over the same memory.
Tensor hostView(const Tensor& tensor) {
  if (tensor.is_cpu()) return tensor;
  return at::from_blob(hostAddress(tensor.const_data_ptr()), tensor.sizes(), tensor.strides(),
                       at::TensorOptions(tensor.dtype()));
}

Tensor& copy(Tensor& to, const Tensor& from, bool nonBlocking) {
  if (to.numel() == 0) return to;
  if (!emulating && to.is_cpu()) bytesToHost += to.nbytes();
  if (!emulating && (to.is_cpu() || (from.is_cpu() && !nonBlocking))) ++waits;
  const at::AutoDispatchBelowADInplaceOrView untracked;
  hostView(to).copy_(hostView(from));
  return to;
}

// libtorch's fallback writes an operator's outputs back with this.
Tensor copyAndResize(const Tensor& from, const Tensor& to) {
  return to.resize_(from.sizes()).copy_(from);
}

// CUDA's rules

// An operator's tensors share one device, but a scalar may be on the CPU.
void checkDevices(const std::string& name, Arguments arguments) {
  std::optional<at::Device> device;
  const auto check = [&](const c10::IValue& value) {
    if (!value.isTensor()) return;
    const Tensor& tensor = value.toTensor();
    if (!tensor.defined() || (tensor.is_cpu() && tensor.dim() == 0)) return;
    TORCH_CHECK(!device || device == tensor.device(), "Expected all tensors to be on the same device, but ",
                name, " got ", *device, " and ", tensor.device());
    device = tensor.device();
  };
  for (const c10::IValue& argument : arguments) {
    check(argument);
    // This leaves out indexing's list of optional tensors, which may be on the CPU.
    if (argument.isTensorList()) std::ranges::for_each(argument.toListRef(), check);
  }
  TORCH_CHECK(!device || !device->is_cuda() || device->index() != deviceWithoutKernels,
              "CUDA error: no kernel image is available for execution on the device\n"
              "For debugging consider passing CUDA_LAUNCH_BLOCKING=1");
}

// CUDA's fused AdamW walks a parameter, its gradient and its two moments as flat arrays.
void checkAdamW(Arguments arguments) {
  const std::vector<Tensor> parameters = arguments[0].toTensorVector();
  for (const c10::IValue& list : arguments.slice(1, 3)) {
    for (size_t index = 0; const Tensor& tensor : list.toTensorVector()) {
      const Tensor& parameter = parameters[index++];
      TORCH_CHECK(parameter.is_non_overlapping_and_dense() && tensor.dtype() == parameter.dtype() &&
                      tensor.sizes() == parameter.sizes() && tensor.strides() == parameter.strides(),
                  "fused AdamW needs a gradient and moments of their parameter's type and layout");
    }
  }
  for (const Tensor& steps : arguments[5].toTensorVector())
    TORCH_CHECK(steps.is_cuda() && steps.scalar_type() == at::kFloat, "fused AdamW counts steps on the GPU");
}

// Whether the host must see the device's values to know the operator's result, or the shape of its result.
bool waitsForDevice(const std::string& name) {
  return name == "aten::_local_scalar_dense" || name == "aten::nonzero" || name == "aten::masked_select" ||
         name == "aten::equal" || name == "aten::repeat_interleave" || name.find("unique") != name.npos;
}

// Kernels

// libtorch's fallback copies every argument to the CPU but a list of optional tensors, which indexing takes.
void copyIndicesToCpu(c10::IValue& argument) {
  if (!argument.isList() || argument.isTensorList()) return;
  if (!std::ranges::any_of(argument.toListRef(), &c10::IValue::isTensor)) return;
  c10::List<std::optional<Tensor>> indices;
  for (const c10::IValue& index : argument.toListRef()) {
    const bool given = index.isTensor() && index.toTensor().defined();
    indices.push_back(given ? std::optional(index.toTensor().cpu()) : std::nullopt);
  }
  argument = indices;
}

void runOnCpu(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  const std::string& name = op.schema().name();
  const Arguments arguments = torch::jit::last(stack, op.schema().arguments().size());
  checkDevices(name, arguments);
  if (name == "aten::_fused_adamw_") checkAdamW(arguments);
  if (!emulating && waitsForDevice(name)) ++waits;
  const auto scope = emulate();
  std::for_each(stack->end() - arguments.size(), stack->end(), copyIndicesToCpu);
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
}

// A real GPU would pick a slow kernel in these cases. The stand-in refuses them, so that a test notices.
int64_t chooseAttention(const Tensor& query, const Tensor&, const Tensor&, const std::optional<Tensor>& mask,
                        double, bool, std::optional<double>, bool) {
  TORCH_CHECK(query.scalar_type() == at::kFloat || !at::globalContext().userEnabledCuDNNSDP(),
              "half-precision attention would go to cuDNN, which compiles a kernel for each shape");
  TORCH_CHECK(!mask || mask->stride(-1) == 1, "the fused attention kernels need a mask with contiguous rows");
  return static_cast<int64_t>(at::SDPBackend::math);
}

// CUDA's GRU has no CPU kernel to fall back on. This one runs above autograd, which follows its copies.
std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& start, at::TensorList weights, bool biases,
                               int64_t layers, double dropout, bool train, bool bidirectional,
                               bool batchFirst) {
  checkDevices("aten::gru", {input, start, weights});
  const auto scope = emulate();
  std::vector<Tensor> onCpu;
  for (int64_t offset = 0; const Tensor& weight : weights) {
    TORCH_CHECK(weight.is_alias_of(weights[0]) && weight.is_contiguous() && weight.storage_offset() == offset,
                "cuDNN would warn that the RNN's weights are not one contiguous chunk of memory");
    offset += weight.numel();
    onCpu.push_back(weight.cpu());
  }
  const auto [states, last] =
      at::gru(input.cpu(), start.cpu(), onCpu, biases, layers, dropout, train, bidirectional, batchFirst);
  return {states.to(input.device()), last.to(input.device())};
}

}  // namespace

TORCH_LIBRARY_IMPL(_, CUDA, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&runOnCpu>());
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  c10::SetAllocator(c10::kCUDA, allocator);
  at::native::_fused_sdp_choice_stub.set_cuda_dispatch_ptr(chooseAttention);
  library.impl("empty.memory_format", TORCH_FN(empty));
  library.impl("empty_strided", TORCH_FN(emptyStrided));
  library.impl("resize_", TORCH_FN(resize));
  library.impl("copy_", TORCH_FN(copy));
  library.impl("_copy_from_and_resize", TORCH_FN(copyAndResize));
  // A view must share its tensor's memory, so it cannot be made from a copy on the CPU.
  library.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  library.impl("view", TORCH_FN(at::native::view));
  library.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  library.impl("unfold", TORCH_FN(at::native::unfold));
  // These have versions for any backend, which would win over the fallback and call CUDA's own kernels.
  for (const char* name : {"native_layer_norm", "native_layer_norm_backward"})
    library.impl(name, torch::CppFunction::makeFromBoxedFunction<&runOnCpu>());
}

TORCH_LIBRARY_IMPL(aten, AutogradCUDA, library) {
  library.impl("gru.input", TORCH_FN(gru));
}

C10_REGISTER_GUARD_IMPL(CUDA, DeviceGuard)

Counters counters() {
  return {Allocator::reservedBytes(), bytesToHost, waits};
}

void removeKernels(int device) {
  deviceWithoutKernels = device;
}

float readDevicePointer() {
  return *at::empty({1}, at::kCUDA).const_data_ptr<float>();
}

}  // namespace stand_in

namespace at {
C10_REGISTER_CLASS(CUDAHooksRegistry, CUDAHooks, stand_in::Hooks)
}
