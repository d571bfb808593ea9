#include "ptx/lower/instructions.hpp"

#include <algorithm>

#include "ptx/lower/matrices.hpp"
#include "ptx/lower/textures.hpp"

namespace kerna::ptx {
namespace {

void ignore(Lowering&, const Row&) {}
void jump(Lowering& lowering, const Row&) { lowering.jump(lowering.operand(0)); }
void call(Lowering& lowering, const Row&) { lowering.call(); }
void leave_function(Lowering& lowering, const Row&) { lowering.return_to_caller(); }
void leave_kernel(Lowering& lowering, const Row&) { lowering.end_thread(); }
void give_way(Lowering& lowering, const Row&) { lowering.step().poll = Poll::likely; }

void jump_through_table(Lowering& lowering, const Row&) {
  lowering.jump_through_table(lowering.operand(0), lowering.operand(1));
}

// Hints mean nothing here.
void create_policy(Lowering& lowering, const Row&) {
  lowering.write(lowering.operand(0), u64, "0");
}

void trap(Lowering& lowering, const Row&) {
  lowering.stop_if("true", "CAUSE_TRAP");
  lowering.end_thread();
}

#define INTEGERS "s16 u16 s32 u32 s64 u64"
#define WORDS "s32 u32 s64 u64"
#define BITS "b16 b32 b64"
#define HALVES "f16 f16x2 bf16 bf16x2"
#define FLOATS "f32 f64 " HALVES
#define NUMBERS "s8 u8 " INTEGERS " f16 bf16 f32 f64"
#define STORED "b8 s8 u8 " BITS " " INTEGERS " f32 f64"
#define DIRECTED "rz rm rp"
#define RELATIONS "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz"
#define SPACES "global shared shared::cta local const param param::entry param::func"
#define ORDERS "relaxed acquire release acq_rel cta gpu sys"
#define HINTS                                                                            \
  "L1::evict_normal L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate " \
  "L2::evict_normal L2::evict_first L2::evict_last L2::cache_hint L2::64B L2::128B L2::256B"
#define OBJECT "shared shared::cta relaxed acquire release cta"
#define ATOMIC "global shared shared::cta noftz L2::cache_hint " ORDERS
#define WMMA "aligned row col m16n16k16 m32n8k16 m8n32k16 m16n16k8 m8n8k4 m8n8k32 m8n8k128"
#define MMA                                                                                     \
  "aligned row col m8n8k4 m8n8k16 m8n8k32 m8n8k128 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 " \
  "m16n8k128 m16n8k256"
#define ELEMENTS " f16 bf16 tf32 f32 f64 s32 s8 u8 s4 u4 b1"
#define PRODUCT ELEMENTS " rn satfinite xor and popc " DIRECTED
#define ROWS "aligned x1 x2 x4 trans shared shared::cta"

// clang-format off
constexpr Row integer_rows[] = {
    {"add", INTEGERS " s16x2 u16x2", "", "TTT", "$1 + $2"},
    {"add.sat", "s32", "", "ttt", "add_sat($1, $2)"},
    {"sub", INTEGERS, "", "TTT", "$1 - $2"},
    {"sub.sat", "s32", "", "ttt", "sub_sat($1, $2)"},
    {"mul.lo", INTEGERS, "", "TTT", "$1 * $2"},
    {"mul.hi", INTEGERS, "", "ttt", "high_$T($1, $2)"},
    {"mul.wide", "s16 u16", "", "wtt", "$1 * $2"},
    {"mul.wide", "s32 u32", "", "wtt", "wide_$T($1, $2)"},
    {"mad.lo", INTEGERS, "", "TTTT", "$1 * $2 + $3"},
    {"mad.hi", INTEGERS, "", "TttT", "high_$T($1, $2) + $3"},
    {"mad.hi.sat", "s32", "", "tttt", "add_sat(high_s32($1, $2), $3)"},
    {"mad.wide", "s16 u16", "", "WttW", "$1 * $2 + $3"},
    {"mad.wide", "s32 u32", "", "WttW", "wide_$T($1, $2) + $3"},
    {"mul24.lo", "s32 u32", "", "Ttt", "product24_$T($1, $2)"},
    {"mul24.hi", "s32 u32", "", "Ttt", "product24_$T($1, $2) >> 16"},
    {"mad24.lo", "s32 u32", "", "TttT", "product24_$T($1, $2) + $3"},
    {"mad24.hi", "s32 u32", "", "TttT", "(product24_$T($1, $2) >> 16) + $3"},
    {"mad24.hi.sat", "s32", "", "tttt", "add_sat((int)(product24_s32($1, $2) >> 16), $3)"},
    {"sad", INTEGERS, "", "TttT", "($1 < $2 ? (ulong)$2 - $1 : (ulong)$1 - $2) + $3"},
    {"div", "u16 u32 u64", "", "ttt", "$2 == 0 ? ~0UL : $1 / $2"},
    {"div", "s16 s32 s64", "", "ttt", "$2 == 0 ? ~0UL : $2 == -1 ? -(ulong)$1 : $1 / $2"},
    {"rem", "u16 u32 u64", "", "ttt", "$2 == 0 ? ~0UL : $1 % $2"},
    {"rem", "s16 s32 s64", "", "ttt", "$2 == 0 ? ~0UL : $2 == -1 ? 0 : $1 % $2"},
    {"abs", "s16 s32 s64", "", "tt", "$1 < 0 ? -(ulong)$1 : $1"},
    {"neg", "s16 s32 s64", "", "TT", "-$1"},
    {"min", INTEGERS " s16x2 u16x2", "", "ttt", "$1 < $2 ? $1 : $2"},
    {"min.relu", "s32 s16x2", "", "ttt", "max(min($1, $2), 0)"},
    {"max", INTEGERS " s16x2 u16x2", "", "ttt", "$1 > $2 ? $1 : $2"},
    {"max.relu", "s32 s16x2", "", "ttt", "max(max($1, $2), 0)"},
    {"dp4a", "s32 u32", "s32 u32", "TtsT", "dot_bytes($1, $2) + $3"},
    {"dp2a.lo", "s32 u32", "s32 u32", "TtsT", "dot_shorts($1, $2) + $3"},
    {"dp2a.hi", "s32 u32", "s32 u32", "TtsT", "dot_shorts($1, $2 >> 16) + $3"},
    {"vabsdiff2", "u32", "u32", "tttt", "PAIR16(DISTANCE($1, $2, 0, 16), DISTANCE($1, $2, 16, 16))"},
    {"vabsdiff2.add", "u32", "u32", "tttt", "DISTANCE($1, $2, 0, 16) + DISTANCE($1, $2, 16, 16) + $3"},
    {"vabsdiff4", "u32", "u32", "tttt", "byte_distances($1, $2)"},
    {"vabsdiff4.add", "u32", "u32", "tttt", "dot_bytes(byte_distances($1, $2), 0x01010101U) + $3"},
    {"add.cc", WORDS, "", "TTT", "$1", add_with_carry},
    {"addc", WORDS, "cc", "TTT", "$1", add_with_carry},
    {"sub.cc", WORDS, "", "TTT", "$1", add_with_carry},
    {"subc", WORDS, "cc", "TTT", "$1", add_with_carry},
    {"mad.lo.cc", WORDS, "", "TTTT", "$1 * $2", add_with_carry},
    {"mad.hi.cc", WORDS, "", "TttT", "high_$T($1, $2)", add_with_carry},
    {"madc.lo", WORDS, "cc", "TTTT", "$1 * $2", add_with_carry},
    {"madc.hi", WORDS, "cc", "TttT", "high_$T($1, $2)", add_with_carry},
};

constexpr Row bit_rows[] = {
    {"and", "pred " BITS, "", "ttt", "$1 & $2"},
    {"or", "pred " BITS, "", "ttt", "$1 | $2"},
    {"xor", "pred " BITS, "", "ttt", "$1 ^ $2"},
    {"not", BITS, "", "tt", "~$1"},
    {"not", "pred", "", "tt", "!$1"},
    {"cnot", BITS, "", "tt", "$1 == 0"},
    {"lop3", "b32", "", "ttttu", "look_up_bits($1, $2, $3, $4)"},
    {"shl", BITS, "", "ttu", "$2 >= $N ? 0 : $1 << $2"},
    {"shr", BITS " u16 u32 u64", "", "ttu", "$2 >= $N ? 0 : $1 >> $2"},
    {"shr", "s16 s32 s64", "", "ttu", "$1 >> ($2 >= $N ? $N - 1 : $2)"},
    {"shf.l.wrap", "b32", "", "tttu", "((ulong)$2 << 32 | $1) << ($3 & 31) >> 32"},
    {"shf.l.clamp", "b32", "", "tttu", "((ulong)$2 << 32 | $1) << min($3, 32U) >> 32"},
    {"shf.r.wrap", "b32", "", "tttu", "((ulong)$2 << 32 | $1) >> ($3 & 31)"},
    {"shf.r.clamp", "b32", "", "tttu", "((ulong)$2 << 32 | $1) >> min($3, 32U)"},
    {"popc", "b32 b64", "", "ut", "popcount($1)"},
    {"clz", "b32 b64", "", "ut", "clz($1)"},
    {"brev", "b32 b64", "", "tt", "reverse_bits($1) >> (64 - $N)"},
    {"bfind", WORDS, "", "ut", "$N - 1 - clz($1 < 0 ? ~$1 : $1)"},
    {"bfind.shiftamt", WORDS, "", "ut", "($1 < 0 ? ~$1 : $1) == 0 ? -1 : clz($1 < 0 ? ~$1 : $1)"},
    {"fns", "b32", "", "ttui", "find_set_bit($1, $2, $3)"},
    {"bfe", "u32 u64", "", "ttuu", "extract_unsigned($1, $2 & 255, $3 & 255)"},
    {"bfe", "s32 s64", "", "ttuu", "extract_signed($1, $2 & 255, $3 & 255)"},
    {"bfi", "b32 b64", "", "tttuu", "insert_bits($1, $2, $3 & 255, $4 & 255)"},
    {"bmsk.clamp", "b32", "", "tuu", "insert_bits(~0UL, 0, $1, $2)"},
    {"bmsk.wrap", "b32", "", "tuu", "insert_bits(~0UL, 0, $1 & 31, $2 & 31)"},
    {"szext.clamp", "u32", "", "ttu", "extract_unsigned($1, 0, min($2, 32U))"},
    {"szext.clamp", "s32", "", "ttu", "extract_signed($1, 0, min($2, 32U))"},
    {"szext.wrap", "u32", "", "ttu", "extract_unsigned($1, 0, $2 & 31)"},
    {"szext.wrap", "s32", "", "ttu", "extract_signed($1, 0, $2 & 31)"},
    {"prmt", "b32", "", "tttt", "permute($1, $2, $3)"},
    {"prmt.f4e", "b32", "", "tttt", "permute($1, $2, 0x6543543243213210UL >> 16 * ($3 & 3))"},
    {"prmt.b4e", "b32", "", "tttt", "permute($1, $2, 0x0123701267015670UL >> 16 * ($3 & 3))"},
    {"prmt.rc8", "b32", "", "tttt", "permute($1, $2, 0x1111 * ($3 & 3))"},
    {"prmt.ecl", "b32", "", "tttt", "permute($1, $2, 0x3333322232113210UL >> 16 * ($3 & 3))"},
    {"prmt.ecr", "b32", "", "tttt", "permute($1, $2, 0x3210221011100000UL >> 16 * ($3 & 3))"},
    {"prmt.rc16", "b32", "", "tttt", "permute($1, $2, $3 & 1 ? 0x3232 : 0x1010)"},
};

constexpr Row float_rows[] = {
    {"add", FLOATS " f32x2", "rn ftz sat", "ttt", "$1 + $2"},
    {"add", "f32 f64 f32x2", DIRECTED " ftz sat", "ttt", "fma_$T($1, 1, $2, $R)"},
    {"sub", FLOATS " f32x2", "rn ftz sat", "ttt", "$1 - $2"},
    {"sub", "f32 f64 f32x2", DIRECTED " ftz sat", "ttt", "fma_$T($1, 1, -$2, $R)"},
    {"mul", FLOATS " f32x2", "rn ftz sat", "ttt", "$1 * $2"},
    {"mul", "f32 f64 f32x2", DIRECTED " ftz sat", "ttt", "multiply_$T($1, $2, $R)"},
    {"fma.rn", "f32 f64 f32x2 f16 f16x2", "ftz sat relu", "tttt", "fma($1, $2, $3)"},
    {"fma.rn", "bf16 bf16x2", "relu", "tttt", "fma_to_odd($1, $2, $3)"},
    {"fma", "f32 f64 f32x2", DIRECTED " ftz sat", "tttt", "fma_$T($1, $2, $3, $R)"},
    {"mad", "f32 f64", "rn ftz sat", "tttt", "fma($1, $2, $3)"},
    {"mad", "f32 f64", DIRECTED " ftz sat", "tttt", "fma_$T($1, $2, $3, $R)"},
    {"div", "f32 f64", "rn full ftz", "ttt", "quotient_$T($1, $2)"},
    {"div.approx", "f32", "ftz", "ttt", "fabs($2) > 0x1p126f ? $1 * copysign(0.0f, $2) : quotient_f32($1, $2)"},
    {"div", "f32 f64", DIRECTED " ftz", "ttt", "divide_$T($1, $2, $R)"},
    {"rcp.approx.ftz", "f64", "", "tt", "upper_word(1 / upper_word($1))"},
    {"rcp", "f32 f64", "rn approx ftz", "tt", "quotient_$T(1, $1)"},
    {"rcp", "f32 f64", DIRECTED " ftz", "tt", "divide_$T(1, $1, $R)"},
    {"sqrt", "f32 f64", "rn approx ftz", "tt", "sqrt_$T($1)"},
    {"sqrt", "f32 f64", DIRECTED " ftz", "tt", "root_$T($1, $R)"},
    {"rsqrt.approx.ftz", "f64", "", "tt", "upper_word(1 / sqrt(upper_word($1)))"},
    {"rsqrt.approx", "f32 f64", "ftz", "tt", "quotient_$T(1, sqrt_$T($1))"},
    {"sin.approx", "f32", "ftz", "tt", "sin($1)"},
    {"cos.approx", "f32", "ftz", "tt", "cos($1)"},
    {"lg2.approx", "f32", "ftz", "tt", "log2($1)"},
    {"ex2.approx", "f32 " HALVES, "ftz", "tt", "power_of_two($1)"},
    {"tanh.approx", "f32 " HALVES, "", "tt", "tanh($1)"},
    {"abs", FLOATS, "ftz", "tt", "fabs($1)"},
    {"neg", FLOATS, "ftz", "tt", "-$1"},
    {"copysign", "f32 f64", "", "ttt", "copysign($2, $1)"},
    {"min", FLOATS, "ftz", "ttt", "minimum_$T($1, $2)"},
    {"min.NaN", FLOATS, "ftz", "ttt", "$1 != $1 || $2 != $2 ? GPU_NAN : minimum_$T($1, $2)"},
    {"max", FLOATS, "ftz", "ttt", "maximum_$T($1, $2)"},
    {"max.NaN", FLOATS, "ftz", "ttt", "$1 != $1 || $2 != $2 ? GPU_NAN : maximum_$T($1, $2)"},
    {"min.xorsign.abs", FLOATS, "ftz", "ttt", "xor_sign(minimum_$T(fabs($1), fabs($2)), $1, $2)"},
    {"max.xorsign.abs", FLOATS, "ftz", "ttt", "xor_sign(maximum_$T(fabs($1), fabs($2)), $1, $2)"},
    {"testp.finite", "f32 f64", "", "pt", "fabs($1) < INFINITY"},
    {"testp.infinite", "f32 f64", "", "pt", "fabs($1) == INFINITY"},
    {"testp.number", "f32 f64", "", "pt", "$1 == $1"},
    {"testp.notanumber", "f32 f64", "", "pt", "$1 != $1"},
    {"testp.normal", "f32 f64", "", "pt", "fabs($1) < INFINITY && flush_$T($1) == $1"},
    {"testp.subnormal", "f32 f64", "", "pt", "$1 != 0 && flush_$T($1) == 0"},
};

constexpr Row selection_rows[] = {
    {"setp", BITS " " INTEGERS " " FLOATS, RELATIONS, "", "", compare},
    {"set", "u16 s16 u32 s32 f32 " HALVES, RELATIONS " " BITS " " INTEGERS " " FLOATS, "", "", compare},
    {"selp", BITS " " INTEGERS " f32 f64", "", "TTTp", "$3 ? $1 : $2"},
    {"slct", BITS " " INTEGERS " f32 f64", "ftz s32 f32", "TTTs", "$3 >= 0 ? $1 : $2"},
    {"mov", "pred " BITS " " INTEGERS " f32 f64", "", "", "", move},
    {"cvt", NUMBERS " f16x2 bf16x2", NUMBERS " rn rni rzi rmi rpi ftz sat relu " DIRECTED, "", "", convert},
    {"cvt.satfinite", HALVES, "f32 rn rz relu", "", "", convert},
    {"cvt.rna.tf32", "f32", "", "Tt", "(as_uint($1) + ($1 == $1 ? 0x1000 : 0)) & 0xFFFFE000"},
    {"cvt.rn.tf32", "f32", "", "Tt", "to_tf32($1, 0xFFF + (as_uint($1) >> 13 & 1))"},
    {"cvt.rz.tf32", "f32", "", "Tt", "to_tf32($1, 0)"},
    {"cvt.pack.sat", "u16", "s32", "uii", "PAIR16(clamp($2, 0, 65535), clamp($1, 0, 65535))"},
    {"cvt.pack.sat", "s16", "s32", "uii", "PAIR16(clamp($2, -32768, 32767), clamp($1, -32768, 32767))"},
    {"cvt.pack.sat", "u8", "s32 b32", "uiiu", "PAIR16(PAIR8(clamp($2, 0, 255), clamp($1, 0, 255)), $3)"},
    {"cvt.pack.sat", "s8", "s32 b32", "uiiu", "PAIR16(PAIR8(clamp($2, -128, 127), clamp($1, -128, 127)), $3)"},
    {"cvt.e4m3x2", "f32 f16x2", "rn satfinite relu", "", "e4m3", convert_eight_bits},
    {"cvt.e5m2x2", "f32 f16x2", "rn satfinite relu", "", "e5m2", convert_eight_bits},
};

constexpr Row memory_rows[] = {
    {"ld", STORED, SPACES " v2 v4 v8 weak volatile nc ca cg cs lu cv " ORDERS " " HINTS, "", "", load},
    {"ldu", STORED, "global v2 v4", "", "", load},
    {"st", STORED, SPACES " v2 v4 v8 weak volatile wb cg cs wt " ORDERS " " HINTS, "", "", store},
    {"cvta", "u32 u64", "to " SPACES, "", "", convert_address},
    {"isspacep", "", "global shared shared::cta local const", "", "", test_address},
    {"cp.async.shared.global", "", "ca cg " HINTS, "", "", copy_to_shared},
    {"cp.async.shared::cta.global", "", "ca cg " HINTS, "", "", copy_to_shared},
    {"cp.async", "", "commit_group wait_group wait_all", "", "", ignore},
    {"prefetch", "", "global local L1 L2 " HINTS, "", "", ignore},
    {"prefetchu", "", "L1", "", "", ignore},
    {"createpolicy.fractional", "b64", HINTS " L2::evict_unchanged", "", "", create_policy},
};

// $1 is the old value, and $2 the operand.
constexpr Row atomic_rows[] = {
    {"atom.add", WORDS, ATOMIC, "T", "$1 + $2", update_atomically},
    {"atom.add", FLOATS, ATOMIC " v2 v4 v8", "t", "$1 + $2", update_atomically},
    {"atom.min", WORDS, ATOMIC, "t", "min($1, $2)", update_atomically},
    {"atom.max", WORDS, ATOMIC, "t", "max($1, $2)", update_atomically},
    {"atom.inc", "u32", ATOMIC, "t", "$1 >= $2 ? 0 : $1 + 1", update_atomically},
    {"atom.dec", "u32", ATOMIC, "t", "$1 == 0 || $1 > $2 ? $2 : $1 - 1", update_atomically},
    {"atom.and", "b32 b64", ATOMIC, "t", "$1 & $2", update_atomically},
    {"atom.or", "b32 b64", ATOMIC, "t", "$1 | $2", update_atomically},
    {"atom.xor", "b32 b64", ATOMIC, "t", "$1 ^ $2", update_atomically},
    {"atom.exch", "b32 b64", ATOMIC, "t", "$2", update_atomically},
    {"atom.cas", BITS, ATOMIC, "t", "$1 == $2 ? $3 : $1", update_atomically},
    {"membar", "", "cta gl sys", "", "", fence},
    {"fence", "", "sc " ORDERS, "", "", fence},
};

constexpr Row cooperation_rows[] = {
    {"bar.warp.sync", "", "", "", "", meet},
    {"barrier.sync", "", "cta aligned", "", "", barrier},
    {"barrier.arrive", "", "cta aligned", "", "", barrier},
    {"barrier.red.popc", "u32", "cta aligned", "", "ANSWER", barrier},
    {"barrier.red.and", "pred", "cta aligned", "", "ANSWER == MEMBERS", barrier},
    {"barrier.red.or", "pred", "cta aligned", "", "ANSWER != 0", barrier},
    {"mbarrier.init", "b64", OBJECT, "", "word = b << 20 | b", use_barrier_object},
    {"mbarrier.inval", "b64", OBJECT, "", "0", use_barrier_object},
    {"mbarrier.arrive", "b64", OBJECT " noComplete", "t", "count_down(&word, b)", use_barrier_object},
    {"mbarrier.arrive_drop", "b64", OBJECT " noComplete", "t", "(word -= b << 20, count_down(&word, b))", use_barrier_object},
    {"mbarrier.test_wait", "b64", OBJECT, "p", "(word ^ b) >> 63", use_barrier_object},
    {"mbarrier.try_wait", "b64", OBJECT, "p", "(word ^ b) >> 63", use_barrier_object},
    {"mbarrier.test_wait.parity", "b64", OBJECT, "p", "(word >> 63 ^ b) & 1", use_barrier_object},
    {"mbarrier.try_wait.parity", "b64", OBJECT, "p", "(word >> 63 ^ b) & 1", use_barrier_object},
    {"mbarrier.pending_count", "b64", "", "ut", "$1 & 0xFFFFF"},
    {"cp.async.mbarrier.arrive", "b64", OBJECT, "", "0", use_barrier_object},
    {"cp.async.mbarrier.arrive.noinc", "b64", OBJECT, "", "count_down(&word, 1)", use_barrier_object},
    {"shfl.up", "b32", "sync", "", "lane_up", shuffle},
    {"shfl.down", "b32", "sync", "", "lane_down", shuffle},
    {"shfl.bfly", "b32", "sync", "", "lane_across", shuffle},
    {"shfl.idx", "b32", "sync", "", "lane_at", shuffle},
    {"vote.all", "pred", "sync", "", "ANSWER == MEMBERS", vote},
    {"vote.any", "pred", "sync", "", "ANSWER != 0", vote},
    {"vote.uni", "pred", "sync", "", "ANSWER == 0 || ANSWER == MEMBERS", vote},
    {"vote.ballot", "b32", "sync", "", "ANSWER", vote},
    {"match.any.sync", "b32 b64", "", "", "ANSWER", match},
    {"match.all.sync", "b32 b64", "", "", "ANSWER == MEMBERS ? MEMBERS : 0", match},
    {"redux.sync", "s32 u32 b32", "add min max and or xor", "", "", reduce},
    {"activemask", "b32", "", "", "", meet},
    {"elect.sync", "", "", "", "", meet},
};

constexpr Row matrix_rows[] = {
    {"wmma.load.sync", "", WMMA ELEMENTS " a b c global shared shared::cta", "", "", transfer_fragment},
    {"wmma.store.d.sync", "", WMMA ELEMENTS " global shared shared::cta", "", "", transfer_fragment},
    {"wmma.mma.sync", "", WMMA PRODUCT, "", "", multiply_fragments},
    {"mma.sync", "", MMA PRODUCT " e4m3 e5m2", "", "", multiply_fragments},
    {"ldmatrix.sync.m8n8", "b16", ROWS, "", "", move_matrices},
    {"stmatrix.sync.m8n8", "b16", ROWS, "", "", move_matrices},
    {"movmatrix.sync.m8n8.trans", "b16", "aligned", "", "", move_matrices},
};

constexpr Row control_rows[] = {
    {"bra", "", "uni", "", "", jump},
    {"brx.idx", "", "uni", "", "", jump_through_table},
    {"call", "", "uni", "", "", call},
    {"ret", "", "uni", "", "", leave_function},
    {"exit", "", "", "", "", leave_kernel},
    {"trap", "", "", "", "", trap},
    {"nanosleep", "u32", "", "", "", give_way},
    {"pmevent", "", "mask", "", "", ignore},
    {"griddepcontrol", "", "launch_dependents wait", "", "", ignore},
};

constexpr SpecialRegister special_rows[] = {
    {"%tid.x", "thread_x"}, {"%tid.y", "thread_y"}, {"%tid.z", "thread_z"},
    {"%ntid.x", "size_x"}, {"%ntid.y", "size_y"}, {"%ntid.z", "size_z"},
    {"%ctaid.x", "block_x"}, {"%ctaid.y", "block_y"}, {"%ctaid.z", "block_z"},
    {"%nctaid.x", "launch.header.grid[0]"},
    {"%nctaid.y", "launch.header.grid[1]"},
    {"%nctaid.z", "launch.header.grid[2]"},
    {"%laneid", "LANE"}, {"%warpid", "(thread / 32)"}, {"%nwarpid", "64"}, {"WARP_SZ", "32"},
    {"%lanemask_eq", "(1U << LANE)"},
    {"%lanemask_lt", "((1U << LANE) - 1)"}, {"%lanemask_le", "((2U << LANE) - 1)"},
    {"%lanemask_gt", "(-2U << LANE)"}, {"%lanemask_ge", "(-1U << LANE)"},
    {"%smid", "WORKER"}, {"%nsmid", "WORKERS"},
    {"%dynamic_smem_size", "launch.header.dynamic_shared_bytes"},
    {"%total_smem_size", "SHARED_BYTES"},
    {"%clock", "CYCLES", true}, {"%clock_hi", "(CYCLES >> 32)", true}, {"%clock64", "CYCLES", true},
    {"%globaltimer", "TIME", true}, {"%globaltimer_lo", "TIME", true}, {"%globaltimer_hi", "(TIME >> 32)", true},
};
// clang-format on

struct Family {
  std::string_view title;
  std::span<const Row> rows;
};

constexpr Family families[] = {
    {"Integers", integer_rows},
    {"Bits", bit_rows},
    {"Floating point", float_rows},
    {"Comparing, moving, converting", selection_rows},
    {"Memory", memory_rows},
    {"Textures and surfaces", texture_rows},
    {"Atomics (also as `red`) and fences", atomic_rows},
    {"Barriers (also as `bar`) and warps", cooperation_rows},
    {"Tensor cores", matrix_rows},
    {"Control", control_rows},
};

constexpr std::pair<std::string_view, std::string_view> hardware_features[] = {
    {"wgmma tcgen05 sp sp::ordered_metadata", "sparse and asynchronous tensor cores need"},
    {"cluster shared::cluster mapa getctarank clusterlaunchcontrol multimem", "clusters need"},
    {"bulk tensormap expect_tx complete_tx", "bulk copies need"},
    {"sured suq", "reductions and queries of surfaces need"},
};

std::string_view take_word(std::string_view& words, char separator) {
  const std::string_view word = words.substr(0, words.find(separator));
  words.remove_prefix(std::min(words.size(), word.size() + 1));
  return word;
}

bool lists(std::string_view words, std::string_view word, char separator = ' ') {
  while (!words.empty()) {
    if (take_word(words, separator) == word) return true;
  }
  return false;
}

bool matches(const Row& row, const Instruction& instruction) {
  std::string_view required = row.form;
  take_word(required, '.');
  bool lacks_type = !row.types.empty();
  for (const std::string_view modifier : instruction.modifiers) {
    const std::string_view word = modifier.substr(1);
    if (lacks_type && parse_type(modifier)) {
      if (!lists(row.types, word)) return false;
      lacks_type = false;
    } else if (!lists(required, word, '.') && !lists(row.options, word)) {
      return false;
    }
  }
  while (!required.empty()) {
    const std::string_view word = take_word(required, '.');
    const auto is_it = [&](std::string_view modifier) { return modifier.substr(1) == word; };
    if (std::ranges::none_of(instruction.modifiers, is_it)) return false;
  }
  return !lacks_type;
}

using RowsByOpcode = std::unordered_map<std::string_view, std::vector<const Row*>>;

RowsByOpcode index_rows() {
  RowsByOpcode index;
  for (const Family& family : families) {
    for (const Row& row : family.rows)
      index[row.form.substr(0, row.form.find('.'))].push_back(&row);
  }
  index["red"] = index["atom"];
  for (const Row* row : index["barrier"]) index["bar"].push_back(row);
  return index;
}

}  // namespace

std::span<const SpecialRegister> special_registers() { return special_rows; }

void lower_instruction(Lowering& lowering) {
  static const auto& index = *new RowsByOpcode(index_rows());
  const Instruction& instruction = lowering.instruction();
  const auto rows = index.find(instruction.opcode);
  if (rows != index.end()) {
    for (const Row* row : rows->second) {
      if (matches(*row, instruction)) return row->handler(lowering, *row);
    }
  }
  for (const auto& [words, feature] : hardware_features) {
    bool is_used = lists(words, instruction.opcode);
    for (const std::string_view modifier : instruction.modifiers) {
      is_used |= lists(words, modifier.substr(1));
    }
    if (is_used) lowering.refuse(text("{} an NVIDIA GPU", feature));
  }
  lowering.refuse(rows == index.end() ? "the instruction is not supported"
                                      : "this form of the instruction is not supported");
}

std::string coverage_table() {
  std::string table = "| Family | Translated |\n|---|---|\n";
  for (const Family& family : families) {
    std::vector<std::string> forms;
    for (const Row& row : family.rows) {
      std::string form = text("`{}`", row.form);
      if (std::ranges::count(forms, form) == 0) forms.push_back(std::move(form));
    }
    table += text("| {} | {} |\n", family.title, join(forms, " "));
  }
  std::vector<std::string> names;
  for (const SpecialRegister& special : special_rows) {
    std::string name = text("`{}`", special.name.substr(0, special.name.find('.')));
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  return table + text("| Special registers | {} |\n", join(names, " "));
}

}  // namespace kerna::ptx
