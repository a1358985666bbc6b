// Promises for work on the compute thread, and the handles by which JavaScript holds native objects.
#pragma once

#include <typeindex>

#include "binding/convert.h"
#include "runtime/compute_thread.h"

namespace bertmcn::binding {

// Call once for each JavaScript thread that loads the addon.
void openJobs(Napi::Env env);

// Drops this thread's waiting jobs and waits for its running one. Their promises never settle. A process must
// do this before it exits, as libtorch's globals are destroyed then.
void closeJobs(Napi::Env env);

// An exception from `work` rejects the promise with an Error that has a `code`.
Napi::Value submit(Napi::Env env, Priority priority, int threads, std::function<Reply()> work);

// Jobs share the objects that they use, so releasing a handle, or collecting it, never frees one in use.
struct Handle {
  std::shared_ptr<void> object;
  std::type_index type;
  int64_t bytes;  // reported to the garbage collector
};

Napi::Value wrap(Napi::Env env, Handle handle);
Handle& unwrap(Napi::Value value);
Napi::Value release(Napi::Env env, Handle& handle);

template <typename T>
Reply replyHandle(std::shared_ptr<T> object, int64_t bytes = 0) {
  return [handle = Handle{std::move(object), typeid(T), bytes}](Napi::Env env) { return wrap(env, handle); };
}

template <typename T>
std::shared_ptr<T> fromHandle(Napi::Value value) {
  const Handle& handle = unwrap(value);
  if (handle.type != typeid(T)) throw Napi::TypeError::New(value.Env(), "the handle is of another kind");
  if (!handle.object) throw Napi::Error::New(value.Env(), "the handle was released");
  return std::static_pointer_cast<T>(handle.object);
}

// Runs `work` on the object that is the call's first argument.
template <typename T>
Napi::Value submitOn(const Napi::CallbackInfo& call, Priority priority, std::function<Reply(T&)> work) {
  std::shared_ptr<T> object = fromHandle<T>(call[0]);
  const int threads = object->placement.threads;
  return submit(call.Env(), priority, threads, [object, work = std::move(work)] { return work(*object); });
}

}  // namespace bertmcn::binding
