// Named tensors, and their bytes in files. TypeScript parses and writes the files' headers.
#pragma once

#include "runtime/file.h"
#include "runtime/torch.h"

namespace bertmcn {

struct TensorSource {
  std::string file;
  int64_t offset;  // bytes
  at::ScalarType dtype;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;          // elements
  std::shared_ptr<TensorSource> scales;  // of a quantized matrix: [rows, 1], what each row is multiplied by
};

// Whether a contiguous CPU tensor is free of NaN and infinity.
bool allFinite(const Tensor& tensor);

// Whether all these CPU integers are valid rows of a table with `rows` rows. True for an undefined tensor.
bool allInRange(const Tensor& indices, int64_t rows);

// Reads short runs of a tensor's elements. Those of a mapped tensor are copied from its file: reading them in
// place would leave the process holding every page that it had ever needed, and its neighbours.
template <typename T>
struct TensorReader {
  // The result is good until this thread's next `read` of a T.
  std::span<const T> read(int64_t first, int64_t count) const {
    if (first < 0 || count < 0 || first + count > std::ssize(values))
      throw Failure("BAD_MODEL", "The head's tables do not fit each other.");
    if (!file) return values.subspan(first, count);
    thread_local std::vector<T> buffer;
    buffer.resize(std::max<size_t>(buffer.size(), count));
    file->read(buffer.data(), count * sizeof(T), offset + first * sizeof(T));
    return std::span(buffer).first(count);
  }

  std::span<const T> values;
  const MappedFile* file;
  int64_t offset;
};

class TensorStore {
 public:
  explicit TensorStore(Placement placement) : placement(placement) {}

  bool has(const std::string& name) const { return tensors_.contains(name); }
  Tensor get(const std::string& name) const;
  Tensor get(const std::string& name, at::IntArrayRef shape) const;
  void set(const std::string& name, const Tensor& tensor);
  int64_t bytes() const;

  void read(const std::string& name, const TensorSource& source, at::ScalarType dtype);
  void write(const std::string& name, const std::string& file, int64_t offset) const;

  // Like `read`, but leaves the tensor in its file where it can, so that it costs nothing until it is used.
  // It must never be changed, and is not checked for NaN.
  void map(const std::string& name, const TensorSource& source, at::ScalarType dtype);
  // These two apply to the files of all the mapped tensors. `get` checks a tensor's own.
  void requireUnchanged() const;
  void evict() const;

  // It is good for as long as the store holds the tensor.
  template <typename T>
  TensorReader<T> reader(const std::string& name) const {
    const auto found = mapped_.find(name);
    const auto [file, offset] = found == mapped_.end() ? Location{} : found->second;
    return {elements<T>(get(name)), file, offset};
  }

  const Placement placement;

 private:
  struct Location {
    const MappedFile* file = nullptr;
    int64_t offset = 0;
  };

  std::map<std::string, Tensor> tensors_;
  std::map<std::string, Location> mapped_;
  std::map<std::string, std::shared_ptr<MappedFile>> files_;  // by path
};

}  // namespace bertmcn
