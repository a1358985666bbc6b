// Arguments and results. Everything is copied, so that a job never touches memory that JavaScript owns.
#pragma once

#include <napi.h>

#include "model/batch.h"

namespace bertmcn::binding {

// An argument, or one of its fields. Reading it as what it is not throws a TypeError.
class Argument {
 public:
  Argument(Napi::Value value) : value_(value) {}

  Napi::Value value() const { return value_; }
  Argument operator[](const char* key) const { return value_.As<Napi::Object>().Get(key); }
  bool given() const { return !value_.IsUndefined(); }
  bool flag() const { return value_.As<Napi::Boolean>().Value(); }
  double number() const { return value_.As<Napi::Number>().DoubleValue(); }
  int64_t integer() const { return value_.As<Napi::Number>().Int64Value(); }
  std::string text() const { return value_.As<Napi::String>().Utf8Value(); }
  std::vector<int64_t> integers() const { return map(&Argument::integer); }
  // A typed array, as a flat tensor of its own type.
  Tensor tensor() const;
  // An Int32Array, as int64.
  Tensor longs() const;
  Tensor tensorIfGiven() const { return given() ? tensor() : Tensor(); }
  Tensor longsIfGiven() const { return given() ? longs() : Tensor(); }
  at::ScalarType dtype() const;
  Placement placement() const;

  // An array, with `convert` applied to each element.
  template <typename Convert, typename T = std::invoke_result_t<Convert, const Argument&>>
  std::vector<T> map(Convert convert) const {
    const auto array = value_.As<Napi::Array>();
    std::vector<T> values;
    for (uint32_t index = 0; index < array.Length(); ++index)
      values.push_back(std::invoke(convert, Argument(array.Get(index))));
    return values;
  }

  template <typename T>
  T choice(std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string name = text();
    for (const auto& [known, value] : choices) {
      if (known == name) return value;
    }
    throw Napi::TypeError::New(value_.Env(), "unknown choice " + name);
  }

 private:
  Napi::Value value_;
};

// A batch as JavaScript passes it. The job turns it into a Batch on its device.
struct Tokens {
  explicit Tokens(const Argument& batch)
      : ids(batch["ids"].longs()),
        lengths(batch["lengths"].longs()),
        segments(batch["segments"].longsIfGiven()),
        semanticTypes(batch["semanticTypes"].longsIfGiven()),
        weights(batch["weights"].tensorIfGiven()) {}
  Batch on(const Placement& placement) const {
    Batch batch(ids, lengths, placement.device, segments, semanticTypes);
    batch.tokenWeights = weights;
    return batch;
  }

  Tensor ids, lengths, segments, semanticTypes, weights;
};

// What a job leaves for the JavaScript thread to turn into its result.
using Reply = std::function<Napi::Value(Napi::Env)>;

Reply reply();
Reply reply(double number);
// An Int32Array, a Float32Array or a Float64Array; undefined for an undefined tensor.
Reply reply(const Tensor& tensor);
Reply reply(std::vector<std::pair<const char*, Reply>> fields);
Reply replyList(std::vector<Reply> items);
Reply replyText(std::string text);

}  // namespace bertmcn::binding
