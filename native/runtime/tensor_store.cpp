#include "runtime/tensor_store.h"

#include <fcntl.h>

namespace bertmcn {
namespace {

Tensor readStored(const TensorSource& source) {
  const int64_t extent = at::detail::computeStorageNbytes(source.shape, source.strides, /*itemsize=*/1);
  const Tensor stored = at::empty({extent}, source.dtype);
  File(source.file, O_RDONLY).read(stored.data_ptr(), stored.nbytes(), source.offset);
  return stored.as_strided(source.shape, source.strides);
}

// Infinity and NaN are the numbers whose exponent has every bit set.
template <typename Bits>
bool noneHas(const Tensor& tensor, Bits exponent) {
  const auto* values = static_cast<const Bits*>(tensor.const_data_ptr());
  const int64_t count = tensor.numel();
  Bits found = 0;
#pragma omp simd reduction(| : found)
  for (int64_t i = 0; i < count; ++i) found |= (values[i] & exponent) == exponent;
  return found == 0;
}

template <typename T>
bool allBelow(std::span<T> values, int64_t end) {
  return std::ranges::all_of(values, [end](T value) { return value >= 0 && value < end; });
}

}  // namespace

bool allFinite(const Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kHalf:
      return noneHas<uint16_t>(tensor, 0x7c00);
    case at::kBFloat16:
      return noneHas<uint16_t>(tensor, 0x7f80);
    case at::kFloat:
      return noneHas<uint32_t>(tensor, 0x7f80'0000);
    case at::kDouble:
      return noneHas<uint64_t>(tensor, 0x7ff0'0000'0000'0000);
    default:
      return true;
  }
}

bool allInRange(const Tensor& indices, int64_t rows) {
  if (!indices.defined()) return true;
  return indices.scalar_type() == at::kLong ? allBelow(elements<int64_t>(indices), rows)
                                            : allBelow(elements<int32_t>(indices), rows);
}

Tensor TensorStore::get(const std::string& name) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) throw Failure("BAD_MODEL", "The tensor " + name + " is missing.");
  if (const auto mapped = mapped_.find(name); mapped != mapped_.end())
    mapped->second.file->requireUnchanged();
  return found->second;
}

Tensor TensorStore::get(const std::string& name, at::IntArrayRef shape) const {
  Tensor tensor = get(name);
  if (tensor.sizes() != shape) {
    throw Failure("BAD_MODEL",
                  c10::str("The tensor ", name, " has shape ", tensor.sizes(), ", not ", shape, "."));
  }
  return tensor;
}

void TensorStore::set(const std::string& name, const Tensor& tensor) {
  tensors_[name] = tensor.to(placement.device).contiguous();
  mapped_.erase(name);
}

int64_t TensorStore::bytes() const {
  int64_t total = 0;
  for (const auto& [name, tensor] : tensors_) total += mapped_.contains(name) ? 0 : tensor.nbytes();
  return total;
}

void TensorStore::read(const std::string& name, const TensorSource& source, at::ScalarType dtype) {
  const auto refuse = [&](const char* cause) {
    throw Failure("BAD_CHECKPOINT", source.file + ": " + name + cause + ". Get a fresh copy of it.");
  };
  if (at::isFloatingType(dtype) && !at::isFloatingType(source.dtype) && !source.scales)
    refuse(" holds integers, not weights");
  const Tensor tensor = readStored(source).to(dtype).contiguous();
  if (source.scales) tensor.mul_(readStored(*source.scales));
  // One bad row of a table would otherwise fail only the batches that use it.
  if (!allFinite(tensor)) refuse(" holds NaN or infinity");
  set(name, tensor);
}

void TensorStore::write(const std::string& name, const std::string& file, int64_t offset) const {
  const Tensor tensor = get(name).cpu();
  File(file, O_WRONLY).write(tensor.const_data_ptr(), tensor.nbytes(), offset);
}

void TensorStore::map(const std::string& name, const TensorSource& source, at::ScalarType dtype) {
  const int64_t size = c10::elementSize(dtype);
  if (!placement.device.is_cpu() || source.dtype != dtype || source.scales || source.offset % size != 0)
    return read(name, source, dtype);
  if (!files_.contains(source.file)) files_.emplace(source.file, std::make_shared<MappedFile>(source.file));
  const std::shared_ptr<MappedFile> file = files_.at(source.file);
  char* data = file->at(source.offset, at::detail::computeStorageNbytes(source.shape, source.strides, size));
  const Tensor tensor = at::from_blob(data, source.shape, source.strides, [file](void*) {}, dtype);
  set(name, tensor);
  if (tensor.is_contiguous()) mapped_[name] = {file.get(), source.offset};
}

void TensorStore::requireUnchanged() const {
  for (const auto& [path, file] : files_) file->requireUnchanged();
}

void TensorStore::evict() const {
  for (const auto& [path, file] : files_) file->evict();
}

}  // namespace bertmcn
