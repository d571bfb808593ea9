#include "emulator/races/findings.hpp"

#include <algorithm>
#include <cstdlib>

#include "compile/signature/symbols.hpp"
#include "os/file.hpp"

namespace kerna::races {
namespace {

using ptx::Order;
using ptx::Space;

constexpr uint64_t max_quoted_file_bytes = 64 << 20;
constexpr size_t max_quoted_bytes = 200;

struct Language {
  const char *sync_block, *sync_warp, *fence;
  uint32_t first_index = 0;
};

std::optional<std::string> find_term(std::string_view key, const Subject& subject) {
  const std::string start = text("\n// term {} = ", key);
  for (const auto& [name, source] : subject.sources) {
    const size_t found = source.find(start);
    if (found == std::string::npos) continue;
    const size_t first = found + start.size();
    return source.substr(first, source.find(".\n", first) - first);
  }
  return std::nullopt;
}

Language language_of(const Subject& subject) {
  const std::optional<std::string> name = find_term("language", subject);
  if (name == "Python") return {"cuda.syncthreads()", "cuda.syncwarp()", "cuda.threadfence()"};
  if (name == "Julia") return {"sync_threads()", "sync_warp()", "threadfence()", 1};
  return {"__syncthreads()", "__syncwarp()", "__threadfence()"};
}

// NVRTC puts the working folder before the name of a source that is no file.
std::string without_false_folder(const std::string& line, const Sources& sources) {
  const size_t colon = line.rfind(':');
  for (const auto& [name, source] : sources) {
    if (colon != std::string::npos && line.substr(0, colon).ends_with('/' + name))
      return line.substr(colon - name.size());
  }
  return line;
}

// Of "file:line". Empty if that cannot be read.
std::string text_at(const std::string& line, const Sources& sources) {
  const size_t colon = line.rfind(':');
  if (colon == std::string::npos) return {};
  const std::string file = line.substr(0, colon);
  const auto known = sources.find(file);
  const std::string all = known != sources.end()
                              ? known->second
                              : try_read_file(file, max_quoted_file_bytes).value_or("");
  std::string_view rest = all;
  for (uint64_t number = std::strtoull(&line[colon + 1], nullptr, 10); number > 1; --number) {
    const size_t end = rest.find('\n');
    if (end == std::string_view::npos) return {};
    rest.remove_prefix(end + 1);
  }
  rest = rest.substr(0, rest.find_first_of("\r\n"));
  rest.remove_prefix(std::min(rest.find_first_not_of(" \t"), rest.size()));
  size_t length = std::min(rest.size(), max_quoted_bytes);
  while (length > 0 && length < rest.size() && (rest[length] & 0xC0) == 0x80) --length;
  return std::string(rest.substr(0, length));
}

// Of those that have the address: the one that it was computed from, or else the nearest below.
const NamedMemory* find_memory(const Finding& finding, const Subject& subject) {
  const NamedMemory* best = nullptr;
  const uint64_t at = finding.address;
  for (size_t i = 0; i < subject.memory.size(); ++i) {
    const NamedMemory& memory = subject.memory[i];
    if (at < memory.first || at >= memory.last) continue;
    if (finding.access.probe->range == i + 1) return &memory;
    if (!best || at - memory.start < at - best->start) best = &memory;
  }
  return best;
}

std::string describe_memory(const Finding& finding, const Subject& subject) {
  const uint64_t at = finding.address;
  const auto element_of = [&](std::string_view name, uint64_t start, uint64_t element_bytes = 0) {
    if (element_bytes == 0) element_bytes = finding.access.probe->element_bytes;
    const auto byte = static_cast<int64_t>(at - start);
    return text("index {} (byte {}) of {}",
                byte / static_cast<int64_t>(element_bytes) + language_of(subject).first_index, byte,
                name);
  };
  if (finding.space == Space::local) return "a local variable";
  if (finding.space == Space::shared) {
    for (const ptx::Origin& variable : subject.needs.shared_variables) {
      if (at < variable.number || (!variable.is_dynamic && at - variable.number >= variable.bytes))
        continue;
      std::string name = compile::demangle(subject.needs.places[variable.place - 1]).name;
      name.erase(0, name.rfind(':') + 1);
      return element_of(find_term(name, subject).value_or("the shared variable " + name),
                        variable.number);
    }
    return element_of("shared memory", 0);
  }
  const NamedMemory* memory = find_memory(finding, subject);
  if (!memory) {
    const std::optional<backend::Span> array = subject.arrays.find(at);
    if (!array) return "memory that is in no array, such as malloc's";
    return element_of(text("an array of {} that is no argument", counted(array->size(), "byte")),
                      array->first);
  }
  return element_of(find_term(memory->identifier, subject).value_or(memory->name), memory->start,
                    memory->element_bytes);
}

std::string coordinates(uint32_t index, const uint32_t (&size)[3], uint32_t first) {
  return text("({}, {}, {})", index % size[0] + first, index / size[0] % size[1] + first,
              index / size[0] / size[1] + first);
}

const char* verb_of(const ptx::Probe& probe) {
  constexpr const char* plain[] = {"reads", "writes", "atomically updates"};
  constexpr const char* atomic[] = {"atomically reads", "atomically writes", "atomically updates"};
  return (probe.order > Order::as_volatile ? atomic : plain)[probe.touch];
}

std::string describe_witness(const Witness& witness, const Subject& subject) {
  const std::string line =
      without_false_folder(subject.needs.own_lines[witness.probe->place - 1], subject.sources);
  const std::string quoted = find_term(line, subject).value_or(text_at(line, subject.sources));
  const uint32_t first = language_of(subject).first_index;
  return text("  thread {} of block {} {} it at {}\n{}",
              coordinates(witness.thread, subject.header.block, first),
              coordinates(witness.block, subject.header.grid, first), verb_of(*witness.probe),
              line.empty() ? subject.needs.places[witness.probe->place - 1] : line,
              quoted.empty() ? "" : text("      {}\n", quoted));
}

std::string advise(const Finding& finding, const Witness& earlier, const Language& words) {
  const Witness& later = finding.access;
  const int strong = (earlier.probe->order != Order::weak) + (later.probe->order != Order::weak);
  if (strong == 2) {
    return "An atomic with the scope of a block does not hold for other blocks. Give both the "
           "scope of the device.";
  }
  std::string advice = "Nothing orders the two. ";
  if (earlier.block != later.block) {
    advice += "No barrier holds between blocks, so use two launches or a sync of the grid";
  } else if (earlier.thread / 32 == later.thread / 32) {
    advice += text("Put {} or {} between them", words.sync_block, words.sync_warp);
  } else {
    advice += text("Put {} between them", words.sync_block);
  }
  advice += strong == 1 ? ", or make the other access atomic too."
                        : ". If threads are meant to update it together, use atomics.";
  if (!finding.has_flags) return advice;
  return text("{} A flag or a lock orders them only with {} before it is set and after it is seen.",
              advice, words.fence);
}

}  // namespace

std::string describe(const Finding& finding, const Subject& subject) {
  const std::string& signature = subject.signature;
  const std::string kernel =
      find_term(signature.substr(0, signature.find('(')), subject).value_or(signature);
  const std::string memory = describe_memory(finding, subject);
  const std::string access = describe_witness(finding.access, subject);
  if (!finding.earlier) {
    return text(
        "{} was stopped: it reads uninitialised memory, at {}.\n{}Nothing has written it. {}",
        kernel, memory, access,
        finding.space == Space::global ? "Fill the array, or copy to it, before the launch."
                                       : "Give it a value first.");
  }
  return text("{} was stopped: it has a data race on {}.\n{}{}{}", kernel, memory,
              describe_witness(*finding.earlier, subject), access,
              advise(finding, *finding.earlier, language_of(subject)));
}

}  // namespace kerna::races
