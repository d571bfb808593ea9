// The commands. Each prints its result and returns the exit code, or throws.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace kerna::cli {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

// A wrong command line.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Request {
  bool wants_json = false;
  std::vector<std::string> cuda_roots;

  // inspect and compile
  std::string file;
  std::string language;
  std::vector<std::string> include_dirs;
  std::vector<std::string> defines;
  std::vector<std::string> instances;
  std::vector<std::string> compiler_options;
  std::string architecture;
  bool skip_cache = false;
  std::string device;
  std::string output;

  // run and nvcc: all that follows the command
  std::vector<std::string> passed_on;

  // doctor
  double timeout_seconds = 60;
};

int run_program(const Request& request);
int run_nvcc(const Request& request);
int list_devices(const Request& request);
int run_doctor(const Request& request);
int inspect_file(const Request& request);
int compile_file(const Request& request);
int show_cache(const Request& request);
int empty_cache(const Request& request);

}  // namespace kerna::cli
