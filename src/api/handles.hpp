// Between handles and core's objects.
#pragma once

#include <kerna/kerna.h>

#include <span>
#include <utility>

#include "api/guard.hpp"
#include "api/handle_table.hpp"
#include "core/order/captures.hpp"
#include "core/order/retire.hpp"

namespace kerna {

class Array;
class Code;
class Context;
class Graph;
class Module;
class TensorMap;
class Texture;
struct Event;
struct Function;

namespace ops {
class Operation;
}

}  // namespace kerna

namespace kerna::api {

// A graph takes its default stream from a context, and a stream may outlive its own.
struct StreamEntry {
  std::shared_ptr<Stream> stream;
  std::shared_ptr<Context> context;
};

template <class Handle>
struct Traits;

#define KERNA_HANDLE(name, Type)             \
  template <>                                \
  struct Traits<kerna_##name> {              \
    using Object = Type;                     \
    static constexpr Kind kind = Kind::name; \
  }
KERNA_HANDLE(context, Context);
KERNA_HANDLE(stream, StreamEntry);
KERNA_HANDLE(event, Event);
KERNA_HANDLE(graph, Graph);
KERNA_HANDLE(module, Module);
KERNA_HANDLE(function, Function);
KERNA_HANDLE(array, Array);
KERNA_HANDLE(operation, ops::Operation);
KERNA_HANDLE(texture, Texture);
KERNA_HANDLE(code, Code);
KERNA_HANDLE(tensor_map, TensorMap);
#undef KERNA_HANDLE

[[noreturn]] void fail_handle(Kind kind, const void* handle);

// Keeps a slot's object alive during a call, even if another thread releases its handle.
class Pin {
 public:
  Pin(Kind kind, const void* handle)
      : slot_(Slot::pin(kind, reinterpret_cast<uintptr_t>(handle))) {}
  Pin(Pin&& other) noexcept : slot_(std::exchange(other.slot_, nullptr)) {}
  ~Pin() {
    if (slot_) slot_->unpin();
  }

  Slot* slot() const { return slot_; }
  void* object() const { return slot_ ? slot_->object().get() : nullptr; }

 private:
  Slot* slot_;
};

template <class Object>
class Pinned : public Pin {
 public:
  using Pin::Pin;

  Object* get() const { return static_cast<Object*>(object()); }
  Object* operator->() const { return get(); }
  Object& operator*() const { return *get(); }
  std::shared_ptr<Object> share() const {
    return std::static_pointer_cast<Object>(slot()->object());
  }
};

template <class Handle>
Pinned<typename Traits<Handle>::Object> resolve(Handle handle) {
  Pinned<typename Traits<Handle>::Object> pinned(Traits<Handle>::kind, handle);
  if (!pinned.slot()) fail_handle(Traits<Handle>::kind, handle);
  return pinned;
}

// A stream that may be null, for the default.
class OptionalStream {
 public:
  explicit OptionalStream(kerna_stream handle) : pinned_(Kind::stream, handle) {
    if (handle && !pinned_.slot()) fail_handle(Kind::stream, handle);
  }

  Stream* get() const { return pinned_.slot() ? pinned_->stream.get() : nullptr; }
  std::shared_ptr<Stream> share() const { return pinned_.slot() ? pinned_->stream : nullptr; }

 private:
  Pinned<StreamEntry> pinned_;
};

// Gives `out` a new handle to what `make` returns, having first checked that there is an `out`.
template <class Handle, class Make>
kerna_status publish(Handle* out, const Make& make) {
  return guarded([&] {
    Handle& handle = required(out, "out");
    std::shared_ptr<typename Traits<Handle>::Object> object = make();
    handle = reinterpret_cast<Handle>(Slot::insert(Traits<Handle>::kind, std::move(object)));
  });
}

kerna_status release(Kind kind, const void* handle);

template <class Handle>
kerna_status release(Handle handle) {
  return release(Traits<Handle>::kind, handle);
}

// Runs `work` on an array and the stream that is meant for it. `others` are the rest of the arrays
// that it uses, or null.
template <class Handle, class Work>
void with_stream(Handle array, std::span<const std::type_identity_t<Handle>> others,
                 kerna_stream stream, const Work& work) {
  const auto pinned = resolve(array);
  const OptionalStream given(stream);
  StreamChoice choice(pinned->context()->choose(given.get()));
  choice.add(pinned->access(false));
  for (const Handle other : others) {
    if (other) choice.add(resolve(other)->access(false));
  }
  work(*pinned, choice.get());
}

template <class Handle, class Work>
void with_stream(Handle array, kerna_stream stream, const Work& work) {
  with_stream(array, {}, stream, work);
}

// Destroys what was released, and has since fallen out of use.
void destroy_released(Sweep sweep);

// Runs a wait, after which more of what was released may have fallen out of use.
template <class Wait>
kerna_status wait_for(int64_t timeout_ns, const Wait& wait) {
  return guarded([&] {
    wait(Deadline(timeout_ns));
    destroy_released(Sweep::all);
  });
}

// Devices last, so their handles simply name them.
kerna_device handle_of(const Device& device);
Device& resolve(kerna_device handle);

}  // namespace kerna::api
