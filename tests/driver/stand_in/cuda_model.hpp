// A GPU in host memory. Work runs only when something waits for it, so a missing wait gives wrong
// data every time; and pending work holds what it uses, so destroying that early is seen.
#pragma once

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "stand_in.hpp"

namespace stand_in::model {

struct Object {
  int device = 0;
};

using Uses = std::vector<std::shared_ptr<void>>;

struct Work {
  std::function<void()> run;
  Uses uses;
  bool reaches_ordinary_memory = false;
  std::function<Work()> prepare;  // for a graph's node, in place of `run`
};

struct Memory : Object {
  static constexpr std::string_view kind = "memory";
  enum class Form { device, managed, pinned, registered, imported };

  Form form = Form::device;
  size_t bytes = 0;
  std::shared_ptr<std::byte[]> data;
};

struct Graph : Object {
  static constexpr std::string_view kind = "graph";
  std::vector<Work> nodes;
  std::vector<size_t> unordered;  // the nodes but the first that follow no other yet
  bool last_is_operation = false;
  Uses kept;  // user objects
};

struct Executable : Graph {
  static constexpr std::string_view kind = "executable graph";
  std::weak_ptr<Graph> source;
};

struct UserObject : Object {
  static constexpr std::string_view kind = "user object";
  std::shared_ptr<void> calls_destructor;
};

struct Stream : Object, std::enable_shared_from_this<Stream> {
  static constexpr std::string_view kind = "stream";

  void enqueue(Work work);
  void run_until(uint64_t count);
  // Not ready for the first few polls.
  bool poll(uint64_t count, int& polls);
  uint64_t given() const { return done + pending.size(); }

  unsigned flags = 0;
  int priority = 0;
  std::deque<Work> pending;
  uint64_t done = 0;
  int polls = 0;
  std::shared_ptr<Graph> capture;
  uint64_t capture_handle = 0;
  std::vector<std::shared_ptr<Stream>> forks;  // those that have waited for it in its capture
};

struct Event : Object {
  static constexpr std::string_view kind = "event";
  bool is_timed = false;
  bool is_captured = false;
  std::shared_ptr<Stream> stream;
  uint64_t count = 0;
  int polls = 0;
};

struct Image : Object {
  static constexpr std::string_view kind = "CUDA array";
  std::vector<std::byte> texels;
};

struct Texture : Object {
  static constexpr std::string_view kind = "texture";
  std::shared_ptr<Image> image;  // null over linear memory
  std::shared_ptr<void> linear;
};

struct Surface : Texture {
  static constexpr std::string_view kind = "surface";
};

// A kernel that the model knows by name, and does the work of.
struct Kernel {
  bool is_operation() const { return std::string_view(name).starts_with("kerna_map"); }

  const char* name;
  std::vector<size_t> parameter_bytes;
  Work (*prepare)(void** arguments, unsigned block_threads);
  bool needs_cluster = false;
  std::array<int, 3> cluster{};
};

extern const std::vector<Kernel> known_kernels;

using Attributes = std::map<int, std::array<unsigned, 3>>;

struct Launch {
  std::array<unsigned, 3> grid;
  Attributes attributes;
};

inline Launch last_launch;

// What the model keeps in a CUtensorMap.
struct TiledMap {
  uint64_t address;
  uint64_t extents[5], strides[4];
  uint16_t box[5], steps[5];
  int type;
  uint32_t rank;
  uint8_t modes[4];  // interleave, swizzle, L2 promotion and fill
};

struct Module : Object {
  static constexpr std::string_view kind = "module";
  std::vector<size_t> kernels;  // of those known
  int32_t primes[4] = {2, 3, 5, 7};
};

template <class Type>
std::shared_ptr<Type> find(uint64_t handle) {
  return std::static_pointer_cast<Type>(entry_of(handle, Type::kind).state);
}

// Null for an address that is not the driver's.
std::shared_ptr<Memory> memory_at(uint64_t address);
// The memory or module that holds these bytes, or null. Throws Misuse if they pass its end.
std::shared_ptr<void> holder_of(uint64_t address, size_t bytes);

// For the libraries. Throws Misuse unless the context of the stream is current.
void enqueue_on(void* stream, Work work);

bool is_ordinary_memory_in_use();

}  // namespace stand_in::model
