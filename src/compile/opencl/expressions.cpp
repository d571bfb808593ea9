// The reader's expressions.
#include <algorithm>
#include <utility>

#include "compile/opencl/operators.hpp"
#include "compile/opencl/reader.hpp"
#include "compile/source/tokens.hpp"
#include "support/text.hpp"

namespace kerna::compile::opencl {
namespace {

const CType& wide_integer() {
  static const auto& type = *new CType{CType::Base::integer, 8, true};
  return type;
}

Value integer(const Linear& sum) { return {wide_integer(), sum}; }
Value some_scalar() { return {{CType::Base::scalar}}; }

std::optional<int64_t> constant_of(const Value& value) {
  return value.type.is_integer() && value.sum ? value.sum->constant() : std::nullopt;
}

bool is_assignment(std::string_view word) { return word.ends_with('=') && precedence(word) == 0; }

}  // namespace

Value Reader::unknown(const CType& type) {
  if (!type.is_integer() && !type.is_address()) return {type};
  return {type, file_.unknowns.fresh()};
}

Value Reader::read(const Operand& operand) {
  if (operand.address) {
    const Address& address = *operand.address;
    if (operand.value.type.is_array()) return {operand.value.type, address.offset, address.object};
    accesses_.load(address);
    ++load_count_;
    return unknown(operand.value.type);
  }
  has_read_merged_ |= operand.variable && operand.variable->merged_at == barrier_count_;
  if (!operand.variable || operand.is_member) return operand.value;
  const Variable& variable = *operand.variable;
  return variable.own_object ? unknown(variable.value.type) : variable.value;
}

Value Reader::convert(const Value& value, const CType& type) {
  Value result = unknown(type);
  if (type.is_integer() && value.type.is_integer() && value.sum) result.sum = value.sum;
  if (!type.is_address() || !value.type.is_address()) return result;
  result.object = value.object;
  // Offsets in elements whose size is only guessed cannot be compared with others.
  const bool is_same_struct = type.members && type.members == value.type.members;
  if ((type.is_size_exact && value.type.is_size_exact) || is_same_struct) result.sum = value.sum;
  return result;
}

void Reader::assign(const Operand& target, const Value& value) {
  if (target.address) {
    ++store_count_;
    return accesses_.store(*target.address);
  }
  if (!target.variable) throw Unreadable();
  if (target.is_member) return;
  Variable& variable = *target.variable;
  const Value converted = convert(value, variable.value.type);
  if (variable.value.type.is_address()) {
    if (constant_of(value) == 0) return;
    // Each pointer keeps to one object, so what was found of its earlier uses holds in a loop too.
    if (variable.is_assigned && converted.object != variable.value.object) accesses_.lose_all();
  }
  assignments_.push_back({&variable, variable.value.sum});
  variable.value = converted;
  variable.is_assigned = true;
  variable.merged_at = merge_mark();
}

Value Reader::expression() {
  Value value = assignment();
  while (accept(",")) value = assignment();
  return value;
}

Value Reader::assignment() {
  const Nested nested(*this);
  const size_t loads_before = load_count_;
  const Operand target = unary();
  if (is_assignment(peek().text)) {
    const bool target_loads = load_count_ != loads_before;
    const size_t stores_before = store_count_;
    std::string_view operation = take();
    operation.remove_suffix(1);
    Value value = assignment();
    // The compiler evaluates the right side first.
    if (target_loads && store_count_ != stores_before) accesses_.lose_order();
    if (!operation.empty()) value = arithmetic(operation, read(target), value);
    assign(target, value);
    return target.address ? unknown(target.value.type) : read(target);
  }
  Value condition = binary(read(target), 1);
  if (!accept("?")) return condition;
  Value chosen;
  Value other;
  conditionally([&] { chosen = expression(); });
  expect(":");
  conditionally([&] { other = assignment(); });
  if (const auto known = constant_of(condition);
      known && constant_of(chosen) && constant_of(other)) {
    return *known != 0 ? chosen : other;
  }
  if (!chosen.type.is_address() || !other.type.is_address()) return {};
  Value pointer = unknown(chosen.type);
  if (chosen.object == other.object) pointer.object = chosen.object;
  return pointer;
}

Value Reader::binary(Value left, int lowest) {
  while (precedence(peek().text) >= lowest) {
    const std::string_view operation = take();
    Value right;
    const auto read_right = [&] { right = binary(read(unary()), precedence(operation) + 1); };
    operation == "&&" || operation == "||" ? conditionally(read_right) : read_right();
    left = arithmetic(operation, left, right);
  }
  return left;
}

Value Reader::arithmetic(std::string_view operation, const Value& a, const Value& b) {
  Unknowns& unknowns = file_.unknowns;
  if (operation == "+" && b.type.is_address() && !a.type.is_address()) {
    return arithmetic(operation, b, a);
  }
  const bool adds = operation == "+" || operation == "-";
  const auto sum = [&](const Linear& x, const Linear& y) {
    return unknowns.shortened(operation == "+" ? x + y : x - y);
  };
  if (adds && a.type.is_address() && !b.type.is_address()) {
    const auto bytes = static_cast<int64_t>(a.type.pointee().bytes());
    const bool is_known = bytes != 0 && b.sum;
    return {a.type,
            is_known ? sum(*a.sum, unknowns.product(*b.sum, Linear(bytes))) : unknowns.fresh(),
            a.object};
  }
  // With an operand of unknown type, the result may be a pointer to anywhere.
  if (!a.type.is_integer() || !b.type.is_integer()) return {};
  const auto x = constant_of(a);
  const auto y = constant_of(b);
  if (const auto folded = x && y ? fold(operation, *x, *y) : std::nullopt) {
    return integer(Linear(*folded));
  }
  if (adds) return integer(sum(*a.sum, *b.sum));
  if (operation == "*") return integer(unknowns.product(*a.sum, *b.sum));
  if (const auto factor = operation == "<<" && y ? fold(operation, 1, *y) : std::nullopt) {
    return integer(unknowns.product(*a.sum, Linear(*factor)));
  }
  return integer(unknowns.fresh(a.sum->is_uniform() && b.sum->is_uniform()));
}

Operand Reader::unary() {
  const Nested nested(*this);
  if (accept("*")) return dereference(read(unary()));
  if (accept("&")) return {address_of(unary())};
  if (is_one_of(peek().text, {"+", "-"})) {
    const std::string_view sign = take();
    return {arithmetic(sign, integer(Linear(0)), read(unary()))};
  }
  if (accept("!") || accept("~")) {
    read(unary());
    return {some_scalar()};
  }
  if (is_one_of(peek().text, {"++", "--"})) {
    const std::string_view operation = take().substr(1);
    const Operand target = unary();
    assign(target, arithmetic(operation, read(target), integer(Linear(1))));
    return {target.address ? unknown(target.value.type) : read(target)};
  }
  if (accept("sizeof") || accept("vec_step")) {
    const bool is_size = words_[at_ - 1] == "sizeof";
    const bool has_type = peek() == "(" && starts_type(1) && accept("(");
    const CType type = has_type ? type_name() : unary().value.type;
    const bool is_known = is_size && has_type && type.is_size_exact && type.bytes() != 0;
    return {is_known ? integer(Linear(static_cast<int64_t>(type.bytes())))
                     : unknown(wide_integer())};
  }
  if (peek() != "(" || !starts_type(1)) return postfix(primary());
  take();
  const CType type = type_name();
  if (peek() != "{") return {convert(read(unary()), type)};
  initializer();
  return postfix({unknown(type)});
}

Operand Reader::postfix(Operand operand) {
  for (;;) {
    if (accept("[")) {
      const Value pointer = read(operand);
      operand = dereference(arithmetic("+", pointer, expression()));
      expect("]");
    } else if (peek() == "." || peek() == "->") {
      if (take() == "->") operand = dereference(read(operand));
      if (!peek().is_name()) throw Unreadable();
      operand = member_of(std::move(operand), take());
    } else if (peek() == "++" || peek() == "--") {
      const Value before = read(operand);
      assign(operand, arithmetic(take().substr(1), before, integer(Linear(1))));
      operand = {before};
    } else {
      return operand;
    }
  }
}

Operand Reader::member_of(Operand operand, std::string_view name) {
  const Members* const members = operand.value.type.members;
  const CType type = members && members->contains(name) ? members->at(name) : CType{};
  operand.is_member = true;
  operand.value = {};
  if (operand.address) {
    operand.address->members.push_back(name);
    operand.address->is_scalar = false;
  }
  if (type.is_array()) return {{type, file_.unknowns.fresh(), address_of(operand).object}};
  if (!type.is_address()) operand.value.type.members = type.members;
  return operand;
}

Operand Reader::primary() {
  if (accept("(")) {
    // An operand in parentheses can still be assigned to.
    const size_t start = at_;
    const auto inside = std::span(words_).subspan(start, closing(start - 1) - start);
    const auto is_operator = [](const Word& word) {
      return precedence(word.text) != 0 || is_assignment(word.text) || word == "?" || word == ",";
    };
    bool is_operand = true;
    for (size_t i = 0; i < inside.size() && is_operand; ++i) {
      is_operand = i == 0 || !is_operator(inside[i]);
      if (inside[i] == "(" || inside[i] == "[") i = closing(start + i) - start;
    }
    Operand inner = is_operand ? unary() : Operand{expression()};
    expect(")");
    return inner;
  }
  const bool is_fraction = accept(".");  // as in .5
  const Word word{take()};
  if (const std::optional<int64_t> number = integer_literal(word.text); number && !is_fraction) {
    return {integer(Linear(*number))};
  }
  if (!word.is_name()) {
    const bool is_literal = Token{word.text}.is_literal();
    if (!is_literal && word != some_number && (word.text[0] < '0' || word.text[0] > '9')) {
      throw Unreadable();
    }
    while (is_literal && Token{peek().text}.is_literal()) take();
    return {some_scalar()};
  }
  if (accept("(")) return {call(word.text)};
  Variable* const variable = find(word.text);
  if (!variable) return {some_scalar()};  // such as M_PI
  const auto outside = file_.names.find(word.text);
  if (outside == file_.names.end() || outside->second != variable) {
    return {variable->value, variable};
  }
  // Outside the functions, only constants are understood.
  Value value = variable->value;
  value.object = value.type.is_array() ? std::optional(constants_) : std::nullopt;
  return {value};
}

Operand Reader::dereference(const Value& pointer) {
  if (!pointer.type.is_address()) return {.address = Address{}};
  const CType type = pointer.type.pointee();
  const bool is_scalar = type.base != CType::Base::other && !type.is_address();
  return {.value = {type},
          .address = Address{pointer.object, *pointer.sum, type.bytes(), is_scalar}};
}

Value Reader::address_of(const Operand& operand) {
  Value pointer = unknown(operand.value.type.address());
  if (operand.address) {
    pointer.object = operand.address->object;
    if (!operand.is_member) pointer.sum = operand.address->offset;
  } else if (Variable* const variable = operand.variable) {
    if (variable->value.type.is_address()) throw Unreadable();
    if (!variable->own_object)
      variable->own_object = accesses_.add_object(Dependences::Kind::variable);
    pointer.object = variable->own_object;
    pointer.sum = Linear(0);
  }
  return pointer;
}

Value Reader::call(std::string_view name) {
  std::vector<Value> arguments;
  for (; !accept(")"); accept(",")) arguments.push_back(assignment());
  const auto helper = file_.functions.find(name);
  if (helper == file_.functions.end()) return call_builtin(name, arguments);
  run(helper->second, &arguments);
  return {};
}

Value Reader::work_item_function(std::string_view name, const std::vector<Value>& arguments) {
  const auto axis = arguments.empty() ? 0 : constant_of(arguments[0]);
  if (!axis) return unknown(wide_integer());
  const bool is_id = name == "get_global_id" || name == "get_local_id";
  const bool is_uniform =
      is_id || is_one_of(name, {"get_group_id", "get_global_offset", "get_global_size",
                                "get_local_size", "get_num_groups"});
  const Linear number = file_.unknowns.named(text("{}{}", name, *axis), is_uniform);
  return integer(is_id && *axis == 0 ? number + Unknowns::local_x() : number);
}

Value Reader::call_builtin(std::string_view name, const std::vector<Value>& arguments) {
  if (name == "barrier" || name == "work_group_barrier") {
    accesses_.barrier();
    ++barrier_count_;
  }
  if (name.starts_with("get_") && name.find("image") == std::string_view::npos) {
    return work_item_function(name, arguments);
  }
  if (name.find("asm") != std::string_view::npos || name == "enqueue_kernel") throw Unreadable();
  const bool moves_vector = name.starts_with("vload") || name.starts_with("vstore");
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value& argument = arguments[i];
    // An argument of unknown type is a pointer where the function takes one.
    const bool is_pointer =
        argument.type.is_address() ||
        (i + 1 == arguments.size() &&
         (moves_vector ||
          is_one_of(name, {"sincos", "fract", "frexp", "modf", "remquo", "lgamma_r"}))) ||
        (i == 0 && name.starts_with("atom") && name != "atomic_work_item_fence") ||
        (i < 2 && name.starts_with("async_")) ||
        (argument.type.base == CType::Base::other && name.starts_with("__"));
    if (!is_pointer) continue;
    Address address = *dereference(argument).address;
    const uint64_t element_bytes = std::exchange(address.bytes, 0);
    address.is_scalar = false;
    if (name.starts_with("atom") && argument.type.is_address()) address.bytes = element_bytes;
    if (moves_vector && i > 0) {
      const size_t digits = name.starts_with("vload") ? 5 : 6;
      const auto lanes = static_cast<uint64_t>(integer_literal(name.substr(digits)).value_or(0));
      address.bytes = lanes * element_bytes;
      const Linear step =
          lanes != 0 ? Linear(static_cast<int64_t>(address.bytes)) : file_.unknowns.fresh();
      address.offset = address.offset +
                       file_.unknowns.product(*convert(arguments[i - 1], wide_integer()).sum, step);
    }
    const bool only_loads = name.starts_with("vload") || name == "prefetch" || name == "printf" ||
                            (i == 1 && name.starts_with("async_"));
    if (only_loads) {
      read({.address = address});
    } else {
      assign({.address = address}, {});
    }
  }
  return {};
}

}  // namespace kerna::compile::opencl
