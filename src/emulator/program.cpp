// A module of PTX. Each kernel is translated and built when it is first asked for, so one that
// cannot be translated does not stop the rest, and a large module loads quickly.
#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "backends/opencl/build.hpp"
#include "backends/opencl/vectorizer.hpp"
#include "compile/cache/cache.hpp"
#include "emulator/emulator.hpp"
#include "emulator/program_source.hpp"
#include "os/process.hpp"
#include "ptx/interface.h"
#include "support/error.hpp"

namespace kerna::opencl {
namespace {

#ifdef __x86_64__
constexpr bool is_x86_64 = true;
#else
constexpr bool is_x86_64 = false;
#endif

// The option overrides the variable.
kerna_check level_of(const compile::Options& options) {
  const std::optional<std::string> level = environment("KERNA_CHECK");
  if (options.check != KERNA_CHECK_DEFAULT || !level) return options.check;
  if (level == "0") return KERNA_CHECK_NONE;
  if (level == "1") return KERNA_CHECK_BOUNDS;
  if (level == "all") return KERNA_CHECK_ALL;
  fail(
      KERNA_ERROR_VALUE,
      "KERNA_CHECK is \"{}\"; set it to 0 for no checks, 1 for strict bounds, or \"all\" for races "
      "too; or unset it.",
      *level);
}

bool asks_for_lines(const std::string& flag) {
  return flag == "-lineinfo" || flag == "--generate-line-info" || flag == "-G" ||
         flag == "--device-debug";
}

ptx::Settings settings_for(const Target& target, const compile::Options& options) {
  if (!target.description.info.shares_host_memory) return {ptx::Form::thread};
  const kerna_check level = level_of(options);
  const bool finds_races = level == KERNA_CHECK_ALL;
  if (finds_races && !(target.quirks.takes_assembly && is_x86_64)) {
    fail(KERNA_ERROR_UNSUPPORTED,
         "cannot look for races on {}: that takes the driver PoCL, on an x86-64 processor.",
         target.description.info.id);
  }
  // A program that has only raw pointers has no views, and its own checks are already as strict.
  const bool has_views = level == KERNA_CHECK_BOUNDS || (finds_races && !options.keeps_to_arrays);
  return {ptx::Form::block,
          level == KERNA_CHECK_NONE ? ptx::Checks::none
          : has_views               ? ptx::Checks::views
                                    : ptx::Checks::allocations,
          finds_races};
}

// A report quotes its lines, and can read the others from their files.
void keep_source(const compile::Source& source, const ptx::Settings& settings,
                 races::Sources& kept) {
  if (settings.finds_races && source.format == KERNA_FORMAT_CUDA && source.folder.empty())
    kept[source.name] = source.bytes;
}

// A failed check then gives its line of CUDA C.
void ask_for_lines(compile::Options& options, const ptx::Settings& settings) {
  if (settings.checks != ptx::Checks::none && std::ranges::none_of(options.flags, asks_for_lines)) {
    options.flags.emplace_back("-lineinfo");
  }
}

compile::Compiled compile_to_ptx(const compile::Source& source, compile::Options options,
                                 const ptx::Settings& settings) {
  if (source.format == KERNA_FORMAT_CUDA) {
    ask_for_lines(options, settings);
    return compile::for_cuda(source, options, compile::translated_gpu);
  }
  const compile::CacheSlot slot({source.name, source.bytes}, {"PTX"}, options.skip_cache);
  std::optional<compile::Compiled> compiled = slot.load();
  if (!compiled) {
    compiled = compile::for_cuda(source, options, compile::translated_gpu);
    std::string().swap(compiled->image);  // The source will do, and may be very large.
    slot.store(*compiled, {});
  }
  compiled->image = source.bytes;
  return std::move(*compiled);
}

std::vector<std::string> flags_for(const Target& target) {
  const auto floats =
      query<cl_device_fp_config>(cl.clGetDeviceInfo, target.device, CL_DEVICE_SINGLE_FP_CONFIG);
  const bool is_exact = (floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  std::vector<std::string> flags{
      "-w", is_exact ? "-cl-fp32-correctly-rounded-divide-sqrt" : "-DDIVIDES_ROUGHLY"};
  if (target.quirks.takes_assembly) flags.emplace_back("-DHAS_ASSEMBLY");
  return flags;
}

class TranslatedProgram : public backend::Program {
 public:
  TranslatedProgram(const Target& target, const ptx::Settings& settings, compile::Compiled ptx,
                    const std::string& name, const compile::Options& options,
                    races::Sources sources)
      : target_(target),
        settings_(settings),
        skip_cache_(options.skip_cache),
        keeps_to_arrays_(options.keeps_to_arrays),
        sources_(std::make_shared<races::Sources>(std::move(sources))),
        module_(std::exchange(ptx.image, {}), name) {
    compiled = std::move(ptx);
  }

  std::unique_ptr<backend::Kernel> kernel(const compile::Signature& signature) override {
    if (signature.needs.syncs_grid && settings_.form == ptx::Form::thread) {
      fail(KERNA_ERROR_UNSUPPORTED,
           "cannot translate {} for OpenCL: of OpenCL devices, only a CPU that shares the host's "
           "memory can synchronise a grid.",
           signature.name);
    }
    TranslatedCode code{settings_, ptx::translate(module_, signature.symbol, settings_)};
    code.keeps_to_arrays = keeps_to_arrays_;
    code.sources = sources_;
    const ptx::Needs& needs = code.translation.needs;
    if (needs.shared_bytes > target_.description.info.max_shared_bytes) {
      fail(KERNA_ERROR_UNSUPPORTED, "{} has {} of shared memory, and the limit on {} is {}.",
           signature.name, byte_count(needs.shared_bytes), target_.description.info.id,
           byte_count(target_.description.info.max_shared_bytes));
    }
    for (const auto& variable : needs.variables) code.variables.push_back(&find(*variable.first));
    compile::ProgramText text{
        .name = "the translation of " + signature.name,
        .text = program_source(std::exchange(code.translation.code, {}), settings_.form),
        .flags = flags_for(target_)};
    if (settings_.form == ptx::Form::thread && target_.quirks.has_faulty_vectorizer) {
      make_scalar(text, true);
    }
    code.program = build_generated(target_, text, skip_cache_);
    return create_translated_kernel(target_, std::move(code), signature);
  }

  std::unique_ptr<backend::Memory> variable(const std::string& symbol) override {
    const ptx::Variable* variable = module_.variable(symbol);
    if (!variable || (variable->space != ".global" && variable->space != ".const")) return nullptr;
    const Memory& memory = find(*variable);
    return wrap(target_, {memory.address, memory.buffer, 0, 0, memory.bytes}).memory;
  }

 private:
  using Variables = std::map<const ptx::Variable*, std::unique_ptr<Memory>>;

  // Makes it on first use, along with those that it points to. Core calls with a lock held.
  const Memory& find(const ptx::Variable& wanted) {
    Variables made;
    std::vector<std::pair<const Memory*, ptx::InitialValue>> values;
    for (std::vector pending{&wanted}; !pending.empty();) {
      const ptx::Variable* variable = pending.back();
      pending.pop_back();
      if (variables_.contains(variable) || made.contains(variable)) continue;
      ptx::InitialValue value = module_.initial_value(*variable);
      if (!value.addresses.empty() && settings_.form != ptx::Form::block) {
        fail(KERNA_ERROR_UNSUPPORTED,
             "cannot translate the variable {} at {}:{}: it holds an address, and memory on {} has "
             "none.",
             variable->name, module_.name(), variable->line, target_.description.info.id);
      }
      for (const auto& address : value.addresses) pending.push_back(address.target);
      made[variable] = allocate(target_, value.bytes, KERNA_MEMORY_DEVICE);
      values.emplace_back(made[variable].get(), std::move(value));
    }
    for (auto& [memory, value] : values) initialize(*memory, value, made);
    variables_.merge(made);
    return *variables_[&wanted];
  }

  void initialize(const Memory& memory, ptx::InitialValue& value, const Variables& made) {
    for (const ptx::InitialValue::Address& address : value.addresses) {
      const Variables& holder = made.contains(address.target) ? made : variables_;
      const uint64_t bits =
          (holder.at(address.target)->address + address.addend) >> 8 * address.first_byte;
      std::memcpy(&value.start[address.offset], &bits, address.bytes);
    }
    if (memory.host) {
      std::memset(memory.host, 0, memory.bytes);
      std::memcpy(memory.host, value.start.data(), value.start.size());
      return;
    }
    value.start.resize(memory.bytes);
    check(cl.clEnqueueWriteBuffer(target_.mapping_queue.get(), memory.as_buffer(), CL_TRUE, 0,
                                  memory.bytes, value.start.data(), 0, nullptr, nullptr),
          "initialize a variable");
    check(cl.clFinish(target_.mapping_queue.get()), "initialize a variable");
  }

  const Target& target_;
  const ptx::Settings settings_;
  const bool skip_cache_;
  const bool keeps_to_arrays_;
  const std::shared_ptr<const races::Sources> sources_;
  const ptx::ModuleIndex module_;
  Variables variables_;
};

}  // namespace

std::unique_ptr<backend::Program> load_translated(const Target& target,
                                                  const compile::Source& source,
                                                  const compile::Options& options) {
  const ptx::Settings settings = settings_for(target, options);
  races::Sources sources;
  keep_source(source, settings, sources);
  return std::make_unique<TranslatedProgram>(
      target, settings, compile_to_ptx(source, options, settings),
      source.format == KERNA_FORMAT_CUDA ? "the PTX of " + source.name : source.name, options,
      std::move(sources));
}

std::unique_ptr<backend::Program> link_translated(const Target& target, const compile::Link& link) {
  const ptx::Settings settings = settings_for(target, link.options);
  compile::Link with_lines = link;
  races::Sources sources;
  for (compile::Part& part : with_lines.parts) {
    ask_for_lines(part.options, settings);
    keep_source(part.source, settings, sources);
  }
  return std::make_unique<TranslatedProgram>(
      target, settings, compile::link_for_cuda(with_lines, compile::translated_gpu),
      "the merged PTX of " + link.name, link.options, std::move(sources));
}

}  // namespace kerna::opencl
