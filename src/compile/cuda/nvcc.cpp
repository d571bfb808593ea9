// nvcc, for files that hold host code too. Only their device code is compiled.
#include <algorithm>
#include <charconv>

#include "compile/cuda/compilers.hpp"
#include "compile/source/tokens.hpp"
#include "os/file.hpp"
#include "os/subprocess.hpp"
#include "support/error.hpp"

namespace kerna::compile {
namespace {

constexpr std::string_view answer_prefix = "__kerna_answer_";

// nvcc hands its arguments on to a shell, so they must mean nothing to one.
bool is_inert(std::string_view argument) {
  return std::ranges::all_of(argument, [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           std::string_view("-_=+.,/:@").find(c) != std::string_view::npos;
  });
}

// From "Cuda compilation tools, release 12.4, V12.4.131". 0 if it says something else.
int major_of_nvcc(const std::string& nvcc) {
  constexpr std::string_view before = "release ";
  const std::string said = run_program({nvcc, "--version"}).output;
  int major = 0;
  if (const size_t at = said.find(before); at != std::string::npos) {
    std::from_chars(&said[at + before.size()], &said[said.size()], major);
  }
  return major;
}

std::vector<int> known_architectures(const std::string& nvcc) {
  std::vector<int> numbers;
  const std::string list = run_program({nvcc, "--list-gpu-arch"}).output;
  for (size_t at = list.find('_'); at != std::string::npos; at = list.find('_', at + 1)) {
    std::from_chars(&list[at + 1], &list[list.size()], numbers.emplace_back());
  }
  return numbers;
}

// nvcc has no name expressions, so each becomes a variable whose initializer the PTX shows.
std::string answer_variables(const std::vector<std::string>& expressions) {
  std::string variables = "#line 1 \"<instances>\"\n";
  for (size_t i = 0; i < expressions.size(); ++i) {
    variables += text("__device__ void* {}{} = (void*)({});\n", answer_prefix, i, expressions[i]);
  }
  return variables;
}

// Reads ".global .align 8 .u64 __kerna_answer_0 = generic(symbol);".
std::vector<std::string> read_answers(std::string_view ptx, size_t count) {
  std::vector<std::string> symbols(count);
  for (size_t at = ptx.find(answer_prefix); at != ptx.npos; at = ptx.find(answer_prefix, at + 1)) {
    const std::string_view rest = ptx.substr(at + answer_prefix.size());
    const std::vector<Token> tokens = tokenize(rest.substr(0, rest.find_first_of(";\n")));
    size_t index = count;
    std::from_chars(rest.begin(), rest.end(), index);
    if (index >= count || tokens.size() < 3 || tokens[1] != "=") continue;
    symbols[index] = tokens[tokens.size() - (tokens.back() == ")" ? 2 : 1)].text;
  }
  return symbols;
}

std::string without_answers(std::string_view ptx) {
  if (ptx.find(".debug_info") != std::string_view::npos) return std::string(ptx);  // It names them.
  std::string kept;
  while (!ptx.empty()) {
    const std::string_view line = ptx.substr(0, std::min(ptx.find('\n'), ptx.size() - 1) + 1);
    const bool is_ours =
        line.find(".global ") != std::string_view::npos && line.find("__kerna_") != line.npos;
    if (!is_ours) kept += line;
    ptx.remove_prefix(line.size());
  }
  return kept;
}

}  // namespace

CudaResult run_nvcc(const std::string& nvcc, const CudaRequest& request) {
  const ProgramText& program = request.program;
  const TemporaryFolder folder;
  std::vector<std::string> command{nvcc, "-Wno-deprecated-gpu-targets"};
  for (const std::string& flag : program.flags) {
    if (!is_inert(flag)) {
      fail(KERNA_ERROR_VALUE,
           "cannot compile {}: nvcc would hand the option \"{}\" to a shell. Give one option in "
           "each string, with no spaces or quotes.",
           program.name, flag);
    }
    command.push_back(flag);
  }
  check_driver_runs(request, major_of_nvcc(nvcc), nvcc);
  const auto chosen = choose_architecture(request, known_architectures(nvcc), nvcc);
  if (chosen) command.push_back(text("-arch=sm_{}", chosen->number));

  CudaResult result;
  const auto translate = [&](const std::string& input, const char* format) {
    const std::string output = text("{}/output.{}", folder.path(), format);
    std::vector<std::string> arguments = command;
    arguments.insert(arguments.end(), {text("-{}", format), input, "-o", output});
    const ProgramResult ran = run_program(arguments);
    result.log += ran.output;
    const std::optional<std::string> bytes = try_read_file(output, UINT64_MAX);
    result.succeeded = ran.exit_code.value_or(0) == 0 && bytes;
    return bytes.value_or("");
  };

  std::vector<std::string> links;
  for (const std::string& include_folder : program.folders) {
    links.push_back(folder.add_link(text("include{}", links.size()), include_folder));
    command.push_back("-I" + links.back());
  }
  const std::string source = folder.add_file(
      "source.cu", request.prelude + program.text + answer_variables(request.expressions));
  const std::string ptx = translate(source, "ptx");
  result.symbols = read_answers(ptx, request.expressions.size());
  result.ptx = without_answers(ptx);
  const bool wants_ptx_only =
      chosen ? !chosen->is_native : std::ranges::any_of(program.flags, [](const std::string& flag) {
        return flag.find("compute_") != flag.npos;
      });
  if (result.succeeded && request.wants_code && !wants_ptx_only) {
    result.cubin = translate(folder.add_file("kernels.ptx", result.ptx), "cubin");
  }

  replace_all(result.log, source, program.name);
  for (size_t i = 0; i < links.size(); ++i) {
    replace_all(result.log, links[i] + "/", program.folders[i] + "/");
  }
  return result;
}

}  // namespace kerna::compile
