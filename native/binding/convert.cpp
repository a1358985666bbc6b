#include "binding/convert.h"

#include <cstring>

namespace bertmcn::binding {
namespace {

template <typename T>
Reply replyArray(const Tensor& tensor) {
  constexpr at::ScalarType kType = c10::CppTypeToScalarType<T>::value;
  const Tensor flat = tensor.is_cpu() && tensor.scalar_type() == kType
                          ? tensor.contiguous()
                          : tensor.to(at::kCPU, kType).contiguous();
  const auto values = elements<T>(flat);
  return [copy = std::vector<T>(values.begin(), values.end())](Napi::Env env) {
    auto array = Napi::TypedArrayOf<T>::New(env, copy.size());
    std::ranges::copy(copy, array.Data());
    return array;
  };
}

}  // namespace

Tensor Argument::tensor() const {
  static const std::map<napi_typedarray_type, at::ScalarType> kTypes = {{napi_uint8_array, at::kByte},
                                                                        {napi_int32_array, at::kInt},
                                                                        {napi_float32_array, at::kFloat},
                                                                        {napi_float64_array, at::kDouble}};
  napi_typedarray_type type;
  size_t length;
  void* data;
  const napi_status status =
      napi_get_typedarray_info(value_.Env(), value_, &type, &length, &data, nullptr, nullptr);
  if (status != napi_ok || !kTypes.contains(type))
    throw Napi::TypeError::New(value_.Env(), "expected a typed array");
  const Tensor tensor = emptyCpu({static_cast<int64_t>(length)}, kTypes.at(type));
  if (length > 0) std::memcpy(tensor.data_ptr(), data, tensor.nbytes());
  return tensor;
}

Tensor Argument::longs() const {
  const Tensor given = tensor(), wide = emptyCpu(given.sizes(), at::kLong);
  if (given.scalar_type() != at::kInt) throw Napi::TypeError::New(value_.Env(), "expected an Int32Array");
  std::ranges::copy(elements<int32_t>(given), wide.data_ptr<int64_t>());
  return wide;
}

at::ScalarType Argument::dtype() const {
  return choice<at::ScalarType>({{"float32", at::kFloat},
                                 {"float16", at::kHalf},
                                 {"bfloat16", at::kBFloat16},
                                 {"float64", at::kDouble},
                                 {"int8", at::kChar},
                                 {"int32", at::kInt},
                                 {"int64", at::kLong}});
}

Placement Argument::placement() const {
  constexpr int64_t kMaxThreads = 256;
  const at::Device device((*this)["device"].text());
  const int64_t threads = (*this)["threads"].integer();
  if (!(device.is_cpu() || device.is_cuda()) || threads < 1 || threads > kMaxThreads)
    throw Napi::RangeError::New(value_.Env(), "expected a CPU or CUDA device, and from 1 to 256 threads");
  return {device, static_cast<int>(threads)};
}

Reply reply() {
  return [](Napi::Env env) { return env.Undefined(); };
}

Reply reply(double number) {
  return [number](Napi::Env env) { return Napi::Number::New(env, number); };
}

Reply reply(const Tensor& tensor) {
  if (!tensor.defined()) return reply();
  if (!tensor.is_floating_point()) return replyArray<int32_t>(tensor);
  return tensor.scalar_type() == at::kDouble ? replyArray<double>(tensor) : replyArray<float>(tensor);
}

Reply reply(std::vector<std::pair<const char*, Reply>> fields) {
  return [fields = std::move(fields)](Napi::Env env) {
    Napi::Object object = Napi::Object::New(env);
    for (const auto& [key, field] : fields) object.Set(key, field(env));
    return object;
  };
}

Reply replyList(std::vector<Reply> items) {
  return [items = std::move(items)](Napi::Env env) {
    Napi::Array array = Napi::Array::New(env, items.size());
    for (uint32_t index = 0; index < items.size(); ++index) array.Set(index, items[index](env));
    return array;
  };
}

Reply replyText(std::string text) {
  return [text = std::move(text)](Napi::Env env) { return Napi::String::New(env, text); };
}

}  // namespace bertmcn::binding
