// The kerna command: its arguments, and how it ends. Only this file compiles CLI11.
#include <kerna/kerna.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <utility>

#include "commands.hpp"
#include "names.hpp"
#include "system.hpp"

namespace kerna::cli {
namespace {

constexpr const char* about_compiler_options =
    "What follows -- goes to the compiler, as in: -- --use_fast_math -std=c++20";

constexpr const char* about_running =
    "kerna run [--check] [OPTION...] FILE.cu [SOURCE...] [ARGS...]\n"
    "kerna run [--check] FILE.py [ARGS...]\n\n"
    "An OPTION is nvcc's. If there is a --, all before it is for nvcc, and all after it for the "
    "program.";

// Where the words begin that `run` or `nvcc` passes on unread; null for any other command.
char** find_passed_on(char** word, char** end) {
  while (word < end && std::string_view(*word).starts_with("--cuda-root")) {
    word += std::string_view(*word).find('=') == std::string_view::npos ? 2 : 1;
  }
  if (word >= end) return nullptr;
  const std::string_view command = *word++, next = word == end ? "" : *word;
  return command == "nvcc" || (command == "run" && next != "--help" && next != "-h") ? word
                                                                                     : nullptr;
}

// Leaves "90a" of "sm_90a" or "compute_90a".
std::string reduce_architecture(std::string& name) {
  const size_t start = name.starts_with("sm_") ? 3 : name.starts_with("compute_") ? 8 : 0;
  const size_t end = std::min(name.find_first_not_of("0123456789", start), name.size());
  const std::string suffix = name.substr(end);
  if (end < start + 2 || (!suffix.empty() && suffix != "a" && suffix != "f")) {
    return "\"" + name + "\" is not an architecture, such as sm_90";
  }
  name.erase(0, start);
  return "";
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("kerna ") + kerna_version());
    app_.footer("KERNA_LOG=1 shows compiles, cache hits and copies, here and in any program.");
    app_.require_subcommand(0, 1);
    add_list(app_, "--cuda-root", request_.cuda_roots, "DIR",
             "Look here for NVRTC and CUDA's headers, before CUDA_HOME");

    add_plain_command(app_, "run", "Compile and run a CUDA program, or run one written for Numba",
                      run_program)
        .footer(about_running)
        ->add_flag("--check")
        ->description("On the CPU, also find races and reads of unwritten memory");
    add_plain_command(app_, "nvcc", "Run nvcc, but so that the program that it links runs on Kerna",
                      run_nvcc);

    add_command(app_, "devices", "List the devices, best first", list_devices);
    add_command(app_, "doctor", "Check drivers and libraries, and run a kernel on each device",
                run_doctor)
        .add_option("--timeout", request_.timeout_seconds, "Give up on a check after this (60)")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.001, 1e6).description(""));

    CLI::App& inspect =
        add_command(app_, "inspect", "List a file's kernels and their signatures", inspect_file);
    add_source(inspect, "PTX, a cubin, a fatbin, CUDA C or OpenCL C; - for standard input");
    inspect.add_option("--device", request_.device, "Load it there, for registers and limits")
        ->type_name("NAME")
        ->excludes("--arch");

    CLI::App& compile =
        add_command(app_, "compile", "Compile CUDA C to PTX, with no GPU", compile_file);
    add_source(compile, "CUDA C; - for standard input");
    compile.add_option("-o,--output", request_.output, "Write here, not to standard output")
        ->type_name("FILE");

    CLI::App& cache = *app_.add_subcommand("cache", "Show or clear the disk cache");
    cache.require_subcommand(0, 1);
    add_command(cache, "info", "Show where the cache is and what it holds", show_cache);
    add_command(cache, "clear", "Remove Kerna's entries, and no other file", empty_cache);
  }

  int run(int count, char** arguments) {
    char** end = arguments + count;
    if (char** const passed_on = find_passed_on(arguments + 1, end)) {
      request_.passed_on.assign(passed_on, std::exchange(end, passed_on));
    }
    char** const divider = std::find(arguments, end, std::string_view("--"));
    if (divider != end) request_.compiler_options.assign(divider + 1, end);
    try {
      app_.parse(static_cast<int>(divider - arguments), arguments);
    } catch (const CLI::CallForVersion& version) {
      print(version.what() + std::string("\n"));
      return 0;
    } catch (const CLI::Success&) {
      print(app_.help());
      return 0;
    } catch (const CLI::ParseError& error) {
      return refuse(error.what());
    }
    if (!command_) {
      print_diagnostic(app_.help());
      return exit_usage;
    }
    if (divider != end && request_.file.empty()) return refuse("only a FILE's compiler takes --");
    for (const std::string& root : request_.cuda_roots) {
      if (kerna_add_cuda_root(root.c_str()) != KERNA_OK) return refuse(kerna_last_error());
    }
    try {
      return command_(request_);
    } catch (const UsageError& error) {
      return refuse(error.what());
    }
  }

 private:
  using Command = int (*)(const Request&);

  CLI::App& add_plain_command(CLI::App& parent, const char* name, const char* about,
                              Command command) {
    return *parent.add_subcommand(name, about)->footer("")->callback([this, command] {
      command_ = command;
    });
  }

  CLI::App& add_command(CLI::App& parent, const char* name, const char* about, Command command) {
    CLI::App& added = add_plain_command(parent, name, about, command);
    added.add_flag("--json", request_.wants_json, "Print JSON");
    return added;
  }

  // Each use takes one value, as it is: CLI11 would split "[1,2]", and take the FILE that follows.
  static void add_list(CLI::App& command, const char* name, std::vector<std::string>& values,
                       const char* kind, const char* about) {
    const CLI::callback_t keep = [&values](const CLI::results_t& given) {
      values = given;
      return true;
    };
    command.add_option(name, keep, about)->type_name(kind)->take_all();
  }

  void add_source(CLI::App& command, const char* about) {
    command.footer(about_compiler_options);
    command.add_option("FILE", request_.file, about)->type_name("")->required();
    add_list(command, "-I,--include-dir", request_.include_dirs, "DIR", "Look here for headers");
    add_list(command, "-D,--define", request_.defines, "NAME[=TEXT]", "Define a macro");
    add_list(command, "--instance", request_.instances, "NAME",
             "Compile a template kernel, such as 'scale<float>'");
    command.add_option("--arch", request_.architecture, "The oldest GPU for CUDA C's PTX (sm_75)")
        ->type_name("sm_XX")
        ->transform(CLI::Validator(reduce_architecture, ""));
    command.add_option("--language", request_.language, "If its name and content do not tell")
        ->type_name("NAME")
        ->check([](const std::string& name) {
          return format_named(name) != KERNA_FORMAT_AUTO
                     ? ""
                     : "\"" + name + "\" is none of cuda, opencl, ptx, cubin and fatbin";
        });
    command.add_flag("--no-cache", request_.skip_cache, "Neither read nor write the disk cache");
  }

  int refuse(const std::string& problem) const {
    std::string command = "kerna";
    for (const CLI::App* level = &app_; !level->get_subcommands().empty();) {
      level = level->get_subcommands()[0];
      command += " " + level->get_name();
    }
    print_diagnostic("kerna: " + problem + "\nSee \"" + command + " --help\".");
    return exit_usage;
  }

  CLI::App app_{"Kerna runs checked GPU kernels on CUDA and OpenCL.", "kerna"};
  Request request_;
  Command command_ = nullptr;
};

}  // namespace
}  // namespace kerna::cli

int main(int count, char** arguments) {
  using namespace kerna::cli;
  prepare_standard_streams();
  try {
    // Under a name such as kerna-nvcc it is that command, for what takes a compiler as one word.
    std::vector<char*> words(arguments, arguments + count);
    std::string nvcc = "nvcc";
    if (std::string_view(words.at(0)).ends_with(nvcc)) words.insert(words.begin() + 1, nvcc.data());
    return CommandLine().run(static_cast<int>(words.size()), words.data());
  } catch (const ReaderLeft&) {
    return ReaderLeft::exit_code;
  } catch (const std::exception& error) {
    print_diagnostic(std::string("kerna: ") + error.what());
    return exit_failure;
  }
}
