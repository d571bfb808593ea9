#include "compile/cuda/cuda_c.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "compile/cache/cache.hpp"
#include "compile/cuda/compilers.hpp"
#include "compile/cuda/declarations.hpp"
#include "compile/cuda/implicit_names.hpp"
#include "compile/cuda/member_names.hpp"
#include "compile/cuda/nvrtc_quirks.hpp"
#include "compile/cuda/probe.hpp"
#include "compile/signature/from_ptx.hpp"
#include "compile/signature/symbols.hpp"
#include "os/log.hpp"
#include "os/process.hpp"
#include "os/subprocess.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

using Compiler = std::function<CudaResult(const CudaRequest&)>;

bool mentions(const std::string& log, std::string_view words) {
  return log.find(words) != std::string::npos;
}

void check_instance(const std::string& instance) {
  const std::vector<Token> tokens = tokenize(instance);
  const bool is_name = !tokens.empty() && (tokens[0].is_name() || tokens[0] == "::") &&
                       instance.find_first_of(";#\"\\\r\n") == std::string::npos &&
                       !mentions(instance, "//") && !mentions(instance, "/*");
  if (!is_name) {
    fail(KERNA_ERROR_VALUE, "the instance \"{}\" is not a kernel's name, such as scale<float>.",
         instance);
  }
}

bool lacks_types(const Signature& kernel) {
  const std::optional<std::string> list = demangle(kernel.symbol).parameters;
  const auto declarations = list ? parse_parameters(tokenize(*list)) : std::nullopt;
  if (!declarations) return !kernel.parameters.empty();
  return std::ranges::any_of(*declarations, [](const Declaration& declaration) {
    return !builtin_type(declaration.base, Dialect::cuda);
  });
}

// Adds what only the text has: names, and typedefs such as size_t and cudaTextureObject_t.
void apply_declarations(Signature& kernel, const std::vector<const DeclaredKernel*>& namesakes) {
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    Parameter& parameter = kernel.parameters[i];
    std::vector<const Declaration*> declarations;
    for (const DeclaredKernel* declared : namesakes) {
      if (declared->parameters.size() == kernel.parameters.size()) {
        declarations.push_back(&declared->parameters[i]);
      }
    }
    // Overloads and the branches of an #if may differ.
    const auto all_agree = [&](auto part) {
      return !declarations.empty() && std::ranges::all_of(declarations, [&](const auto* other) {
        return std::invoke(part, *other) == std::invoke(part, *declarations[0]);
      });
    };
    if (all_agree(&Declaration::name)) parameter.name = declarations[0]->name;
    if (!all_agree(&Declaration::spelling)) continue;
    const Parameter written =
        make_parameter(*declarations[0], builtin_type(declarations[0]->base, Dialect::cuda));
    if (written.kind == KERNA_PARAM_TEXTURE && parameter.type.scalar == KERNA_UINT64 &&
        parameter.kind == KERNA_PARAM_SCALAR) {
      parameter = refine(parameter, written);
    } else if (written.kind == parameter.kind && written.type.bytes != 0 &&
               written.type.bytes == parameter.type.bytes &&
               written.type.scalar == parameter.type.scalar) {
      parameter.spelling = written.spelling;
    }
  }
}

template <class Tool>
Compiler logged(const char* name, CudaResult (*run)(const Tool&, const CudaRequest&),
                const Tool& tool) {
  return [name, run, &tool](const CudaRequest& request) {
    const Stopwatch stopwatch;
    CudaResult result = run(tool, request);
    log_line(Topic::compile, "{}{} with {}: {} in {:.0f} ms",
             request.wants_code ? "" : "the types of ", request.program.name, name,
             result.succeeded ? "done" : "failed", stopwatch.milliseconds());
    return result;
  };
}

// One program on its way through one compiler.
class Compilation {
 public:
  Compilation(Compiler compiler, const CudaRequest& plain, const Options& options)
      : compiler_(std::move(compiler)),
        plain_(plain),
        instances_(options.instances),
        skips_types_(options.skip_types) {}

  // Compiles, with a probe for each kernel that the text seems to have.
  const CudaResult& run() {
    if (skips_types_) return result_ = compiler_(plain_);
    declared_ = find_declared_kernels(plain_.program.text, plain_.includes.headers);
    for (const DeclaredKernel& kernel : declared_) {
      const size_t colon = kernel.name.rfind(':');
      if (colon == std::string::npos)
        c_names_[kernel.name] = kernel.name;
      else
        c_names_.try_emplace(kernel.name.substr(colon + 1), kernel.name);
    }
    CudaRequest request = plain_;
    std::vector<std::string> variables = find_struct_variables(plain_.program.text);
    probe_ =
        variables.empty() && !may_take_structs() ? TypeProbe{guess_depth(), {}} : struct_probe();
    if (probe_.member_names.empty()) variables.clear();
    request.prelude = probe_.prelude();
    std::vector<std::string> names = instances_;
    for (const std::string& name : guess_names()) names.push_back(name);
    for (const std::string& name : names) request.expressions.push_back("&" + name);
    for (const std::string& name : names) add_probe(request, text("decltype(&{})", name), probe_);
    const size_t first_variable = request.expressions.size();
    for (const std::string& name : variables) {
      request.expressions.push_back(TypeProbe::variable_expression(name));
    }
    result_ = compiler_(request);

    for (size_t i = 0; result_.succeeded && i < variables.size(); ++i) {
      variable_types_[variables[i]] = probe_.variable_type(result_.symbols[first_variable + i]);
    }
    for (size_t i = 0; result_.succeeded && i < names.size(); ++i) {
      probes_[result_.symbols[i]] = probe_symbols(result_, names.size(), i, probe_);
    }
    // The user must see only the errors that are the user's.
    const std::string& log = result_.log;
    const bool may_be_ours =
        mentions(log, "__nv_name_map") || mentions(log, "__kerna") || mentions(log, "<probe>");
    if (!result_.succeeded && may_be_ours) {
      request.prelude.clear();
      request.expressions.resize(instances_.size());
      result_ = compiler_(request);
    }
    return result_;
  }

  Compiled finish() {
    const std::string& name = plain_.program.name;
    if (!result_.succeeded) {
      fail_to_compile(name, result_.log,
                      explain_lookalikes(plain_.program, plain_.includes, result_.log));
    }
    if (result_.ptx.empty())
      fail_to_compile(name, result_.log, "With these options there is no PTX.");
    Compiled compiled = from_ptx(std::move(result_.ptx), "the PTX of " + name);
    if (!result_.cubin.empty() && !plain_.target.wants_ptx)
      compiled.image = std::move(result_.cubin);
    compiled.log = tidy_log(result_.log);
    std::erase_if(compiled.kernels, [](const Signature& kernel) {
      return kernel.name.starts_with("cub::") && kernel.name.ends_with("EmptyKernel<void>");
    });
    if (!skips_types_) apply_probes(compiled.kernels);
    name_parameters(compiled.kernels);
    name_instances(compiled.kernels);
    for (Variable& variable : compiled.variables) variable.type = variable_types_[variable.name];
    return compiled;
  }

 private:
  std::vector<std::string> guess_names() const {
    std::map<std::string, size_t> counts;
    for (const DeclaredKernel& kernel : declared_) ++counts[kernel.name];
    std::vector<std::string> names;
    for (const DeclaredKernel& kernel : declared_) {
      if (!kernel.is_template && !kernel.is_conditional && counts[kernel.name] == 1) {
        names.push_back(kernel.name);
      }
    }
    return names;
  }

  ProbeDepth guess_depth() const {
    ProbeDepth depth = instances_.empty() ? ProbeDepth::brief : ProbeDepth::full;
    for (const DeclaredKernel& kernel : declared_) {
      depth = std::max(depth, depth_needed(kernel.parameters));
    }
    return depth;
  }

  // Asking for fields takes time, which structs that only the kernels' bodies use must not cost.
  bool may_take_structs() const {
    const auto is_own = [](const Declaration& parameter) {
      return !builtin_type(parameter.base, Dialect::cuda) &&
             !is_one_of(parameter.base, {"cudaTextureObject_t", "cudaSurfaceObject_t"});
    };
    return !instances_.empty() || std::ranges::any_of(declared_, [&](const DeclaredKernel& kernel) {
      return std::ranges::any_of(kernel.parameters, is_own);
    });
  }

  TypeProbe struct_probe() const {
    return {ProbeDepth::full, find_member_names(plain_.program.text, plain_.includes.headers)};
  }

  static void add_probe(CudaRequest& request, const std::string& pointer_type,
                        const TypeProbe& probe) {
    for (std::string& expression : probe.expressions(pointer_type)) {
      request.expressions.push_back(std::move(expression));
    }
  }

  // Of probe number `index`, where the probes' symbols start at `first`.
  static std::vector<std::string> probe_symbols(const CudaResult& result, size_t first,
                                                size_t index, const TypeProbe& probe) {
    const size_t count = probe.expressions("").size();
    const auto symbols = std::span(result.symbols).subspan(first + index * count, count);
    return {symbols.begin(), symbols.end()};
  }

  // The kernels that were not guessed, or whose types a macro hid, are now known by name. They
  // need only the front end.
  void apply_probes(std::vector<Signature>& kernels) {
    std::vector<Signature*> rest;
    for (Signature& kernel : kernels) {
      const auto symbols = probes_.find(kernel.symbol);
      if (symbols != probes_.end() && probe_.apply(kernel, symbols->second)) continue;
      if (lacks_types(kernel)) rest.push_back(&kernel);
    }
    if (rest.empty()) return;
    // A member that the compiler cannot place, as in a virtual base, must not cost the rest. Should
    // that fail too, what the PTX tells still holds.
    const TypeProbe probe = struct_probe();
    if (!probe_again(rest, probe) && !probe.member_names.empty()) {
      probe_again(rest, {ProbeDepth::full, {}});
    }
  }

  bool probe_again(const std::vector<Signature*>& rest, const TypeProbe& probe) const {
    CudaRequest request = plain_;
    request.prelude = probe.prelude();
    request.wants_code = false;
    for (const Signature* kernel : rest) {
      const std::optional<std::string> list = demangle(kernel->symbol).parameters;
      add_probe(request,
                list ? text("void (*)({})", *list)
                     : text("decltype(&{})", qualified_c_name(kernel->symbol)),
                probe);
    }
    const CudaResult result = compiler_(request);
    for (size_t i = 0; result.succeeded && i < rest.size(); ++i) {
      probe.apply(*rest[i], probe_symbols(result, 0, i, probe));
    }
    return result.succeeded;
  }

  // An extern "C" kernel may stand in a namespace, of which its symbol says nothing.
  std::string qualified_c_name(const std::string& symbol) const {
    const auto found = c_names_.find(symbol);
    return found != c_names_.end() ? found->second : symbol;
  }

  void name_parameters(std::vector<Signature>& kernels) const {
    std::map<std::string, std::vector<const DeclaredKernel*>, std::less<>> by_name;
    for (const DeclaredKernel& kernel : declared_) by_name[kernel.name].push_back(&kernel);
    for (Signature& kernel : kernels) {
      auto namesakes = by_name.find(without_template_arguments(kernel.name));
      if (namesakes == by_name.end()) namesakes = by_name.find(qualified_c_name(kernel.symbol));
      if (namesakes != by_name.end()) apply_declarations(kernel, namesakes->second);
    }
  }

  void name_instances(std::vector<Signature>& kernels) const {
    std::map<std::string_view, Signature*> by_symbol;
    for (Signature& kernel : kernels) by_symbol[kernel.symbol] = &kernel;
    for (size_t i = 0; i < instances_.size(); ++i) {
      Signature* kernel = by_symbol[result_.symbols[i]];
      if (!kernel) continue;
      if (kernel->aliases.empty()) kernel->name = instances_[i];
      kernel->aliases.push_back(instances_[i]);
    }
  }

  Compiler compiler_;
  const CudaRequest& plain_;
  const std::vector<std::string>& instances_;
  const bool skips_types_;
  std::vector<DeclaredKernel> declared_;
  std::map<std::string, std::string> c_names_;              // their full names, by the last part
  std::map<std::string, std::vector<std::string>> probes_;  // by the kernel's symbol
  std::map<std::string, Type> variable_types_;
  TypeProbe probe_;
  CudaResult result_;
};

std::vector<std::string> cache_setting(const Toolkit& toolkit, const Options& options,
                                       const CudaTarget& target) {
  std::vector<std::string> setting{text("{}_{} CUDA {}", target.wants_ptx ? "compute" : "sm",
                                        target.architecture, target.driver_version / 1000),
                                   toolkit.nvrtc, toolkit.nvcc,
                                   join(toolkit.include_folders, "\n")};
  for (const char* variable :
       {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "CPATH", "CPLUS_INCLUDE_PATH"}) {
    setting.push_back(environment(variable).value_or(""));
  }
  if (options.skip_types) setting.emplace_back("no types");
  setting.insert(setting.end(), options.instances.begin(), options.instances.end());
  return setting;
}

Compiled compile_anew(const ProgramText& program, const Toolkit& toolkit, const Options& options,
                      const CudaTarget& target, Includes& includes) {
  const CudaRequest plain{program, includes, target};
  const std::string& nvcc = toolkit.nvcc;
  try {
    includes.dependencies.push_back(installed_file(open_nvrtc(toolkit)));
    Compilation compilation(logged("NVRTC", run_nvrtc, toolkit), plain, options);
    const CudaResult& result = compilation.run();
    const bool has_host_code = nvrtc_quirks::has_host_code(result.log);
    if (result.succeeded || !(has_host_code || nvrtc_quirks::lacks_header(result.log))) {
      return compilation.finish();
    }
    if (nvcc.empty()) {
      if (nvrtc_quirks::refuses_lambda(result.log)) {
        ProgramText for_device = program;
        for_device.flags.emplace_back(nvrtc_quirks::option_for_lambdas);
        const CudaRequest request{for_device, includes, target};
        Compilation again(logged("NVRTC", run_nvrtc, toolkit), request, options);
        if (again.run().succeeded) return again.finish();
      }
      fail_to_compile(
          program.name, result.log,
          text("{} Install nvcc of CUDA {}, or take the host code out.{}{}",
               has_host_code
                   ? "This file has host code, which only nvcc can read."
                   : "Add that header's folder to the include folders, unless it is for host code.",
               toolkit.releases.newest, toolkit.releases.why.empty() ? "" : " ",
               toolkit.releases.why));
    }
  } catch (const Error& error) {
    if (error.status() != KERNA_ERROR_UNAVAILABLE || nvcc.empty()) throw;
  }
  includes.dependencies.push_back(installed_file(nvcc));
  Compilation compilation(logged("nvcc", run_nvcc, nvcc), plain, options);
  compilation.run();
  return compilation.finish();
}

ProgramText prepare_cuda_program(const Source& source, const Options& options) {
  ProgramText program = prepare_program(source, options);
  if (!options.is_for_linking) return program;
  std::erase_if(program.flags, [](const std::string& flag) {
    return asks_for_lto(flag) || flag == "-dc" || flag.starts_with("-rdc=") ||
           flag.starts_with("--relocatable-device-code=");
  });
  program.flags.emplace_back("-rdc=true");
  return program;
}

}  // namespace

bool asks_for_lto(std::string_view flag) { return is_one_of(flag, {"-dlto", "--dlink-time-opt"}); }

Compiled compile_cuda_c(const Source& source, const Options& options, const CudaTarget& target,
                        const Toolkit& toolkit) {
  std::ranges::for_each(options.instances, check_instance);
  const ProgramText program = prepare_cuda_program(source, options);
  const CacheSlot slot(program, cache_setting(toolkit, options, target), options.skip_cache);
  if (std::optional<Compiled> cached = slot.load([&] {
        return !find_struct_variables(program.text).empty() || tests_implicit_macro(program.text) ||
               mentions(program.text, "cudaSurfaceObject_t");
      }))
    return std::move(*cached);

  // The host compiler searches the last two for nvcc.
  std::vector<std::string> installed = toolkit.include_folders;
  for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"}) {
    for (std::string& folder : search_path(variable)) installed.push_back(std::move(folder));
  }
  Includes includes = find_includes(program, installed);
  Compiled compiled = compile_anew(program, toolkit, options, target, includes);
  slot.store(compiled, includes);
  return compiled;
}

std::string compile_to_lto_ir(const Source& source, const Options& options,
                              const CudaTarget& target, const Toolkit& toolkit) {
  ProgramText program = prepare_cuda_program(source, options);
  program.flags.emplace_back("-dlto");
  const Includes includes = find_includes(program, toolkit.include_folders);
  CudaRequest request{program, includes, target};
  for (const std::string& instance : options.instances)
    request.expressions.push_back("&" + instance);
  return logged("NVRTC", run_nvrtc, toolkit)(request).lto_ir;
}

}  // namespace kerna::compile
