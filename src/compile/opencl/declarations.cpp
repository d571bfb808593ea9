// The reader's types and declarations.
#include <algorithm>

#include "compile/opencl/reader.hpp"
#include "compile/signature/types.hpp"
#include "support/dtype.hpp"

namespace kerna::compile::opencl {
namespace {

constexpr uint64_t max_counted_bytes = uint64_t{1} << 48;

std::string_view without_underscores(std::string_view word) {
  return word.starts_with("__") ? word.substr(2) : word;
}

bool is_qualifier(std::string_view word) {
  return is_one_of(
      without_underscores(word),
      {"const", "volatile", "restrict", "restrict__", "static", "extern", "register", "typedef",
       "global", "local", "constant", "private", "read_only", "write_only", "read_write"});
}

bool is_integer_word(std::string_view word) {
  return is_one_of(word, {"signed", "unsigned", "char", "short", "int", "long"});
}

std::optional<CType> named_type(std::string_view name) {
  if (name == "void") return CType{.base_bytes = 1, .is_size_exact = true};
  if (const std::optional<Type> type = builtin_type(name, Dialect::opencl)) {
    const bool is_wide_integer = kerna::is_integer(type->scalar) && type->bytes >= 4;
    return CType{type->is_aggregate ? CType::Base::other
                 : is_wide_integer  ? CType::Base::integer
                                    : CType::Base::scalar,
                 type->bytes, true};
  }
  const bool is_opaque = name == some_type || name == "cl_mem_fence_flags" ||
                         name.starts_with("atomic_") || name.ends_with("_t");
  return is_opaque ? std::optional(CType{.base_bytes = 4}) : std::nullopt;
}

}  // namespace

CType CType::pointee() const {
  CType element = *this;
  if (is_array()) {
    element.extents.erase(element.extents.begin());
  } else {
    --element.pointers;
  }
  return element;
}

CType CType::address() const {
  CType pointer = *this;
  if (is_array()) {
    pointer.extents.insert(pointer.extents.begin(), 0);
  } else {
    ++pointer.pointers;
  }
  return pointer;
}

uint64_t CType::bytes() const {
  uint64_t total = pointers != 0 ? sizeof(void*) : base_bytes;
  for (const uint64_t extent : extents) {
    total = extent != 0 && total > max_counted_bytes / extent ? max_counted_bytes : total * extent;
  }
  return total;
}

Variable* Reader::find(std::string_view name) const {
  for (auto scope = frame_.scopes.rbegin(); scope != frame_.scopes.rend(); ++scope) {
    if (const auto found = scope->find(name); found != scope->end()) return found->second;
  }
  const auto found = file_.names.find(name);
  return found == file_.names.end() ? nullptr : found->second;
}

Variable& Reader::declare(std::string_view name, const CType& type) {
  const bool is_outside = frame_.scopes.empty();
  Variable& variable =
      (is_outside ? file_.variables : variables_).emplace_back(Variable{unknown(type)});
  Variable*& entry = (is_outside ? file_.names : frame_.scopes.back())[name];
  // Doubtful branches may declare one name in two ways.
  if (entry && is_outside) variable.value = {{.base_bytes = entry->value.type.bytes()}};
  entry = &variable;
  return variable;
}

bool Reader::starts_type(size_t ahead) const {
  const std::string_view word = peek(ahead).text;
  if (const Variable* variable = find(word)) return variable->is_typedef;
  if (is_qualifier(word) || is_one_of(word, {"struct", "union", "enum", "signed", "unsigned"})) {
    return true;
  }
  return peek(ahead + 1) != "(" && named_type(word);
}

Reader::Specifiers Reader::specifiers() {
  Specifiers found;
  std::optional<CType> type;
  for (;;) {
    const std::string_view word = peek().text;
    if (is_qualifier(word)) {
      found.is_typedef |= word == "typedef";
      found.is_local |= without_underscores(word) == "local";
      found.is_constant |= without_underscores(word) == "constant";
    } else if (is_integer_word(word)) {
      const bool names_size = word != "int" && !word.ends_with("signed");
      if (names_size || !type) type = named_type(names_size ? word : "int");
    } else if (type) {
      found.type = *type;
      return found;
    } else if (is_one_of(word, {"struct", "union", "enum"})) {
      type = tagged_type(take());
      continue;
    } else {
      const Variable* alias = find(word);
      type = alias && alias->is_typedef ? alias->value.type : named_type(word);
      if (!type) throw Unreadable();
    }
    take();
  }
}

CType Reader::tagged_type(std::string_view keyword) {
  const Nested nested(*this);
  const std::string_view tag = peek().is_name() ? take() : "";
  CType type{.base = keyword == "enum" ? CType::Base::scalar : CType::Base::other};
  if (!accept("{")) return file_.tags.contains(tag) ? file_.tags[tag] : type;
  for (Linear next; keyword == "enum" && peek() != "}"; next = next + Linear(1), accept(",")) {
    Variable& constant = declare(take(), *named_type("int"));
    if (accept("=")) next = *convert(assignment(), constant.value.type).sum;
    if (constant.value.sum) constant.value.sum = next;
    type.base_bytes = 4;
  }
  Members& members = file_.members.emplace_back();
  while (!accept("}")) {
    const CType base = specifiers().type;
    do {
      CType member = base;
      const auto [entry, is_new] = members.try_emplace(declarator(member));
      entry->second = is_new ? member : CType{};
      const uint64_t start = keyword == "union" ? 0 : type.base_bytes;
      type.base_bytes = std::clamp(start + member.bytes(), type.base_bytes, max_counted_bytes);
    } while (accept(","));
    expect(";");
  }
  // Doubtful branches may define one tag in two ways.
  if (keyword != "enum" && (tag.empty() || !file_.tags.contains(tag))) type.members = &members;
  return file_.tags[tag] = type;
}

// Gives the name, which may be empty.
std::string_view Reader::declarator(CType& type) {
  while (peek() == "*" || is_qualifier(peek().text)) {
    if (take() == "*") type = type.address();
  }
  const std::string_view name = peek().is_name() ? take() : "";
  std::vector<uint64_t> extents;
  for (; accept("["); expect("]")) {
    const std::optional<Linear> extent = peek() == "]" ? std::nullopt : expression().sum;
    extents.push_back(static_cast<uint64_t>(extent ? extent->constant().value_or(0) : 0));
  }
  type.extents.insert(type.extents.begin(), extents.begin(), extents.end());
  return name;
}

CType Reader::type_name() {
  CType type = specifiers().type;
  if (!declarator(type).empty()) throw Unreadable();
  expect(")");
  return type;
}

void Reader::declaration() {
  const Specifiers base = specifiers();
  for (; !accept(";"); accept(",")) {
    CType type = base.type;
    const bool adds_star = peek() == "*";
    const std::string_view name = declarator(type);
    // A pointer to a row would be taken for an array.
    if (name.empty() || peek() == "(" || (adds_star && base.type.is_array())) throw Unreadable();
    Variable& variable = declare(name, type);
    variable.is_typedef = base.is_typedef;
    if (base.is_typedef) continue;
    place_in_memory(variable, base);
    if (!accept("=")) continue;
    if (peek() != "{" && !type.is_array()) {
      assign({.variable = &variable}, assignment());
      continue;
    }
    initializer();
    if (!type.is_array() || frame_.scopes.empty()) continue;
    if (repeats_ != 0) accesses_.store({variable.value.object});
    accesses_.initialize(*variable.value.object);
  }
}

void Reader::place_in_memory(Variable& variable, const Specifiers& specifiers) {
  using Kind = Dependences::Kind;
  const CType& type = variable.value.type;
  if (frame_.scopes.empty()) return;
  const bool is_private = type.pointers != 0 || !(specifiers.is_local || specifiers.is_constant);
  const bool is_struct =
      type.pointers == 0 && type.base == CType::Base::other && !type.is_size_exact;
  if (repeats_ == 0 && is_private && (type.is_array() || is_struct)) {
    use_.private_bytes += type.bytes();
  }
  if (!is_private && specifiers.is_local) use_.local_bytes += type.bytes();
  if (type.is_array()) {
    variable.value.object = accesses_.add_object(is_private ? Kind::private_array : Kind::shared);
    variable.value.sum = Linear(0);
  } else if (!is_private) {
    variable.own_object = accesses_.add_object(Kind::variable);  // Other work-items may change it.
  }
}

void Reader::initializer() {
  const Nested nested(*this);
  if (!accept("{")) return void(assignment());
  for (; !accept("}"); accept(",")) {
    while (accept(".")) take();
    accept("=");
    initializer();
  }
}

}  // namespace kerna::compile::opencl
