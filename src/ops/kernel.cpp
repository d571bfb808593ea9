#include "ops/kernel.hpp"

#include <algorithm>

#include "os/process.hpp"
#include "support/embedded.hpp"
#include "support/error.hpp"

namespace kerna::ops {
namespace {

enum class ForcedPlans { none, cuda, opencl };

ForcedPlans forced_plans() {
  static const ForcedPlans forced = [] {
    const std::optional<std::string> value = environment("KERNA_OPS_PLANS");
    if (!value) return ForcedPlans::none;
    if (*value == "cuda") return ForcedPlans::cuda;
    if (*value == "opencl") return ForcedPlans::opencl;
    fail(KERNA_ERROR_VALUE, "KERNA_OPS_PLANS is \"{}\"; it takes cuda or opencl.", *value);
  }();
  return forced;
}

std::vector<std::string> cuda_c_flags(Source::Math math) {
  std::vector<std::string> flags;
  if (math.fastmath) flags.emplace_back("--use_fast_math");
  if (!math.fma) flags.emplace_back("--fmad=false");
  return flags;
}

std::vector<std::string> opencl_c_flags(const Device& device, Source::Math math) {
  constexpr int32_t single_fp_config = 0x101B;
  constexpr int64_t correctly_rounded_divide_sqrt = 1 << 7;
  std::vector<std::string> flags{"-w"};
  if (!math.fastmath && (device.attribute(single_fp_config) & correctly_rounded_divide_sqrt) != 0) {
    flags.emplace_back("-cl-fp32-correctly-rounded-divide-sqrt");
  }
  if (math.fastmath && math.fma) flags.emplace_back("-cl-mad-enable");
  // Oclgrind cannot run all that its optimiser and its inliner make.
  if (device.description().name.starts_with("Oclgrind")) {
    flags.insert(flags.end(), {"-cl-opt-disable", "-Dalways_inline="});
  }
  return flags;
}

// Launches skip the check that users' arguments get, but a driver would take a wrong size silently.
void check_sizes(const Function& function, std::span<const backend::Argument> arguments) {
  const std::vector<compile::Parameter>& parameters = function.signature.parameters;
  const auto fits = [](const backend::Argument& argument, const compile::Parameter& parameter) {
    return argument.kind != backend::Argument::Kind::value || parameter.bytes == 0 ||
           parameter.bytes == argument.bytes;
  };
  if (std::ranges::equal(arguments, parameters, fits)) return;
  fail(KERNA_ERROR_INTERNAL, "{} was given other arguments than it takes.", function.description);
}

// A few blocks beside a large array, as when a reduction joins its partial totals, take less time
// to run than to start. So they start while the kernel ahead ends. Other launches stay plain, which
// lets them be gathered, and so do those of a graph.
bool should_start_early(const Function& function, const backend::Launch& launch,
                        const Stream& stream, std::span<const Access> arrays) {
  constexpr uint64_t large_bytes = 32 << 20;
  // The span of an Access would not do, since it may run on past its array.
  const auto is_large = [](const backend::Argument& each) {
    return each.span.size() >= large_bytes;
  };
  const auto is_captured = [](const Access& array) { return !!array.resource->capturing_stream(); };
  return function.kernel.limits.needs.early_start == ptx::EarlyStart::always &&
         launch.geometry.grid[0] <= function.device.info.compute_units &&
         std::ranges::any_of(launch.arguments, is_large) && !stream.is_replayed() &&
         std::ranges::none_of(arrays, is_captured);
}

}  // namespace

Target::Target(const Device& device, kerna_format format) {
  const kerna_device_info& info = device.info();
  const ForcedPlans forced = info.is_cpu ? forced_plans() : ForcedPlans::none;
  constexpr uint64_t static_limit = 48 << 10;
  is_cuda_c = !device.loads(KERNA_FORMAT_OPENCL) || forced == ForcedPlans::cuda;
  if (format != KERNA_FORMAT_AUTO) is_cuda_c = format == KERNA_FORMAT_CUDA;
  is_gpu = !info.is_cpu || forced != ForcedPlans::none;
  compute_units = std::max(info.compute_units, 1U);
  max_block_threads = static_cast<uint32_t>(std::min<uint64_t>(info.max_block_threads, 1024));
  shared_bytes = std::min(info.max_shared_bytes, static_limit);
}

Source::Source(const Device& device, const Target& target, std::string name, Math math)
    : name_(std::move(name)) {
  options_.skip_types = true;
  format_ = target.is_cuda_c ? KERNA_FORMAT_CUDA : KERNA_FORMAT_OPENCL;
  options_.flags = target.is_cuda_c ? cuda_c_flags(math) : opencl_c_flags(device, math);
  define("KERNA_CUDA_C", target.is_cuda_c);
  define("KERNA_GPU", target.is_gpu);
  if (!target.is_cuda_c && !math.fma) add("#pragma OPENCL FP_CONTRACT OFF");
  include(target.is_cuda_c ? "portable_cuda.h" : "portable_opencl.h");
}

Source& Source::define(std::string_view name, std::string_view value) {
  return add(kerna::text("#define {} {}", name, value));
}

Source& Source::define(std::string_view name, int64_t value) {
  return define(name, std::to_string(value));
}

Source& Source::include(std::string_view file) {
  add(kerna::text("#line 1 \"{}\"", file));
  return add(embedded_file(kerna::text("ops/kernels/{}", file)));
}

Source& Source::add(std::string_view lines) {
  text_ += lines;
  if (!lines.ends_with('\n')) text_ += '\n';
  return *this;
}

Source& Source::flag(std::string option) {
  options_.flags.push_back(std::move(option));
  return *this;
}

Source& Source::promise_single_threads() {
  options_.has_single_threads = true;
  return *this;
}

void Arguments::add(NoArray /*none*/) {
  append({.kind = backend::Argument::Kind::address});
  add(int64_t{0});
}

void Arguments::add_array(const Array& array, int64_t shift, bool is_written) {
  if (array.is_empty()) return add(NoArray{});
  append(array.pointer(0, is_written));
  add(array.place().offset + static_cast<uint64_t>(shift));
  new (accesses_.data() + access_count_++) Access(array.access(is_written));
}

void Arguments::fail_too_many() {
  fail(KERNA_ERROR_UNSUPPORTED, "the operation has too many operands: a kernel takes {} arguments.",
       KERNA_MAX_ARGS);
}

void Kernel::launch(Stream& stream, const Grid& grid, Arguments& arguments) const {
  if (grid.blocks == 0) return;
  const Function& function = *function_;
  if (grid.threads > function.kernel.limits.max_block_threads ||
      grid.blocks > function.device.info.max_grid[0]) {
    fail(KERNA_ERROR_UNSUPPORTED, "{} cannot run {} in {} of {} threads.", function.device.info.id,
         function.signature.name, counted(grid.blocks, "block"), grid.threads);
  }
  check_sizes(function, {arguments.arguments_.data(), arguments.count_});
  size_t count = arguments.count_;
  if (function.report) {
    // It is taken off again, so that the arguments can serve another launch.
    arguments.append(function.report->argument());
    arguments.count_ = count++;
  }
  new (arguments.accesses_.data()) Access{function.program.get(), all_bytes,
                                          function.may_write_variables, &function.program_stamp};
  backend::Launch launch{&function.kernel,
                         {1, {grid.blocks, 1, 1}, {grid.threads, 1, 1}, 0},
                         {arguments.arguments_.data(), count}};
  const std::span<const Access> accesses(arguments.accesses_.data(), arguments.access_count_);
  if (should_start_early(function, launch, stream, accesses.subspan(1))) {
    launch.attributes.flags |= backend::LaunchAttributes::dependent;
  }
  stream.device().making_room_for([&] { stream.launch(accesses, launch); });
}

Program::Program(Device& device, const Source& source)
    : module_(device.default_context(),
              compile::make_source(source.text_, source.name_, source.format_), source.options_) {}

Kernel Program::kernel(std::string_view name) const { return Kernel(module_.function(name)); }

Kernel Program::kernel(std::string_view name, const std::vector<Failure>& failures) const {
  return Kernel(module_.function(name)->with_failures(failures));
}

Array scratch(const Array& beside, kerna_dtype dtype, uint64_t count, const Stream& stream) {
  const auto extent = static_cast<int64_t>(count);
  return beside.scratch(Layout::dense(Element::of(dtype, 0), {&extent, 1}, KERNA_ROW_MAJOR),
                        stream);
}

}  // namespace kerna::ops
