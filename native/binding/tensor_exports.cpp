#include <ATen/CPUGeneratorImpl.h>

#include "binding/exports.h"
#include "runtime/tensor_store.h"

namespace bertmcn::binding {
namespace {

// Runs `work` on the store and the tensor name that are the call's first two arguments.
Napi::Value change(Call call, std::function<void(TensorStore&, const std::string&)> work) {
  return submitOn<TensorStore>(call, Priority::kBackground,
                               [name = Argument(call[1]).text(), work](TensorStore& tensors) {
                                 work(tensors, name);
                                 return reply();
                               });
}

Napi::Value createStore(Call call) {
  return replyHandle(std::make_shared<TensorStore>(Argument(call[0]).placement()))(call.Env());
}

TensorSource toSource(const Argument& from) {
  return {from["file"].text(),
          from["offset"].integer(),
          from["dtype"].dtype(),
          from["shape"].integers(),
          from["strides"].integers(),
          from["scales"].given() ? std::make_shared<TensorSource>(toSource(from["scales"])) : nullptr};
}

Napi::Value readTensor(Call call) {
  return change(call,
                [source = toSource(call[2]), dtype = Argument(call[3]).dtype()](
                    TensorStore& tensors, const std::string& name) { tensors.read(name, source, dtype); });
}

Napi::Value mapTensor(Call call) {
  return change(call,
                [source = toSource(call[2]), dtype = Argument(call[3]).dtype()](
                    TensorStore& tensors, const std::string& name) { tensors.map(name, source, dtype); });
}

Napi::Value writeTensor(Call call) {
  return change(call,
                [file = Argument(call[2]).text(), offset = Argument(call[3]).integer()](
                    TensorStore& tensors, const std::string& name) { tensors.write(name, file, offset); });
}

Napi::Value setTensor(Call call) {
  return change(
      call, [values = Argument(call[2]).tensor(), shape = Argument(call[3]).integers()](
                TensorStore& tensors, const std::string& name) { tensors.set(name, values.view(shape)); });
}

Napi::Value fillTensor(Call call) {
  const Argument how = call[2];
  return change(call, [shape = how["shape"].integers(), dtype = how["dtype"].dtype(),
                       mean = how["mean"].number(), deviation = how["deviation"].number(),
                       seed = how["seed"].integer()](TensorStore& tensors, const std::string& name) {
    Tensor tensor = at::empty(shape, dtype);
    const at::Generator generator = at::detail::createCPUGenerator(seed);
    tensors.set(name, deviation == 0 ? tensor.fill_(mean) : tensor.normal_(mean, deviation, generator));
  });
}

Napi::Value copyTensor(Call call) {
  return change(call, [source = fromHandle<TensorStore>(call[2]), from = Argument(call[3]).text()](
                          TensorStore& tensors, const std::string& name) {
    tensors.set(name, source->get(from).detach().clone());
  });
}

Napi::Value copyRows(Call call) {
  return change(call, [source = fromHandle<TensorStore>(call[2]), from = Argument(call[3]).tensor(),
                       to = Argument(call[4]).tensor()](TensorStore& tensors, const std::string& name) {
    Tensor target = tensors.get(name);
    const Tensor all = source->get(name);
    const Tensor rows = all.index_select(0, from.to(all.device()));
    target.index_copy_(0, to.to(target.device(), at::kLong), rows.to(target.options()));
  });
}

Napi::Value addMeanRows(Call call) {
  return change(call, [source = fromHandle<TensorStore>(call[2]), from = Argument(call[3]).text(),
                       bags = Tokens(call[4])](TensorStore& tensors, const std::string& name) {
    const Tensor table = source->get(from);
    const Batch batch = bags.on(source->placement);
    TORCH_CHECK(allInRange(batch.ids, table.size(0)), "a bag names a row that is not there");
    const Tensor means = std::get<0>(at::embedding_bag(table, upload(batch.ids, table.device()), batch.starts,
                                                       /*scale_grad_by_freq=*/false, /*mode=*/1));
    tensors.get(name, means.sizes()).add_(means.to(tensors.placement.device));
  });
}

Napi::Value setDiagonal(Call call) {
  return change(call, [value = Argument(call[2]).number()](TensorStore& tensors, const std::string& name) {
    tensors.get(name).fill_diagonal_(value);
  });
}

Napi::Value cosines(Call call) {
  return submitOn<TensorStore>(
      call, Priority::kBackground,
      [name = Argument(call[1]).text(), other = fromHandle<TensorStore>(call[2]),
       otherName = Argument(call[3]).text()](TensorStore& tensors) {
        return reply(at::linear(normalizeRows(tensors.get(name)), normalizeRows(other->get(otherName))));
      });
}

Napi::Value normalizeTensor(Call call) {
  return change(call, [](TensorStore& tensors, const std::string& name) {
    Tensor rows = tensors.get(name);
    rows.copy_(normalizeRows(rows));
  });
}

Napi::Value getTensor(Call call) {
  return submitOn<TensorStore>(
      call, Priority::kBackground,
      [name = Argument(call[1]).text()](TensorStore& tensors) { return reply(tensors.get(name)); });
}

// A 64-bit FNV-style hash over whole words: it names a model, and is no defence against forgery.
Napi::Value hashTensor(Call call) {
  return submitOn<TensorStore>(
      call, Priority::kBackground, [name = Argument(call[1]).text()](TensorStore& tensors) {
        const Tensor tensor = tensors.get(name).cpu();
        const auto* bytes = static_cast<const char*>(tensor.const_data_ptr());
        uint64_t hash = 0xcbf2'9ce4'8422'2325;
        for (size_t start = 0, size = tensor.nbytes(); start < size; start += sizeof hash) {
          uint64_t word = 0;
          size - start >= sizeof word ? std::memcpy(&word, bytes + start, sizeof word)
                                      : std::memcpy(&word, bytes + start, size - start);
          hash = (hash ^ word) * 0x9e37'79b9'7f4a'7c15;
          hash ^= hash >> 32;
        }
        return replyText(std::to_string(hash));
      });
}

}  // namespace

Exports tensorExports() {
  return {{"createStore", createStore}, {"readTensor", readTensor},
          {"writeTensor", writeTensor}, {"setTensor", setTensor},
          {"fillTensor", fillTensor},   {"copyTensor", copyTensor},
          {"copyRows", copyRows},       {"normalizeTensor", normalizeTensor},
          {"getTensor", getTensor},     {"hashTensor", hashTensor},
          {"addMeanRows", addMeanRows}, {"setDiagonal", setDiagonal},
          {"cosines", cosines},         {"mapTensor", mapTensor}};
}

}  // namespace bertmcn::binding
