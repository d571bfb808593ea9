#include "compile/opencl_types.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compile/types.hpp"
#include "support/dtype.hpp"
#include "support/text.hpp"

namespace kerna::compile {
namespace {

constexpr size_t max_struct_depth = 16;

// For each type that the text defines, the types of its members; "*" is a pointer. An alias has
// one member. An empty list means that the text leaves them in doubt.
using Definitions = std::map<std::string, std::vector<std::string>>;

// As it can be written again: "real", "struct Pair". Empty for a struct with no name.
std::string type_name(Tokens tokens, const Declaration& declaration) {
  for (const Token& token : tokens) {
    if (is_one_of(token.text, {"struct", "union", "enum"})) {
      return text("{} {}", token.text, declaration.base);
    }
  }
  return declaration.base;
}

std::vector<std::string> member_types(Tokens body) {
  std::vector<std::string> types;
  for (const Tokens member : split(body, ";")) {
    if (member.empty()) continue;
    const Tokens first = split(member, ",")[0];
    const std::optional<Declaration> declaration = parse_declaration(first);
    if (!declaration || std::ranges::count(member, "#", &Token::text) != 0) return {};
    const bool has_pointer = std::ranges::count(member, "*", &Token::text) != 0;
    if (has_pointer && declaration->stars == 0 && !declaration->is_array) return {};
    types.push_back(declaration->stars != 0 ? "*" : type_name(first, *declaration));
  }
  return types;
}

size_t skip_attributes(Tokens tokens, size_t i) {
  while (i + 1 < tokens.size() && tokens[i] == "__attribute__" && tokens[i + 1] == "(") {
    i = closing_bracket(tokens, i + 1) + 1;
  }
  return i;
}

void add_definitions(Definitions& definitions, std::string_view source) {
  const std::vector<Token> all = tokenize(source);
  const Tokens tokens = all;
  const auto at = [&](size_t i) { return i < tokens.size() ? tokens[i] : Token{}; };
  const auto define = [&](const std::string& name, const std::vector<std::string>& members) {
    const auto [known, is_new] = definitions.try_emplace(name, members);
    if (!is_new && known->second != members) known->second.clear();
  };
  for (size_t i = 0; i < tokens.size(); ++i) {
    const bool is_typedef = i > 0 && tokens[i - 1] == "typedef";
    if (tokens[i] == "struct") {
      size_t next = skip_attributes(tokens, i + 1);
      const std::string tag = at(next).is_name() ? text("struct {}", tokens[next++].text) : "";
      std::vector<std::string> members{tag};
      if (at(next) == "{") {
        i = closing_bracket(tokens, next);
        members = member_types(tokens.subspan(next + 1, i - next - 1));
        if (!tag.empty()) define(tag, members);
        next = skip_attributes(tokens, i + 1);
      }
      if (is_typedef && at(next).is_name()) define(std::string(tokens[next].text), members);
    } else if (is_typedef && at(i + 1).is_name() && (at(i + 2) == ";" || at(i + 2) == "[")) {
      define(std::string(tokens[i + 1].text), {std::string(tokens[i].text)});
    }
  }
}

// The probe answers with a size, an alignment and one of these, plus 1.
std::vector<std::string> candidate_types() {
  std::vector<std::string> names;
  for (const char* scalar : {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong",
                             "float", "double", "half"}) {
    for (const char* lanes : {"", "2", "3", "4", "8", "16"})
      names.push_back(text("{}{}", scalar, lanes));
  }
  names.emplace_back("signed char");
  return names;
}

std::string probe_prelude(const std::vector<std::string>& candidates) {
  std::string prelude = "#line 1 \"<probe>\"\n";
  std::string sum = "1";
  for (size_t i = 0; i < candidates.size(); ++i) {
    const std::string& name = candidates[i];
    const char* extension = name.starts_with("double")                   ? "cl_khr_fp64"
                            : name.starts_with("half") && name != "half" ? "cl_khr_fp16"
                                                                         : nullptr;
    const std::string test =
        text("#define KERNA_IS_{}(T) __builtin_types_compatible_p(T, {})\n", i, name);
    prelude += !extension ? test
                          : text(
                                "#ifdef {0}\n#pragma OPENCL EXTENSION {0} : enable\n{1}#else\n"
                                "#define KERNA_IS_{2}(T) 0\n#endif\n",
                                extension, test, i);
    sum += text(" + {} * KERNA_IS_{}(T)", i + 1, i);
  }
  return prelude + text("#define KERNA_WHICH(T) ({})\n", sum);
}

class TypeResolver {
 public:
  bool has_questions() const { return !questions_.empty(); }

  void ask(const std::string& name) {
    if (!builtin_type(name, Dialect::opencl) && !name.empty() && name != "*")
      questions_.insert(name);
  }

  void resolve(const ProgramText& program, const Includes& includes, const ProbeRunner& run_probe) {
    add_definitions(definitions_, program.text);
    for (const Header& header : includes.headers) add_definitions(definitions_, header.text);
    const std::vector<std::string> asked(questions_.begin(), questions_.end());
    for (size_t depth = 0; depth < max_struct_depth; ++depth) {
      for (const std::string& name : std::set(questions_)) {
        for (const std::string& member : definitions_[name]) ask(member);
      }
    }
    if (!put_questions({questions_.begin(), questions_.end()}, run_probe)) {
      // One type that has no size, such as an opaque struct, must not cost the others theirs.
      constexpr size_t most_retries = 8;
      const size_t retries = questions_.size() == 1 ? 0 : std::min(asked.size(), most_retries);
      for (size_t i = 0; i < retries; ++i) put_questions({asked[i]}, run_probe);
    }
    for (size_t depth = 0; depth < max_struct_depth; ++depth) {
      for (auto& [name, type] : answers_) {
        if (type.scalar == KERNA_UNKNOWN) find_element_type(type, definitions_[name]);
      }
    }
  }

  std::optional<Type> type_of(const std::string& name) const {
    if (name == "*") return address_type();
    const auto answer = answers_.find(name);
    return answer != answers_.end() ? answer->second : builtin_type(name, Dialect::opencl);
  }

 private:
  bool put_questions(const std::vector<std::string>& names, const ProbeRunner& run_probe) {
    const std::vector<std::string> candidates = candidate_types();
    Probe probe{probe_prelude(candidates)};
    for (const std::string& name : names) {
      probe.questions.push_back(text("sizeof({0}), __alignof__({0}), KERNA_WHICH({0})", name));
    }
    const ProbeAnswers sizes = run_probe(probe);
    for (size_t i = 0; i < sizes.size(); ++i) {
      const auto [bytes, alignment, which] = sizes[i];
      if (bytes == 0) continue;
      const bool is_builtin = which >= 2 && which - 2 < candidates.size();
      Type type = is_builtin ? builtin_type(candidates[which - 2], Dialect::opencl).value()
                             : Type{.is_aggregate = true, .bytes = bytes};
      type.alignment = static_cast<uint32_t>(alignment);
      answers_[names[i]] = type;
    }
    return !sizes.empty();
  }

  void find_element_type(Type& type, const std::vector<std::string>& members) const {
    kerna_dtype common = KERNA_UNKNOWN;
    for (const std::string& member : members) {
      const kerna_dtype dtype = type_of(member).value_or(Type{}).scalar;
      if (dtype == KERNA_UNKNOWN) return;
      const bool is_alike = dtype == common || (is_integer(dtype) && is_integer(common) &&
                                                traits(dtype).bytes == traits(common).bytes);
      if (!is_alike) common = common == KERNA_UNKNOWN ? dtype : KERNA_RECORD;
    }
    type.scalar = common;
    if (const uint32_t item = traits(common).bytes) {
      type.lanes = static_cast<uint32_t>(type.bytes / item);
    }
  }

  std::set<std::string> questions_;
  Definitions definitions_;
  std::map<std::string, Type> answers_;
};

struct Argument {
  Declaration declaration;
  std::string type;  // of the value, or of what is pointed to
  bool is_pointer_typedef = false;
};

bool is_texture(const ReportedArgument& reported) {
  return reported.image_access != Access::unknown || reported.type == "sampler_t";
}

Argument read_argument(const ReportedArgument& reported) {
  const std::vector<Token> tokens = tokenize(reported.type);
  const std::optional<Declaration> parsed = parse_declaration(tokens);
  const bool is_readable = parsed && parsed->name.empty();
  Argument argument;
  Declaration& declaration = argument.declaration;
  if (is_readable) {
    declaration = *parsed;
    argument.type = type_name(tokens, declaration);
  }
  declaration.base = is_readable ? argument.type : "<unknown>";
  declaration.name = reported.name;
  declaration.is_const = reported.is_const || reported.space == AddressSpace::constant;
  declaration.is_local = reported.space == AddressSpace::local;
  if (reported.space != AddressSpace::none && declaration.indirections() == 0) {
    declaration.stars = 1;
    argument.is_pointer_typedef = is_readable;
    if (is_readable) argument.type = text("__typeof__(*({})0)", argument.type);
  }
  return argument;
}

Parameter texture_parameter(const ReportedArgument& reported) {
  Parameter parameter{.kind = KERNA_PARAM_TEXTURE,
                      .name = reported.name,
                      .spelling = reported.type,
                      .bytes = sizeof(void*),
                      .access = reported.image_access,
                      .is_sampler = reported.type == "sampler_t"};
  for (uint32_t dims = 1; dims <= 3; ++dims) {
    if (reported.type.ends_with(text("image{}d_t", dims))) parameter.texture_dims = dims;
  }
  return parameter;
}

Parameter to_parameter(const ReportedArgument& reported, const TypeResolver& resolver) {
  if (is_texture(reported)) return texture_parameter(reported);
  const Argument argument = read_argument(reported);
  Parameter parameter = make_parameter(argument.declaration, resolver.type_of(argument.type));
  if (argument.is_pointer_typedef) parameter.spelling = reported.type;
  if (reported.space == AddressSpace::constant) {
    parameter.is_constant_memory = true;
    replace_all(parameter.spelling, "const ", "__constant ");
  }
  return parameter;
}

}  // namespace

std::string Probe::kernel_name(size_t index) { return text("kerna_probe_{}", index); }

std::string Probe::as_work_group_sizes() const {
  std::string source = prelude;
  for (size_t i = 0; i < questions.size(); ++i) {
    source += text("__kernel __attribute__((reqd_work_group_size({}))) void {}(void) {{}}\n",
                   questions[i], kernel_name(i));
  }
  return source;
}

std::string Probe::as_one_kernel() const {
  return text(
      "{}__kernel void {}(__global ulong* kerna_out) {{\n"
      "  const ulong kerna_answers[] = {{{}}};\n"
      "  for (int kerna_i = 0; kerna_i < {}; ++kerna_i) kerna_out[kerna_i] = "
      "kerna_answers[kerna_i];\n}}\n",
      prelude, kernel_name(0), join(questions, ",\n"), 3 * questions.size());
}

std::vector<Signature> opencl_signatures(const std::vector<ReportedKernel>& kernels,
                                         const ProgramText& program, const Includes& includes,
                                         const ProbeRunner& run_probe) {
  TypeResolver resolver;
  for (const ReportedKernel& kernel : kernels) {
    for (const ReportedArgument& argument : kernel.arguments) {
      if (!is_texture(argument)) resolver.ask(read_argument(argument).type);
    }
  }
  if (resolver.has_questions()) resolver.resolve(program, includes, run_probe);

  std::vector<Signature> signatures;
  for (const ReportedKernel& kernel : kernels) {
    Signature& signature = signatures.emplace_back(
        Signature{.symbol = kernel.name, .name = kernel.name, .dialect = Dialect::opencl});
    for (const ReportedArgument& argument : kernel.arguments) {
      signature.parameters.push_back(to_parameter(argument, resolver));
    }
  }
  return signatures;
}

}  // namespace kerna::compile
