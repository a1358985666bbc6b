// Named tensors, and their bytes in files. TypeScript parses and writes the files' headers.
#pragma once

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

  const Placement placement;

 private:
  std::map<std::string, Tensor> tensors_;
};

}  // namespace bertmcn
