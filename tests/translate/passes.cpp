// The translator alone: text in, text and data out.
#include "ptx/passes/passes.hpp"

#include <algorithm>
#include <functional>
#include <tuple>

#include "emulator/printed.hpp"
#include "emulator/program_source.hpp"
#include "ptx/lower/lowering.hpp"
#include "ptx/translate.hpp"
#include "support/error.hpp"
#include "support/text.hpp"
// cmocka's macros would rename our functions.
#include "harness.h"

using namespace kerna;
using namespace kerna::ptx;

namespace {

constexpr std::string_view head = ".version 8.7\n.target sm_90\n.address_size 64\n";

// The body starts on line 5, if what comes before is on one line.
std::string kernel_with(std::string_view body, std::string_view before = "") {
  return text(
      "{}{} .entry k(.param .u64 p) {{ .reg .b32 %r<9>; .reg .b64 %d<9>; .reg .pred %p<9>;\n{}\n}}",
      head, before, body);
}

std::string outcome_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return text("{}: {}", kerna_status_name(error.status()), error.what());
  }
  return "no error";
}

std::string refusal_of(const std::string& ptx, Form form = Form::block) {
  return outcome_of([&] { translate(ModuleIndex(ptx, "k.ptx"), "k", {form}); });
}

std::string source_of(const ModuleIndex& module, const Settings& settings = {}) {
  return opencl::program_source(translate(module, "k", settings).code, settings.form);
}

std::string repeated(size_t count, const std::function<std::string(size_t)>& piece) {
  std::string all;
  for (size_t i = 0; i < count; ++i) all += piece(i);
  return all;
}

struct Passes {
  explicit Passes(std::string_view body) : module(kernel_with(body), "k.ptx") {
    flow = lower(module, "k", {});
    order_blocks(flow, Form::block);
    regions = find_regions(flow);
    state = plan_state(flow, regions);
  }

  std::vector<Wait> waits() const {
    std::vector<Wait> all;
    for (size_t i = 1; i < regions.size(); ++i) all.push_back(flow.blocks[regions[i].waiter].wait);
    return all;
  }

  ModuleIndex module;
  Flow flow;
  std::vector<Region> regions;
  SavedState state;
};

}  // namespace

TEST_ONCE(what_is_not_translated_is_refused_with_its_instruction_and_line) {
  const char* const cases[][3] = {
      {"wgmma.fence.sync.aligned;", "wgmma.fence", "tensor cores"},
      {"wmma.load.a.sync.aligned.row.m16n16k16.b1 {%r1}, [%d1];", "wmma.load", "suit its shape"},
      {"mma.sync.aligned.m8n8k4.row.col.f32.f64.f64.f32 {%r1,%r2}, {%d1}, {%d2}, {%r3,%r4};",
       "mma.sync", "this form"},
      {"barrier.cluster.arrive;", "barrier.cluster.arrive", "clusters"},
      {"ld.shared::cluster.u32 %r1, [%r2];", "ld.shared::cluster", "clusters"},
      {"mov.u32 %r1, %cluster_ctarank;", "mov.u32", "clusters"},
      {"mov.u64 %d1, k;", "mov.u64", "launches from a kernel"},
      {"call absent;", "call", "absent, which the module does not define"},
      {"frobnicate.b32 %r1;", "frobnicate.b32", "not supported"},
      {"add.sideways.s32 %r1, %r2, %r3;", "add.sideways.s32", "this form"},
      {"cvt.rs.f16x2.f32 %r1, %r2, %r3, %r4;", "cvt.rs.f16x2", "this form"},
      {"max.f32 %r1, %r2, %r3, %r4;", "max.f32", "3 operands, not 4"},
      {"add.s32 %r1, %r2, 3 * 4;", "add.s32", "3 * 4"},
      {"add.s64 %d1, %r2, 1;", "add.s64", "wrong size"},
      {"add.s32 %r1, %r9, 1;", "add.s32", "%r9"},
      {"mov.u64 %d1, %pm0_64;", "mov.u64", "%pm0_64"},
      {"ld.shared.u32 %r1, [p];", "ld.shared", "another state space"},
      {"mbarrier.arrive.expect_tx.b64 _, [%d1], 4;", "mbarrier.arrive", "bulk copies"},
      {"bra nowhere;", "bra", "nowhere is no label"},
  };
  for (const auto& [line, instruction, reason] : cases) {
    in_case("%s", line);
    EXPECT_WORDS(refusal_of(kernel_with(line, ".extern .func absent;")).c_str(), "UNSUPPORTED",
                 instruction, "line 5 of k.ptx", reason);
  }
}

TEST_ONCE(a_refusal_names_the_source_line_and_the_call_that_leads_there) {
  const std::string ptx =
      kernel_with(".loc 1 20 3\n call f;",
                  R"(.file 1 "mine.cu" .file 2 "lib.h" .func f { .loc 2 7 1 brkpt; })");
  EXPECT_WORDS(refusal_of(ptx).c_str(), "lib.h:7, called from mine.cu:20", "brkpt at line 4");
}

TEST_ONCE(a_work_item_for_each_thread_is_refused_whatever_needs_the_block) {
  for (const char* body : {"bar.sync 0;", "shfl.sync.up.b32 %r1, %r1, 1, 0, -1;", "trap;",
                           ".shared .b32 s; st.shared.b32 [s], 1;", "cvta.local.u64 %d1, %d1;"}) {
    in_case("%s", body);
    EXPECT_WORDS(refusal_of(kernel_with(body), Form::thread).c_str(), "line 5", "only a CPU");
    EXPECT_WORDS(refusal_of(kernel_with(body)).c_str(), "no error");
  }
}

TEST_ONCE(a_target_whose_floats_follow_other_rules_is_refused) {
  std::string ptx = kernel_with("ret;");
  EXPECT_WORDS(refusal_of(ptx.replace(ptx.find("sm_90"), 5, "sm_13")).c_str(), "sm_13", "sm_20");
  EXPECT_WORDS(refusal_of(ptx.replace(ptx.find("sm_13"), 5, "sm_130")).c_str(), "no error");
}

TEST_ONCE(the_compiler_is_told_that_accesses_are_independent_only_where_it_cannot_swap_two) {
  const auto is_told = [](std::string_view accesses) {
    std::string body;
    for (const char c : accesses) {
      body += c == 'l'   ? "ld.global.u32 %r1, [%d1];"
              : c == 's' ? "st.global.u32 [%d2], %r1;"
              : c == 'S' ? "st.shared.u32 [%r2], %r1;"
              : c == 'g' ? "ld.u32 %r1, [%d3];"
              : c == '(' ? "@%p1 bra other;"
                         : "ret; other:";
    }
    return source_of(ModuleIndex(kernel_with(body), "k.ptx")).find("assume_safety") !=
           std::string::npos;
  };
  for (const char* safe : {"llls", "lss", "sll", "lSlS", "l(s|l"})
    EXPECT(is_told(safe), "%s", safe);
  for (const char* risky : {"lsl", "sls", "sss", "SgS", "ls(|l"})
    EXPECT(!is_told(risky), "%s", risky);
}

TEST_ONCE(an_address_is_held_to_its_origin_only_if_that_is_sure) {
  const auto is_held = [](std::string_view body) {
    const ModuleIndex module(
        kernel_with(text("ld.param.u64 %d1, [p]; cvta.to.global.u64 %d1, %d1; mov.u64 %d2, other;"
                         "ld.global.u64 %d3, [%d1]; {} st.global.u32 [%d8], 1;",
                         body),
                    ".global .u32 other[9];"),
        "k.ptx");
    const std::string source = source_of(module, {.checks = Checks::allocations});
    return source.rfind("RANGE_BOUNDS(") > source.rfind("KNOWN_BOUNDS(");
  };
  for (const char* sure : {"add.s64 %d8, %d3, %d1;", "mad.wide.s32 %d8, %r1, 4, %d2;",
                           "sub.s64 %d4, %d1, %d3; selp.b64 %d8, %d4, %d1, %p1;",
                           "mov.u64 %d8, other+4; L: add.s64 %d8, %d8, 4; @%p1 bra L;"}) {
    EXPECT(is_held(sure), "%s", sure);
  }
  for (const char* unsure :
       {"mov.u64 %d8, %d3;", "selp.b64 %d8, %d1, %d2, %p1;",
        "mov.u64 %d8, %d1; @%p1 mov.u64 %d8, %d3;",
        "sub.s64 %d4, %d2, %d1; shr.s64 %d5, %d4, 2; mad.lo.s64 %d8, %d5, 4, %d1;",
        "sub.s64 %d4, %d3, %d1; add.s64 %d8, %d1, %d4;", "mad.lo.s64 %d8, %d1, 0, %d3;",
        "cvt.u32.u64 %r1, %d1; cvt.u64.u32 %d4, %r1; add.s64 %d8, %d3, %d4;"}) {
    EXPECT(!is_held(unsure), "%s", unsure);
  }
}

TEST_ONCE(a_launch_is_shown_to_be_in_bounds_by_way_of_the_condition_that_guards_an_access) {
  const Translation translation = translate(ModuleIndex(kernel_with(R"(
      ld.param.u64 %d1, [p]; cvta.to.global.u64 %d2, %d1;
      mov.u32 %r1, %tid.x; mov.u32 %r2, %ctaid.x; mov.u32 %r3, %ntid.x; mad.lo.s32 %r4, %r2, %r3, %r1;
      setp.ge.s32 %p1, %r4, 1000; @%p1 ret;
      mad.wide.s32 %d3, %r4, 4, %d2; st.global.u32 [%d3], 1; st.global.u32 [%d3+4], 2;)"),
                                                        "k.ptx"),
                                            "k", {.checks = Checks::allocations});
  const auto is_shown = [&](uint32_t blocks, uint64_t pointer, uint64_t bytes) {
    const struct {
      LaunchHeader header;
      uint64_t slots[2];
      Range range;
    } launch{{{blocks, 1, 1}, {256, 1, 1}}, {pointer}, {1 << 20, (1 << 20) + bytes}};
    return proven_regions(translation.proof, std::as_bytes(std::span(&launch, 1))) == 1;
  };
  EXPECT(is_shown(4, 1 << 20, 4004), "the guard keeps it in");
  EXPECT(is_shown(1, 1 << 20, 1028), "the grid keeps it in");
  EXPECT(!is_shown(4, 1 << 20, 4003), "the last store hangs over the end");
  EXPECT(!is_shown(1, (1 << 20) - 4, 9000), "the first store is before the start");
  EXPECT(!is_shown(1, (1 << 20) + 2, 9000), "the stores are misaligned");
  EXPECT(!is_shown(1 << 24, 1 << 20, 9000), "the index wraps, and then passes the guard");
}

TEST_ONCE(the_output_grows_in_proportion_even_when_every_barrier_may_be_skipped) {
  const auto size_for = [](size_t count) {
    const std::string body =
        repeated(count, [](size_t) { return "@%p1 bar.sync 0; add.s32 %r1, %r1, 1;\n"; });
    return source_of(ModuleIndex(kernel_with(body), "k.ptx")).size();
  };
  const size_t small = size_for(500);
  const size_t large = size_for(2000);
  EXPECT(large < 5 * small, "4 times the code gave %zu bytes, against %zu", large, small);
}

TEST_ONCE(only_what_cannot_be_computed_again_is_saved_across_a_barrier) {
  const Passes passes(R"(
      ld.param.u64 %d1, [p]; mov.u32 %r1, %tid.x; mad.wide.u32 %d2, %r1, 4, %d1;
      ld.global.u32 %r2, [%d2]; ld.global.u32 %r3, [%d1]; add.s32 %r4, %r2, %r3;
      bar.sync 0;
      st.global.u32 [%d2], %r4;)");
  assert_int_equal(passes.regions.size(), 2);
  EXPECT_EQUAL(passes.state.entries[1].loads.size(), 1);
  EXPECT_EQUAL(passes.state.entries[1].repeats.size(), 3);
}

TEST_ONCE(waits_are_ordered_as_a_warp_meets_them_and_not_as_they_are_written) {
  const Passes passes(R"(
      bra top;
      after: bar.sync 0; ret;
      body: activemask.b32 %r1;
      top: bar.warp.sync -1; @%p1 bra after; bra body;)");
  EXPECT((passes.waits() == std::vector{WAIT_LANES, WAIT_TURN, WAIT_TURN, WAIT_BLOCK}),
         "the loop and its end should come before the barrier");
}

TEST_ONCE(a_pass_can_see_each_access_with_its_order_and_place_even_at_a_fixed_address) {
  const ModuleIndex module(kernel_with(R"(.shared .align 8 .b8 cells[16];
      st.shared.v2.u32 [cells+8], {%r1, %r2};
      ld.acquire.cta.global.u32 %r3, [%d1];
      atom.add.u64 %d2, [%d1], 1;
      red.release.sys.global.add.u32 [%d1], 1;)"),
                           "k.ptx");
  const Flow flow = lower(module, "k", {.checks = Checks::allocations});
  using Facts = std::tuple<Space, uint32_t, Touch, Order, Scope>;
  std::vector<Facts> found;
  for (const Block& block : flow.blocks) {
    for (const Step& step : block.steps) {
      for (const MemoryAccess& access : step.accesses) {
        const std::string line = text("line {} of k.ptx", 6 + found.size());
        EXPECT_WORDS(flow.needs.places.at(access.place - 1).c_str(), line.c_str());
        found.emplace_back(access.space(), access.bytes, access.touch, access.order, access.scope);
      }
    }
  }
  const std::vector<Facts> wanted{{Space::shared, 8, TOUCH_WRITE, Order::weak, Scope::system},
                                  {Space::global, 4, TOUCH_READ, Order::acquire, Scope::block},
                                  {Space::generic, 8, TOUCH_UPDATE, Order::relaxed, Scope::device},
                                  {Space::global, 4, TOUCH_UPDATE, Order::release, Scope::system}};
  EXPECT(found == wanted, "each access should have the facts of its instruction");
}

TEST_ONCE(a_loop_gives_way_only_if_it_heeds_what_other_threads_write) {
  constexpr std::string_view loop = "L: atom.global.add.u32 %r1, [%d1], 1; {} @%p1 bra L;";
  EXPECT_EQUAL(Passes(text(loop, "")).waits().size(), 0);
  EXPECT(Passes(text(loop, "setp.ne.u32 %p1, %r1, 0;")).waits() == std::vector{WAIT_LIKELY_SPIN},
         "a spinning thread would starve the others");
}

TEST_ONCE(initializers_give_padded_rows_and_addresses) {
  const ModuleIndex module(text("{}{}", head, R"(
      .global .s16 rows[][3] = {{1, -2}, {3}}; .const .f32 ratio = 0.5;
      .global .u64 pointer = generic(rows)+6; .global .u8 packed[2] = {7, 0xFF00(rows)};
      .global .u32 sum = 1 + 2; .extern .global .u32 elsewhere;)"),
                           "k.ptx");
  const auto value = [&](const char* name) { return module.initial_value(*module.variable(name)); };
  EXPECT_EQUAL(value("rows").bytes, 12);
  EXPECT_BYTES(value("rows").start.data(), "\1\0\xFE\xFF\0\0\3\0", 8);
  EXPECT_BYTES(value("ratio").start.data(), "\0\0\0\x3F", 4);
  EXPECT_EQUAL(value("pointer").addresses.at(0).addend, 6);
  EXPECT_EQUAL(value("packed").addresses.at(0).first_byte, 1);
  EXPECT_WORDS(outcome_of([&] { value("sum"); }).c_str(), "sum at k.ptx:7", "initializer");
  EXPECT_WORDS(outcome_of([&] { value("elsewhere"); }).c_str(), "another module");
}

TEST_ONCE(a_format_never_makes_the_host_write_or_read_memory) {
  EXPECT(format_printed(std::string("a%nb%5") + '\0') == "a%nb%5",
         "unknown conversions should stay text");
  EXPECT(format_printed("%s" + std::string(9, '\0')) == "(null)", "a null string has no copy");
}

TEST_ONCE(the_manual_lists_the_instructions_that_the_table_has) {
  const std::string table = coverage_table();
  EXPECT(std::string_view(read_file("docs/ptx.md", nullptr)).find(table) != std::string::npos,
         "docs/ptx.md should have this table:\n%s", table.c_str());
}
