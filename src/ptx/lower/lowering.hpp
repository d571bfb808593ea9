// Builds a kernel's Flow. The rows of the instruction table are written against this class.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>

#include "ptx/limits.hpp"
#include "ptx/lower/flow.hpp"
#include "ptx/lower/module_index.hpp"
#include "ptx/lower/types.hpp"
#include "support/text.hpp"

namespace kerna::ptx {

Flow lower(const ModuleIndex& module, std::string_view kernel, const Settings& settings);

class Lowering {
 public:
  Lowering(const ModuleIndex& module, const Function& kernel, const Settings& settings);

  Flow run();

  // The instruction at hand (lowering.cpp).

  const Instruction& instruction() const { return *instruction_; }
  const Settings& settings() const { return settings_; }
  Flow& flow() { return flow_; }
  [[noreturn]] void refuse(std::string_view why) const;
  // `doing` completes "only a CPU device can ...".
  void require_block_form(std::string_view doing) const;
  // The number by which a report names the instruction.
  uint32_t place();

  // Its modifiers and operands (operands.cpp). Reads and writes are noted in the step at hand.

  bool has(std::string_view modifier) const { return ptx::has(instruction_->modifiers, modifier); }
  Type type(size_t index = 0) const;
  // "NEAREST" unless a modifier says otherwise.
  const char* rounding() const;
  const Operand& operand(size_t index) const;
  size_t operand_count() const { return instruction_->operands.size(); }
  void expect_operands(size_t count) const;
  // The parts of a vector or pair, which must be that many; or a single operand itself.
  std::span<const Operand> parts(const Operand& operand, size_t count) const;
  std::string read_bits(const Operand& operand, Type type);
  std::string read(const Operand& operand, Type type, uint32_t lane = 0);
  std::string read(size_t index, Type type) { return read(operand(index), type); }
  Result result(const Operand& operand, Type type);
  void write_bits(const Operand& operand, Type type, const std::string& bits);
  void write(const Operand& operand, Type type, const std::string& value);
  Address address(const Operand& operand, Space space, uint64_t bytes);
  std::string read_register(Register id);
  std::string write_register(Register id);
  // Whether the generic address `at` is that of a variable in constant memory.
  std::string is_constant(std::string_view at);
  Register carry() const { return carry_; }

  // Its code (lowering.cpp).

  Step& step() { return step_; }
  template <class... Args>
  void emit(fmt::format_string<Args...> pattern, Args&&... args) {
    step_.arithmetic += format_erased(pattern, fmt::make_format_args(args...));
  }
  // For an instruction of several steps.
  Register add_register(uint32_t bits);
  void end_step();
  // The steps that `add_steps` adds run only if `condition` holds, or is empty.
  void only_if(std::string_view condition, const std::function<void()>& add_steps);
  // Notes that the step may stop the kernel, and gives its place.
  uint32_t allow_stop();
  // Emits code that stops the kernel if `condition` holds.
  void stop_if(std::string_view condition, std::string_view cause);
  void wait(Wait wait, Exchange exchange = EXCHANGE_NONE);
  // Lets the warp's other lanes catch up, unless they just have.
  void keep_in_step();
  void end_thread() { end_block({}); }
  void jump(const Operand& label);
  void jump_through_table(const Operand& index, const Operand& table);

  // Calls (calls.cpp).

  void call();
  void return_to_caller() { end_block({frames_.back().exit}); }

 private:
  struct Symbol {
    enum class Kind : uint8_t { registers, in_frame, parameter, in_module, label };

    Kind kind;
    const Variable* variable = nullptr;
    uint64_t number = 0;                               // an offset or a block
    const Directive* targets = nullptr;                // that a label names
    std::unordered_map<uint64_t, Register> registers;  // of %r<9>, those used so far
  };
  using Names = std::unordered_map<std::string_view, Symbol>;

  // A call to a function that is already being inlined.
  struct Recursion {
    BlockId call;
    BlockId resume;
    uint32_t place;
    uint64_t frame_end;                     // of the function that makes the call
    std::vector<const Variable*> declared;  // the caller's results, then its arguments
    std::vector<uint64_t> offsets;
  };

  // One inlined copy of a function. Its variables lie from `start` to `end` in the thread's frame.
  struct Frame {
    const Function* function;
    const Body* body;
    std::string call_source;  // the kernel's own line that leads here
    BlockId entry = 0;
    BlockId exit = 0;
    Register first_register = 0;
    Register return_site = 0;
    uint64_t start = 0;
    uint64_t next = 0;
    uint64_t end = 0;
    std::deque<Names> scopes;
    std::vector<Names*> open_scopes;
    std::vector<Recursion> recursions;
    std::string source;  // the latest .loc, as "file:line"
    std::string outermost_source;
    std::string own_source;  // the innermost that is not in a library's header
  };

  // lowering.cpp
  void read_launch_bounds();
  Frame& open_frame(const Function& function);
  void spend(uint64_t statements);
  [[noreturn]] void refuse_size() const;
  void lower_body(Frame& frame);
  void declare(Frame& frame, const Variable& variable);
  void note_source(Frame& frame, const Directive& location);
  void lower_guarded(const Instruction& instruction);
  std::string describe_place() const;
  uint32_t add_place(std::string description);
  // Goes on in `then`, or else in a block that nothing leads to.
  void end_block(std::vector<BlockId> next, std::optional<BlockId> then = std::nullopt);
  void branch(Register selector, std::vector<BlockId> next, std::optional<BlockId> then);
  BlockId block_of(std::string_view label);

  // operands.cpp
  Symbol* find(std::string_view name);
  std::optional<Register> find_register(std::string_view name);
  Register register_for(const Operand& operand, Type type);
  std::optional<Address> find_variable(const Operand& name, uint64_t bytes);
  Address locate_in_module(const Variable& variable);
  uint64_t allocate_shared(const void* owner, uint64_t bytes, uint64_t alignment);
  std::optional<std::string> special_register(std::string_view name);

  // formulas.cpp
  void note_formulas();
  void note_loaded();
  Term term_of(const Operand& operand, Type type);

  // provenance_rules.cpp
  void note_provenance_rule();
  std::optional<OriginId> origin_of(const Operand& operand);

  // calls.cpp
  struct Call;
  void call_indirectly(const Call& call, const Operand& pointer);
  void dispatch(const Frame& frame);
  void call_function(const Call& call, const Function& callee);
  void enter(const Call& call, const Function& callee);
  void call_runtime(const Call& call, const Function& callee);
  void inline_call(const Call& call, const Function& callee);
  void finish_recursions(Frame& frame);
  const Symbol& passed(const Operand& operand, const Variable& declared);
  void copy_in_frame(uint64_t to, uint64_t from, uint64_t bytes);

  const ModuleIndex& module_;
  const Function& kernel_;
  const Settings settings_;
  Flow flow_;
  BlockId block_ = 0;
  Step step_;
  bool is_in_step_ = false;
  const Instruction* instruction_ = nullptr;
  uint64_t budget_ = max_statements;
  std::deque<Frame> frames_;
  Register frame_pointer_ = 0;  // moves only in recursion
  Register carry_ = 0;
  std::vector<bool> is_pointer_;  // for each parameter, with checks
  std::map<Origin, OriginId> origins_;
  std::vector<const Variable*> constants_;

  // Stands for all the functions of one signature, and calls the one whose address is in `callee_`.
  struct Dispatcher {
    Function function;
    std::vector<const Function*> targets;
  };
  std::map<std::vector<uint64_t>, Dispatcher> dispatchers_;
  Register callee_ = 0;

  uint64_t shared_alignment_ = 16;
  std::unordered_map<const void*, uint64_t> shared_offsets_;
  std::unordered_map<const Variable*, size_t> variable_indices_;  // in the needs
  struct Callers {
    std::string outermost, own;
  };
  std::map<std::array<uint64_t, 3>, Callers> callers_;  // of each position in the source
};

}  // namespace kerna::ptx
