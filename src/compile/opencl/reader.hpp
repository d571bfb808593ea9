// Walks one kernel as it would run, into its helpers, and gives each access to Dependences.
// It knows only enough of C's types to tell pointers and integers from the rest.
#pragma once

#include <deque>
#include <unordered_map>

#include "compile/opencl/dependences.hpp"
#include "compile/opencl/preprocessor.hpp"

namespace kerna::compile::opencl {

struct CType;
using Members = std::unordered_map<std::string_view, CType>;

struct CType {
  enum class Base { other, scalar, integer };  // an integer has at least 32 bits

  bool is_array() const { return !extents.empty(); }
  bool is_address() const { return is_array() || pointers != 0; }
  bool is_integer() const { return base == Base::integer && !is_address(); }
  CType pointee() const;
  CType address() const;
  uint64_t bytes() const;  // 0 if unknown

  Base base = Base::other;
  uint64_t base_bytes = 0;
  bool is_size_exact = false;
  unsigned pointers = 0;
  std::vector<uint64_t> extents;     // of an array of those; 0 if unknown
  const Members* members = nullptr;  // of a struct or union, which this also identifies
};

struct Value {
  CType type;
  std::optional<Linear> sum;       // an integer, or an address's offset in bytes
  std::optional<ObjectId> object;  // that an address points into
};

struct Variable {
  Value value;
  bool is_typedef = false;
  bool is_assigned = false;
  std::optional<ObjectId> own_object;  // once its address has been taken
  // The count of barriers at which its value came to depend on which of them were passed.
  std::optional<size_t> merged_at;
};

// An expression, before it is read or assigned to.
struct Operand {
  Value value;
  Variable* variable = nullptr;
  bool is_member = false;  // of that variable
  std::optional<Address> address;
};

using Scope = std::unordered_map<std::string_view, Variable*>;

// A function's definition, as indices of words.
struct Function {
  size_t parameters;
  size_t end;
  bool is_kernel;
  bool is_ambiguous;
};

// What stands outside the functions.
struct FileScope {
  std::vector<size_t> closing;  // for each opening bracket, by its index
  std::unordered_map<std::string_view, Function> functions;
  std::deque<Variable> variables;
  Scope names;
  std::unordered_map<std::string_view, CType> tags;  // of structs, unions and enums
  std::deque<Members> members;
  Unknowns unknowns;
  size_t steps_left;
  bool has_unions;
  bool has_variables = false;
};

// For each opening bracket, by its index, that of its match.
std::vector<size_t> match_brackets(const Words& words);

// As in memory_use.hpp, for text that is already expanded.
ProgramUse find_memory_use(const Words& words);

// Each method that reads fails with Unreadable.
class Reader {
 public:
  Reader(const Words& words, FileScope& file);

  void read_file_scope();
  MemoryUse read_kernel(const Function& kernel);

 private:
  using Stores = Dependences::Stores;

  struct Specifiers {
    CType type;
    bool is_typedef = false;
    bool is_local = false;
    bool is_constant = false;
  };

  struct Assignment {
    Variable* variable;
    std::optional<Linear> before;
  };

  // By variable, its value at the start of a loop's pass.
  using Starts = std::unordered_map<Variable*, Linear>;

  struct Jump {
    Stores stores;
    size_t first_assignment = SIZE_MAX;
  };

  struct Frame {
    std::vector<Scope> scopes;
    std::unordered_map<std::string_view, Jump> gotos;  // by label, with "break" and the like
    Jump switch_entry;
    size_t exit_count = 0;  // of the statements that may leave a loop
    size_t return_count = 0;
    // As it was where a branch first did some work and then returned.
    std::optional<size_t> barriers_at_early_return;
  };

  // Counts a level of recursion for as long as it lasts.
  class Nested {
   public:
    explicit Nested(Reader& reader);
    ~Nested() { --depth_; }

   private:
    unsigned& depth_;
  };

  // reader.cpp: words, functions and statements
  const Word& peek(size_t ahead = 0) const;
  std::string_view take();
  bool accept(std::string_view word);
  void expect(std::string_view word);
  size_t closing(size_t open) const { return file_.closing[open]; }
  void read_function_head(size_t start);
  bool declares_variable(size_t start, size_t end) const;
  void run(const Function& function, const std::vector<Value>* arguments);
  void statement();
  void block();
  void if_statement();
  void loop(std::string_view keyword);
  Starts find_uniform_steps(size_t first) const;
  void switch_statement();
  void jump(std::string_view label);
  void land(std::string_view label);
  void forget_assignments(size_t first);
  void mark_merged(size_t first_assignment);
  std::optional<size_t> merge_mark() const;
  template <class Read>
  void conditionally(const Read& read) {
    const Stores before = accesses_.pending;
    const size_t first = assignments_.size();
    const bool is_on_merged = has_read_merged_;
    const size_t accesses = load_count_ + store_count_;
    read();
    use_.branches_around_barrier |= is_on_merged && load_count_ + store_count_ != accesses;
    accesses_.merge(accesses_.pending, before);
    forget_assignments(first);
  }

  // declarations.cpp
  Variable* find(std::string_view name) const;
  Variable& declare(std::string_view name, const CType& type);
  bool starts_type(size_t ahead = 0) const;
  Specifiers specifiers();
  CType tagged_type(std::string_view keyword);
  std::string_view declarator(CType& type);
  CType type_name();
  void declaration();
  void place_in_memory(Variable& variable, const Specifiers& specifiers);
  void initializer();

  // expressions.cpp
  Value unknown(const CType& type);
  Value read(const Operand& operand);
  Value convert(const Value& value, const CType& type);
  void assign(const Operand& target, const Value& value);
  Value expression();
  Value assignment();
  Value binary(Value left, int lowest);
  Value arithmetic(std::string_view operation, const Value& a, const Value& b);
  Operand unary();
  Operand postfix(Operand operand);
  Operand member_of(Operand operand, std::string_view name);
  Operand primary();
  Operand dereference(const Value& pointer);
  Value address_of(const Operand& operand);
  Value call(std::string_view name);
  Value work_item_function(std::string_view name, const std::vector<Value>& arguments);
  Value call_builtin(std::string_view name, const std::vector<Value>& arguments);

  const Words& words_;
  FileScope& file_;
  size_t at_ = 0;
  unsigned depth_ = 0;
  unsigned repeats_ = 0;  // the loops that are in their second pass
  size_t load_count_ = 0;
  size_t store_count_ = 0;
  size_t barrier_count_ = 0;
  bool has_read_merged_ = false;  // in this statement
  Frame frame_;
  std::deque<Variable> variables_;
  std::vector<Assignment> assignments_;
  Dependences accesses_;
  ObjectId constants_ = 0;  // all the program's __constant arrays
  MemoryUse use_;
};

}  // namespace kerna::compile::opencl
