// Modules, and the functions and variables in them.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "compile/signature/kernel_index.hpp"
#include "compile/signature/strided.hpp"
#include "compile/source/source_files.hpp"
#include "core/launch/attributes.hpp"
#include "core/launch/fast_path.hpp"
#include "core/memory/array.hpp"

namespace kerna {

// The loaded code. Launches note their use of it, so it is never unloaded under one.
class Program : public Resource {
 public:
  Program(std::unique_ptr<backend::Program> native, bool may_have_variables, bool orders_variables);

  ~Program() override { drop_all_chains(); }

  const compile::Compiled& compiled() const { return native_->compiled; }
  int architecture() const { return native_->architecture; }
  bool may_have_variables() const { return may_have_variables_; }
  bool orders_variables() const { return orders_variables_; }
  backend::Kernel& kernel(const compile::Signature& signature);
  const backend::Memory* variable(const std::string& symbol);
  // Keeps a report from other use for as long as these kernels may run.
  void keep(std::shared_ptr<const FailureReport> report);

 private:
  const std::unique_ptr<backend::Program> native_;
  const bool may_have_variables_;  // that kernels can write
  const bool orders_variables_;
  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<backend::Kernel>> kernels_;
  std::map<std::string, std::unique_ptr<backend::Memory>> variables_;
  std::vector<std::shared_ptr<const FailureReport>> reports_;
};

struct Function {
  // A parameter that takes an argument. The others are filled from the argument before them: a
  // sampler from its texture, and a strided array's offset, shape and strides from the array.
  struct Input {
    const compile::Parameter* parameter;
    std::optional<uint32_t> strided_ndim;
    FastPath fast_path;
  };

  Function(std::shared_ptr<Context> owner, std::shared_ptr<Program> code,
           const compile::Declared& declared);

  std::shared_ptr<Function> with_failures(const std::vector<Failure>& failures) const;

  kerna_function_info info() const;
  kerna_param_info parameter(uint32_t index) const;
  uint32_t occupancy(uint64_t block_threads, uint64_t shared_bytes) const;

  const std::shared_ptr<Context> context;
  const std::shared_ptr<Program> program;
  const compile::Signature signature;
  const std::string description;
  const backend::Description& device;
  backend::Kernel& kernel;
  const AttributePlanner attributes{kernel, device};
  std::vector<Input> inputs;
  uint32_t local_count = 0;
  const FailureReport* report = nullptr;  // which fills the last parameter
  // Its module has a __device__ variable, through which any of its kernels may reach another.
  bool may_write_variables;
  Stamp program_stamp;
};

class Module {
 public:
  Module(std::shared_ptr<Context> context, const compile::Source& source,
         const compile::Options& options);
  Module(std::shared_ptr<Context> context, const compile::Link& link);

  kerna_module_info info() const;
  kerna_file_info file(uint32_t index) const;
  const std::string& function_name(uint32_t index) const;
  std::shared_ptr<Function> function(std::string_view name) const;
  std::shared_ptr<Function> function(std::string_view name, std::string_view parameters) const;
  Array variable(const std::string& name, Element element) const;

 private:
  void add_files(const compile::Source& source, const compile::Options& options);

  const std::shared_ptr<Context> context_;
  const std::string name_;
  const kerna_format format_;
  const std::shared_ptr<Program> program_;
  const compile::KernelIndex kernels_;
  const uint64_t part_count_ = 0;
  compile::SourceFiles files_;
  std::vector<std::vector<const char*>> instances_;  // of each file, as C wants them
};

}  // namespace kerna
