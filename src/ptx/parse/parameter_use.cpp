// Follows values from register to register, without regard to the order of instructions. A register
// that is assigned twice therefore proves nothing, which errs on the side of doubt.
#include "ptx/parse/parameter_use.hpp"

#include <kerna/kerna.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ptx/limits.hpp"

namespace kerna::ptx {
namespace {

using Kind = Operand::Kind;
using Name = uint32_t;  // a register, parameter or variable

enum class Effect : uint8_t {
  copy,       // the result is an input, unchanged
  to_global,  // the same, and that input is an address
  conjure,    // may make an address of inputs that are none, such as two halves
  add,
  arithmetic,  // makes sense for numbers only
  compare,     // orders two values
  load,        // reads memory and writes none
  sample,      // reads a texture
  store,       // writes to its address
  escape,      // may do anything with its inputs
  other,       // computes its results from its inputs
};

// An instruction, reduced to what matters here.
struct Step {
  Effect effect = Effect::other;
  bool is_narrow = false;  // its results are too small for an address
  bool is_signed = false;
  bool is_global = false;   // its address is global or generic
  bool is_offset = false;   // given a pointer, it gives one into the same array
  bool is_surface = false;  // its address is a surface and coordinates
  bool is_fetch = false;    // it reads a texture of linear memory
  std::string_view type;
  std::vector<Name> results;
  std::vector<Name> inputs;
  std::vector<Name> address;  // a base, or a texture and its coordinates
};

bool has_any(const Instruction& instruction, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(instruction.modifiers, [&](std::string_view modifier) {
    return is_among(modifier.substr(0, modifier.find(':')), prefixes);
  });
}

Effect effect_of(const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode;
  const std::vector<Operand>& operands = instruction.operands;
  const auto is_kind = [&](size_t i, Kind kind) {
    return i < operands.size() && operands[i].kind == kind;
  };
  const bool is_plain = is_kind(0, Kind::name) && is_kind(1, Kind::name);
  if (opcode == "mov" && is_plain) return Effect::copy;
  if (opcode == "cvta" && is_plain && has_any(instruction, {".global"})) return Effect::to_global;
  if (opcode == "cvta" || (opcode == "mov" && is_kind(1, Kind::vector))) return Effect::conjure;
  if (opcode == "add") return Effect::add;
  if (is_among(opcode, {"mul", "div", "neg", "abs"})) return Effect::arithmetic;
  if (opcode == "shl" && is_kind(1, Kind::name)) return Effect::arithmetic;
  if (opcode == "cvt" && has_any(instruction, {".f32", ".f64"})) return Effect::arithmetic;
  if (opcode == "setp" && !has_any(instruction, {".eq", ".ne"})) return Effect::compare;
  if (is_among(opcode, {"ld", "ldu", "prefetch", "prefetchu"})) return Effect::load;
  if (is_among(opcode, {"tex", "tld4", "txq"})) return Effect::sample;
  if (is_among(opcode, {"st", "atom", "red"})) return Effect::store;
  const bool has_address = std::ranges::any_of(
      operands, [](const Operand& operand) { return operand.kind == Kind::address; });
  return has_address || opcode == "call" ? Effect::escape : Effect::other;
}

bool is_narrow(const Instruction& instruction) {
  if (instruction.opcode == "call") return false;
  return !has_any(instruction, {".u64", ".s64", ".b64", ".b128", ".wide"}) ||
         (instruction.opcode == "cvt" && type_bytes(instruction.modifiers.back()) < 8);
}

class DataFlow {
 public:
  DataFlow(const Function& kernel, const std::string& name) {
    for (const Variable& parameter : kernel.parameters) {
      parameters_.push_back(intern(parameter.name));
    }
    parameter_count_ = static_cast<Name>(names_.size());
    read_body(kernel, name, [&](Statement&& statement) {
      if (const auto* instruction = std::get_if<Instruction>(&statement)) add_step(*instruction);
    });
    link_steps();
    find_possible_addresses();
    discount_moves_in_place();
  }

  ParameterUse use_of(size_t index) const {
    const Name parameter = parameters_[index];
    ParameterUse use;
    bool is_used_as_number = false;
    bool may_be_address = false;

    // The parameter itself, give or take a number.
    walk(parameter, [&](const Step& step, Name name) {
      const bool is_base = !step.address.empty() && step.address[0] == name;
      const bool is_access = step.effect == Effect::load || step.effect == Effect::store;
      if (step.effect == Effect::to_global || (is_base && is_access && step.is_global)) {
        use.role = ParameterUse::Role::pointer;
      }
      if (is_base && step.effect == Effect::sample) use.role = ParameterUse::Role::texture;
      if (is_base && step.is_surface) use.role = ParameterUse::Role::surface;
      use.is_written_through |= is_base && step.effect == Effect::store && step.is_global;
      const bool others_are_numbers =
          step.inputs.size() <= 3 && std::ranges::all_of(step.inputs, [&](Name input) {
            return input == name || !may_be_address_[input];
          });
      is_used_as_number |=
          step.effect == Effect::arithmetic ||
          (step.effect == Effect::compare && (step.is_signed || others_are_numbers));
      const bool keeps_value = step.effect == Effect::copy || step.effect == Effect::to_global ||
                               (step.effect == Effect::add && others_are_numbers);
      return keeps_value && step.results.size() == 1 && origins_[step.results[0]] <= 1;
    });

    // All that might still be that address.
    walk(parameter, [&](const Step& step, Name name) {
      may_be_address |= step.effect == Effect::to_global || step.effect == Effect::escape ||
                        (!step.address.empty() && step.address[0] == name);
      return passes_addresses_on(step);
    });

    if (is_used_as_number && !may_be_address) use.role = ParameterUse::Role::number;
    use.accessed_as = type_of_accesses(parameter);
    find_sampling(parameter, use);
    return use;
  }

 private:
  std::string_view type_of_accesses(Name parameter) const {
    const auto is_access = [](const Step& step) {
      return step.effect == Effect::load || step.effect == Effect::store;
    };

    // An access that is surely through it proposes the type.
    std::string_view type;
    walk(parameter, [&](const Step& step, Name name) {
      const bool is_base = is_access(step) && !step.address.empty() && step.address[0] == name;
      if (is_base && step.is_global && !step.type.empty()) type = step.type;
      const bool keeps_array =
          step.effect == Effect::copy || step.effect == Effect::to_global || step.is_offset;
      return keeps_array && step.results.size() == 1 && !is_reused_[step.results[0]];
    });

    // Any that may be through it can object, and so can code that is out of sight.
    walk(parameter, [&](const Step& step, Name name) {
      const bool gets_away =
          step.effect == Effect::escape ||
          (step.effect == Effect::store && std::ranges::count(step.inputs, name));
      if (gets_away || (is_access(step) && !step.type.empty() && step.type != type)) type = {};
      return !is_access(step) && step.effect != Effect::sample && step.effect != Effect::compare;
    });
    return type;
  }

  void find_sampling(Name parameter, ParameterUse& use) const {
    bool fetches = false;
    bool samples = false;
    bool reads_floats = false;
    bool reads_integers = false;
    bool gets_away = false;
    walk(parameter, [&](const Step& step, Name name) {
      if (step.effect == Effect::sample && !step.address.empty() && step.address[0] == name) {
        reads_floats |= step.type.starts_with(".f");
        reads_integers |= is_among(step.type, {".s32", ".u32"});
        (step.is_fetch ? fetches : samples) = true;
      }
      gets_away |= step.effect == Effect::escape || step.effect == Effect::store;
      return passes_addresses_on(step);
    });
    if (gets_away) return;
    if (reads_floats != reads_integers) use.sampled_as = reads_floats ? ".f32" : ".s32";
    if (fetches != samples) use.sampled_at = fetches ? ".s32" : ".f32";
  }

  Name intern(std::string_view text) {
    // The parts of a vector register, %v.x and %v.y, count as one.
    const std::string_view name = text.substr(0, text.find('.'));
    return names_.try_emplace(name, static_cast<Name>(names_.size())).first->second;
  }

  void collect(const Operand& operand, std::vector<Name>& names) {
    if (operand.kind == Kind::name) names.push_back(intern(operand.text));
    for (const Operand& part : operand.parts) collect(part, names);
  }

  void add_step(const Instruction& instruction) {
    if (instruction.operands.empty()) return;
    Step& step = steps_.emplace_back();
    step.effect = effect_of(instruction);
    step.is_signed = has_any(instruction, {".s64"});
    step.is_global = !has_any(instruction, {".shared", ".local", ".const", ".param"});
    step.is_narrow = is_narrow(instruction);
    step.is_surface = is_among(instruction.opcode, {"suld", "sust", "sured", "suq"});
    step.is_fetch = has_any(instruction, {".1d"}) && instruction.modifiers.back() == ".s32";
    step.is_offset = !step.is_narrow && is_among(instruction.opcode, {"add", "mad", "selp"});
    for (const std::string_view modifier : instruction.modifiers) {
      if (type_bytes(modifier) == 0) continue;
      step.type = modifier;
      if (step.effect == Effect::sample) break;  // The next is that of the coordinates.
    }
    for (const Operand& operand : instruction.operands) {
      const bool is_first = &operand == instruction.operands.data();
      collect(operand, operand.kind == Kind::address ? step.address
                       : is_first                    ? step.results
                                                     : step.inputs);
    }
    if (step.effect == Effect::escape) {  // Its first operand may be either.
      step.inputs.insert(step.inputs.end(), step.results.begin(), step.results.end());
    }
    const bool reads_parameter = step.address.size() == 1 && step.address[0] < parameter_count_;
    if (reads_parameter && step.effect == Effect::load) {
      step.effect = step.is_narrow || step.results.size() != 1 ? Effect::other : Effect::copy;
      step.inputs = std::exchange(step.address, {});
    } else if (std::ranges::any_of(step.inputs,
                                   [&](Name name) { return name < parameter_count_; })) {
      step.effect = Effect::escape;  // It takes the address of the parameter itself.
    }
  }

  void link_steps() {
    readers_.resize(names_.size());
    origins_.resize(names_.size());
    is_reused_.resize(names_.size());
    std::vector<bool> is_assigned(names_.size());
    for (const Step& step : steps_) {
      for (const std::vector<Name>* names : {&step.inputs, &step.address}) {
        for (const Name name : *names) {
          if (readers_[name].empty() || readers_[name].back() != &step) {
            readers_[name].push_back(&step);
          }
        }
      }
      for (const Name result : step.results) {
        // A pointer that moves on by a constant, or is converted in place, is the same pointer.
        const bool may_keep = step.effect == Effect::add || step.effect == Effect::to_global;
        if (may_keep && step.inputs == step.results) continue;
        ++origins_[result];
        if (step.is_offset && std::ranges::count(step.inputs, result) != 0) continue;
        is_reused_[result] = is_assigned[result];
        is_assigned[result] = true;
      }
    }
  }

  static bool passes_addresses_on(const Step& step) {
    return !step.is_narrow && (step.effect == Effect::copy || step.effect == Effect::to_global ||
                               step.effect == Effect::add || step.effect == Effect::conjure ||
                               step.effect == Effect::other);
  }

  // What is left over is surely a number.
  void find_possible_addresses() {
    may_be_address_.resize(names_.size());
    std::vector<Name> pending;
    const auto mark = [&](Name name) {
      if (!may_be_address_[name]) pending.push_back(name);
      may_be_address_[name] = true;
    };
    for (Name name = 0; name < names_.size(); ++name) {
      if (origins_[name] == 0) mark(name);  // a parameter or variable
    }
    for (const Step& step : steps_) {
      const bool is_opaque =
          !step.address.empty() || step.effect == Effect::escape || step.effect == Effect::conjure;
      if (is_opaque && !step.is_narrow) std::ranges::for_each(step.results, mark);
    }
    while (!pending.empty()) {
      const Name name = pending.back();
      pending.pop_back();
      for (const Step* step : readers_[name]) {
        if (passes_addresses_on(*step)) std::ranges::for_each(step->results, mark);
      }
    }
  }

  // A pointer that moves on in place, by what is surely a number, is the same pointer too.
  void discount_moves_in_place() {
    for (const Step& step : steps_) {
      if (step.effect != Effect::add || step.results.size() != 1 || step.inputs.size() != 2)
        continue;
      const Name result = step.results[0];
      const Name other = step.inputs[step.inputs[0] == result ? 1 : 0];
      if (std::ranges::count(step.inputs, result) == 1 && !may_be_address_[other])
        --origins_[result];
    }
  }

  // Visits each step that reads `start`, and goes on to its results if `visit` returns true.
  template <class Visit>
  void walk(Name start, Visit visit) const {
    std::vector<bool> is_seen(names_.size());
    std::vector<bool> is_followed(steps_.size());
    is_seen[start] = true;
    for (std::vector<Name> pending{start}; !pending.empty();) {
      const Name name = pending.back();
      pending.pop_back();
      for (const Step* step : readers_[name]) {
        const auto index = static_cast<size_t>(step - steps_.data());
        if (!visit(*step, name) || is_followed[index]) continue;
        is_followed[index] = true;
        for (const Name result : step->results) {
          if (!is_seen[result]) pending.push_back(result);
          is_seen[result] = true;
        }
      }
    }
  }

  std::unordered_map<std::string_view, Name> names_;
  std::vector<Name> parameters_;
  Name parameter_count_ = 0;  // Parameters have the first names.
  std::vector<Step> steps_;
  std::vector<std::vector<const Step*>> readers_;
  std::vector<uint32_t> origins_;  // how many steps give each name a new value
  std::vector<bool> may_be_address_;
  std::vector<bool> is_reused_;  // assigned twice, other than by moving itself on
};

}  // namespace

std::vector<ParameterUse> find_parameter_uses(const Function& kernel, const std::string& name) {
  std::vector<ParameterUse> uses(kernel.parameters.size());
  if (uses.size() > KERNA_MAX_ARGS || kernel.body.size() > max_studied_bytes) {
    read_body(kernel, name, [](Statement&&) {});
    return uses;
  }
  const DataFlow flow(kernel, name);
  for (size_t i = 0; i < uses.size(); ++i) {
    if (kernel.parameters[i].bytes() == sizeof(uint64_t)) uses[i] = flow.use_of(i);
  }
  return uses;
}

}  // namespace kerna::ptx
