#include "binding/jobs.h"

#include "runtime/allocator.h"
#include "runtime/cuda.h"

namespace bertmcn::binding {
namespace {

constexpr napi_type_tag kHandleTag = {0x6265'7274'6d63'6e00, 0x6861'6e64'6c65'0001};

struct Outcome {
  Napi::Promise::Deferred promise;
  Reply reply;
  std::string code, message;  // of the failure, if there is no reply
};

struct Channel;
void settle(Napi::Env env, Napi::Function, Channel* channel, Outcome* finished);

// Carries finished jobs from the compute thread back to one JavaScript thread.
struct Channel {
  Napi::TypedThreadSafeFunction<Channel, Outcome, settle> back;
  int64_t pending = 0;  // while there are any, the event loop stays alive
  bool closed = false;
};

void settle(Napi::Env env, Napi::Function, Channel* channel, Outcome* finished) {
  const std::unique_ptr<Outcome> outcome(finished);
  if (env == nullptr || channel->closed) return;
  try {
    if (--channel->pending == 0) channel->back.Unref(env);
    try {
      if (outcome->reply) return outcome->promise.Resolve(outcome->reply(env));
      const Napi::Error error = Napi::Error::New(env, outcome->message);
      error.Value().Set("code", outcome->code);
      outcome->promise.Reject(error.Value());
    } catch (const Napi::Error& error) {
      outcome->promise.Reject(error.Value());
    }
  } catch (const Napi::Error&) {
    // The worker thread is being terminated, and can run no more JavaScript.
  }
}

void attempt(const std::function<Reply()>& work, Outcome& outcome) {
  const auto fail = [&](const std::string& code, const char* message) {
    outcome.code = code;
    outcome.message = message;
  };
  try {
    outcome.reply = work();
  } catch (const Failure& failure) {
    fail(failure.code, failure.what());
  } catch (const std::bad_alloc&) {
    fail("OUT_OF_MEMORY", "The system has no more memory to give.");
  } catch (const c10::OutOfMemoryError& error) {
    fail("OUT_OF_MEMORY", error.what_without_backtrace());
  } catch (const c10::Error& error) {
    fail("NATIVE_FAILURE", error.what_without_backtrace());
  } catch (const std::exception& error) {
    fail("NATIVE_FAILURE", error.what());
  } catch (...) {
    fail("NATIVE_FAILURE", "libtorch failed, and gave no reason.");
  }
}

void close(Channel* channel);

// `exit` destroys its own thread's variables before any of libtorch's globals. This destructor therefore
// stops the jobs in time even where JavaScript's listener never runs, as when an earlier listener calls
// `process.exit`.
thread_local struct OpenChannel {
  Channel* channel = nullptr;
  ~OpenChannel() {
    if (channel) close(channel);
  }
} open;

void close(Channel* channel) {
  open.channel = nullptr;
  channel->closed = true;
  ComputeThread::instance().cancel(channel);
}

// Frees on the compute thread, as unmapping a model takes long enough to stall the event loop.
std::function<Reply()> releaseJob(Napi::Env env, Handle& handle) {
  Napi::MemoryManagement::AdjustExternalMemory(env, -std::exchange(handle.bytes, 0));
  return [object = std::make_shared<std::shared_ptr<void>>(std::move(handle.object))] {
    object->reset();
    trimCachedMemory();
    emptyCudaCache();
    return reply();
  };
}

}  // namespace

void openJobs(Napi::Env env) {
  // A second `require` of the addon finds the channel open.
  if (env.GetInstanceData<Channel>()) return;
  auto* channel = new Channel;
  env.SetInstanceData(channel);
  channel->back = decltype(channel->back)::New(env, "bertmcn", 0, 1, channel);
  channel->back.Unref(env);
  // Hooks run newest first, so this one runs before Node tears `back` down.
  env.AddCleanupHook(close, channel);
  open.channel = channel;
}

void closeJobs(Napi::Env env) {
  close(env.GetInstanceData<Channel>());
}

Napi::Value submit(Napi::Env env, Priority priority, int threads, std::function<Reply()> work) {
  Channel* channel = env.GetInstanceData<Channel>();
  const auto promise = Napi::Promise::Deferred::New(env);
  if (channel->closed) return promise.Promise();
  if (channel->pending++ == 0) channel->back.Ref(env);
  ComputeThread::instance().post(priority, {channel, threads, [channel, promise, work = std::move(work)] {
                                              auto* outcome = new Outcome{promise, {}, {}, {}};
                                              attempt(work, *outcome);
                                              if (channel->back.NonBlockingCall(outcome) != napi_ok)
                                                delete outcome;
                                            }});
  return promise.Promise();
}

Napi::Value wrap(Napi::Env env, Handle handle) {
  Napi::MemoryManagement::AdjustExternalMemory(env, handle.bytes);
  const auto collect = [channel = env.GetInstanceData<Channel>()](Napi::Env env, Handle* collected) {
    const std::unique_ptr<Handle> owned(collected);
    if (!owned->object || channel->closed) return;
    ComputeThread::instance().post(Priority::kBackground, {channel, 0, releaseJob(env, *owned)});
  };
  const auto external = Napi::External<Handle>::New(env, new Handle(std::move(handle)), collect);
  external.TypeTag(&kHandleTag);
  return external;
}

Handle& unwrap(Napi::Value value) {
  const auto external = value.As<Napi::External<Handle>>();
  if (!value.IsExternal() || !external.CheckTypeTag(&kHandleTag)) {
    throw Napi::TypeError::New(value.Env(), "expected a handle");
  }
  return *external.Data();
}

Napi::Value release(Napi::Env env, Handle& handle) {
  return submit(env, Priority::kBackground, 0, releaseJob(env, handle));
}

}  // namespace bertmcn::binding
