// A const can be cast away, so only the code can show that a pointer is only read. But an address
// may reach a store by any route: through arithmetic, in two halves, by way of a call or of memory.
// So this is an escape analysis. A value escapes if it is the address or the data of a store, or
// goes to code that is out of sight; and so does every value that it was computed from. A parameter
// that does not escape is never written through. The order of instructions is ignored, and all
// calls of a function share its values, both of which can only make more values escape.
#include "ptx/parse/writes.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>

#include "ptx/limits.hpp"
#include "ptx/parse/scoped_names.hpp"

namespace kerna::ptx {
namespace {

class EscapeGraph {
 public:
  using Value = uint32_t;

  static constexpr Value outside = 0;  // memory, and code that is out of sight

  Value add_value() { return count_++; }
  void add_flow(Value from, Value to) { sources_.emplace_back(to, from); }

  std::vector<bool> find_escapes() {
    std::ranges::sort(sources_);
    std::vector<bool> escapes(count_);
    for (std::vector pending{outside}; !pending.empty();) {
      const Value to = pending.back();
      pending.pop_back();
      for (auto flow = std::ranges::lower_bound(sources_, Flow(to, 0));
           flow != sources_.end() && flow->first == to; ++flow) {
        const Value from = flow->second;
        if (!escapes[from] && from != outside) pending.push_back(from);
        escapes[from] = true;
      }
    }
    return escapes;
  }

 private:
  using Flow = std::pair<Value, Value>;

  Value count_ = 1;
  std::vector<Flow> sources_;
};

// The values through which a function's body meets its callers.
struct Formals {
  std::vector<EscapeGraph::Value> results;
  std::vector<EscapeGraph::Value> parameters;
};

using DefinedFunctions = std::unordered_map<std::string_view, const Formals*>;

// Adds the flows of one function's body.
class FlowReader {
 public:
  FlowReader(EscapeGraph& graph, const DefinedFunctions& defined, const Function& function,
             const Formals& formals)
      : graph_(graph), defined_(defined) {
    for (size_t i = 0; i < formals.results.size(); ++i) {
      names_.declare(function.results[i].name, bind(function.results[i], formals.results[i]));
    }
    for (size_t i = 0; i < formals.parameters.size(); ++i) {
      names_.declare(function.parameters[i].name,
                     bind(function.parameters[i], formals.parameters[i]));
    }
  }

  void read(const Statement& statement) {
    if (const auto* instruction = std::get_if<Instruction>(&statement)) return read(*instruction);
    names_.follow(statement,
                  [&](const Variable& variable) { return bind(variable, graph_.add_value()); });
  }

 private:
  using Value = EscapeGraph::Value;
  static constexpr Value outside = EscapeGraph::outside;

  struct Binding {
    Value value;
    bool is_param = false;  // It is reached by ld.param and st.param, like memory.
  };

  static Binding bind(const Variable& variable, Value value) {
    return {value, variable.space == ".param"};
  }

  Binding look_up(std::string_view name) {
    return names_.look_up(name, [&] { return Binding{graph_.add_value()}; });
  }

  template <class Visit>
  void for_each_name(const Operand& operand, const Visit& visit) {
    if (operand.kind == Operand::Kind::name) visit(look_up(operand.text));
    for (const Operand& part : operand.parts) for_each_name(part, visit);
  }

  // To use a .param's name as a number is to take its address, after which anything may read it.
  void flow_from(std::span<const Operand> inputs, Value to) {
    for (const Operand& input : inputs) {
      for_each_name(
          input, [&](Binding name) { graph_.add_flow(name.value, name.is_param ? outside : to); });
    }
  }

  void flow_into(Value from, const Operand& result) {
    for_each_name(result, [&](Binding name) { graph_.add_flow(from, name.value); });
  }

  // The p of [p+8], if that is a .param.
  std::optional<Value> param_at(const Operand& address) {
    if (address.kind != Operand::Kind::address || address.parts.size() != 1 ||
        address.parts[0].kind != Operand::Kind::name) {
      return std::nullopt;
    }
    const Binding base = look_up(address.parts[0].text);
    return base.is_param ? std::optional(base.value) : std::nullopt;
  }

  static bool only_reads_memory(const Instruction& instruction) {
    constexpr std::string_view readers[] = {"ld",  "ldu",  "ldmatrix", "prefetch", "prefetchu",
                                            "tex", "tld4", "txq",      "suld",     "suq"};
    return std::ranges::count(readers, instruction.opcode) != 0 ||
           (instruction.opcode == "wmma" && has(instruction.modifiers, ".load"));
  }

  void read(const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode;
    const std::span<const Operand> operands = instruction.operands;
    if (operands.empty() || opcode == "setp" || opcode == "isspacep") return;  // They give a truth.
    if (opcode == "call") {
      if (!read_direct_call(operands)) flow_from(operands, outside);
    } else if (only_reads_memory(instruction)) {
      for (const Operand& source : operands.subspan(1)) read_load(source, operands[0]);
    } else if (const auto param = param_at(operands[0]); param && opcode == "st") {
      flow_from(operands.subspan(1), *param);
    } else if (opcode == "cp" && operands.size() >= 2) {  // Its second operand is its source.
      flow_from(operands.first(1), outside);
      flow_from(operands.subspan(2), outside);
    } else if (std::ranges::count(operands, Operand::Kind::address, &Operand::kind) != 0) {
      flow_from(operands, outside);
    } else {
      const Value computed = graph_.add_value();
      flow_from(operands.subspan(1), computed);
      flow_into(computed, operands[0]);
    }
  }

  // What comes from memory needs no following: had it been an address here, it escaped to get
  // there.
  void read_load(const Operand& source, const Operand& result) {
    if (const auto param = param_at(source)) return flow_into(*param, result);
    flow_from({&source, 1}, graph_.add_value());
  }

  // "(results), name, (arguments)", where either list may be missing.
  bool read_direct_call(std::span<const Operand> operands) {
    const auto take_list = [&]() -> std::span<const Operand> {
      if (operands.empty() || operands[0].kind != Operand::Kind::list) return {};
      return std::exchange(operands, operands.subspan(1))[0].parts;
    };
    const std::span<const Operand> results = take_list();
    if (operands.empty() || names_.contains(operands[0].text)) return false;
    const auto callee = defined_.find(std::exchange(operands, operands.subspan(1))[0].text);
    const std::span<const Operand> arguments = take_list();
    if (callee == defined_.end() || !operands.empty()) return false;
    const Formals& formals = *callee->second;
    if (results.size() != formals.results.size() || arguments.size() != formals.parameters.size()) {
      return false;
    }
    for (size_t i = 0; i < arguments.size(); ++i) {
      for_each_name(arguments[i],
                    [&](Binding name) { graph_.add_flow(name.value, formals.parameters[i]); });
    }
    for (size_t i = 0; i < results.size(); ++i) flow_into(formals.results[i], results[i]);
    return true;
  }

  EscapeGraph& graph_;
  const DefinedFunctions& defined_;
  ScopedNames<Binding> names_;
};

}  // namespace

std::vector<std::vector<bool>> find_unwritten_parameters(const Module& module,
                                                         const std::string& name) {
  EscapeGraph graph;
  std::vector<Formals> formals(module.functions.size());
  DefinedFunctions defined;
  for (size_t i = 0; i < formals.size(); ++i) {
    const Function& function = module.functions[i];
    const auto add_value = [&] { return graph.add_value(); };
    std::generate_n(std::back_inserter(formals[i].results), function.results.size(), add_value);
    std::generate_n(std::back_inserter(formals[i].parameters), function.parameters.size(),
                    add_value);
    if (function.is_defined) defined[function.name] = &formals[i];
  }

  // Old PTX may have registers that all its functions share.
  const bool shares_registers = std::ranges::any_of(module.variables, [](const Variable& variable) {
    return variable.space == ".reg" || variable.space == ".param";
  });
  for (size_t i = 0; i < formals.size(); ++i) {
    const Function& function = module.functions[i];
    if (function.is_defined && !shares_registers && function.body.size() <= max_studied_bytes) {
      FlowReader reader(graph, defined, function, formals[i]);
      read_body(function, name, [&](Statement&& statement) { reader.read(statement); });
    } else {
      read_body(function, name, [](Statement&&) {});
      for (const auto value : formals[i].parameters) graph.add_flow(value, EscapeGraph::outside);
    }
  }

  const std::vector<bool> escapes = graph.find_escapes();
  std::vector<std::vector<bool>> unwritten(formals.size());
  for (size_t i = 0; i < formals.size(); ++i) {
    for (const auto value : formals[i].parameters) unwritten[i].push_back(!escapes[value]);
  }
  return unwritten;
}

}  // namespace kerna::ptx
