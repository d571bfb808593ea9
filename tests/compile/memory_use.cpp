// What is proved of OpenCL C kernels from their source.
#include "compile/opencl/memory_use.hpp"

#include "harness.h"
#include "support/text.hpp"

namespace {

using kerna::compile::opencl::MemoryUse;
using kerna::compile::opencl::ProgramUse;

ProgramUse use_of_program(const std::string& source) {
  return kerna::compile::opencl::find_memory_use({.text = source}, {});
}

// The kernel reads `a`, and may write `b` and `c`.
MemoryUse use_of_body(const std::string& body, const std::string& before = "") {
  in_case("%s", body.c_str());
  return use_of_program(before +
                        "\nkernel void k(global const float* a, global float* b, global float* c, "
                        "int n) { int i = get_global_id(0); " +
                        body + "}")
      .of("k");
}

struct SourceCase {
  const char* body;
  const char* before = "";
};

}  // namespace

TEST_ONCE(ordinary_kernels_are_free_of_dependences) {
  for (const auto& [body, before] : std::initializer_list<SourceCase>{
           {"if (i < n) b[i] = a[i] * 1e-3f + .5f * b[i];"},
           {"b[i] = 0; if (a[i] > 0) b[i] = a[i]; c[i] = b[i];"},
           {"int j = 3 * i; b[j] = a[i]; b[j + 1] = 1; *(b + (i + 1) * 3 - 1) = 2;"},
           {"if (n) b[2 * i] = 1; else if (i) b[n] = 2; else { b[i] = 3; return; }"},
           {"for (int j = 0; j < n; ++j) b[i] += a[i * n + j];"},
           {"float s = 0; int j = n; do s += a[j]; while (--j); b[i] = s; b[i + 1] = s;"},
           {"switch (n) { case 1: b[2 * i] = 1; break; default: b[n] = 2; }"},
           {"vstore4(vload4(i, a), 2 * i, b); vstore4((float4)(1, 2, 3, 4), 2 * i + 1, b);"},
           {"float t[2]; t[0] = a[i]; t[1] = sincos(t[0], &t[0]); b[i] = t[0] + t[1];"},
           {"const float w[3] = {1, 2, 1}; b[i] = w[n];"},
           {"local float s[8][8]; for (int t = 0; t < n; ++t) { s[i][n] = a[t]; barrier(1);"
            "  float x = s[n][i]; barrier(1); }"},
           {"global P* p = (global P*)b; p[i].x = a[i]; p[i].mass = 1; (p + i)->y = table[n];",
            "typedef struct { float x, y, mass; } P; constant float table[] = {1, 2};"},
           {"REAL x = AT(a, 1); put(b, i, x);",
            "#ifdef cl_khr_fp64\n#define REAL double\n#else\n#define REAL float\n#endif\n"
            "#define AT(p, k) (p)[i + k]\n"
            "static inline void put(global float* p, int i, REAL x) { p[2 * i] = p[2 * i + 1] = x; "
            "}"},
           {"P s; fill(&s, a[i]); b[i] = s.x + s.y;",
            "typedef struct { float x, y; } P; void fill(P* p, float x) { p->x = x; p->y = p->x; "
            "}"},
           {"b[i] = ((global const Q*)a)[i].in.v[n];",
            "#ifndef __Q_H__\n#define __Q_H__\n#ifdef __cplusplus\n#include <cmath>\n#endif\n"
            "typedef struct { struct { float v[3]; } in; } Q;\n#endif"},
           {"\n#ifdef TWICE\nb[n] = 1;\n#endif\n b[i] = 2;"}}) {
    const MemoryUse use = use_of_body(body, before);
    EXPECT(use.is_free_of_dependences, "it is not proved");
    EXPECT(use.never_written.contains(0), "it is taken to write its input");
  }
}

TEST_ONCE(no_access_that_may_follow_a_store_to_its_memory_is_missed) {
  for (const auto& [body, before] : std::initializer_list<SourceCase>{
           {"float x = b[2 * i]; b[2 * i + n] = 1; c[i] = b[2 * i + 1] - x;"},
           {"b[2 * i] = 1; b[2 * i + n] = 2; b[2 * i + 1] = 3;"},
           {"b[2 * i] = 1; if (n) b[2 * i] = 2; b[2 * i + 1] = 3;"},
           {"int j = 2 * i; if (n) j += 2; b[2 * i] = 1; b[j] = 2; b[2 * i + 1] = 3;"},
           {"int j = 2 * i; b[j] = 1; j--; b[j + 1] = 2; b[2 * i + 1] = 3;"},
           {"int j = 1; int* p = &j; b[i] = 1; *p = 0; b[i + j] = 2; b[i + 1] = 3;"},
           {"uchar j = 255; b[i] = 1; ++j; b[i + j] = 2; b[i + 1] = 3;"},
           {"for (int j = 0; j < 3; ++j) b[2 * i + j % 2] = j;"},
           {"for (int j = 0; j < 2; ++j) { c[i] += b[2 * i + 1]; b[2 * i + j] = 1; }"},
           {"b[n] = 1; if (n) barrier(1); c[i] = b[2 * i];"},
           {"b[n] = 1; if (n) goto on; barrier(1); on: c[i] = b[2 * i];"},
           {"while (n) { b[n] = 1; if (i) break; barrier(1); } c[i] = b[2 * i];"},
           {"again: c[i] = b[2 * i]; b[n] = 1; if (--n) goto again;"},
           {"switch (n) { case 1: b[n] = 1; case 2: c[i] = b[2 * i]; }"},
           {"b[2 * i] = 1; c[i] = ((global uchar*)b)[8 * i + 3];"},
           {"global float2* v = (global float2*)b; v[i].x = 1; v[i].s0 = 2; v[i].y = 3;"},
           {"global U* u = (global U*)b; u[i].p = 1; c[i] = u[i].q;",
            "typedef union { int p; float q; } U;"},
           {"global float* p = n ? b : c; p[n] = 1; c[i] = b[2 * i];"},
           {"float t[2] = {a[0], a[1]}; t[n] += 1; b[i] = t[1];"},
           {"float2 v = 0; ((float*)&v)[n] += 1; b[i] = v.y;"},
           {"local int s[64]; s[2 * i + n] = 1; b[i] = s[2 * i] + s[2 * i + 1];"},
           {"bump(b, n); c[i] = b[2 * i];", "void bump(global float* p, int k) { p[k] += 1; }"},
           {"BUMP(b); c[i] = b[2 * i];",
            "#ifdef __SSE__\n#define BUMP(p) p[n]++\n#else\n#define BUMP(p)\n#endif"},
           {"b[n] = 1;\n#ifdef __SSE__\nbarrier(1);\n#endif\nc[i] = b[2 * i];"}}) {
    EXPECT(!use_of_body(body, before).is_free_of_dependences, "it is taken to be safe");
  }
}

TEST_ONCE(accesses_without_gaps_along_a_row_may_depend_on_each_other) {
  for (const char* body : {"b[i] += a[i]; c[i] = 1; b[i] *= 3;",
                           "b[i] = 1; b[i + n] = 2; b[i + n / 2 * get_global_id(1)] = b[i] + b[n];",
                           "for (int j = 0; j < 5; ++j) b[i + j * n] = a[j];",
                           "for (int j = i; j < n; j += get_global_size(0)) b[j] = a[j];",
                           ("local float s[64]; int t = get_local_id(0);"
                            "for (int k = 32; k; k >>= 1) { s[t] += s[t + k]; s[t] *= 2; }")}) {
    const MemoryUse use = use_of_body(body);
    EXPECT(use.is_free_of_dependences && use.needs_row_lanes, "it is not proved for rows alone");
  }
  EXPECT(!use_of_body("b[i] = a[i] + b[i];").needs_row_lanes, "any block would do");
}

TEST_ONCE(a_long_run_of_stores_is_still_followed) {
  std::string planes;
  std::string with_gaps;
  for (int plane = 0; plane < 200; ++plane) {
    planes += kerna::text("b[i + {} * n] *= a[i];", plane);
    with_gaps += kerna::text("b[200 * i + {}] = 1;", plane);
  }
  EXPECT(use_of_body(planes).is_free_of_dependences, "it is not proved");
  EXPECT(!use_of_body(with_gaps + "c[i] = b[200 * i];").is_free_of_dependences, "it is proved");
}

TEST_ONCE(a_stride_that_may_have_gaps_is_not_missed) {
  for (const auto& [body, before] : std::initializer_list<SourceCase>{
           {"b[i * n] = 1; c[i] = b[i * n + n];"},
           {"b[i + get_local_id(0)] = 1; c[i] = b[i];"},
           {"b[i + (i | 1)] = 1; c[i] = b[i];"},
           {"int j = 0; while (j < i) ++j; b[i + j] = 1; c[i] = b[i];"},
           {"for (int j = 0;; ++j) if (j == i) { b[i + j] = 1; c[i] = b[i]; return; }"},
           {"for (int j = 0, s = 0; j < 3; j += s, s = i) b[i + j] += 1;"},
           {"float t[64]; t[n] = 1; c[i] = t[n + n];"},
           {"global float2* v = (global float2*)b; v[i] = 1; c[i] = v[i + n].x;"},
           {"b[2 * i] = 1; c[i] = b[2 * i + (int).5];"},
           {"b[2 * i] = 1; // as in C:\\\n barrier(1);\n c[i] = b[2 * i + n];"},
           {"global P* p = (global P*)b; p[i].v[n] = 1; c[i] = p[i].v[0];",
            "typedef struct { float v[2]; } P;"}}) {
    EXPECT(!use_of_body(body, before).is_free_of_dependences, "it is taken to be safe");
  }
}

TEST_ONCE(a_macro_that_may_not_be_defined_hides_no_barrier) {
  EXPECT(use_of_program("#ifdef __AMDGCN__\n#define barrier(x)\n#endif\nvoid f() { barrier(1); }")
             .may_have_barriers,
         "it is missed");
}

TEST_ONCE(paths_that_differ_in_their_barriers_are_noticed) {
  for (const char* body :
       {"if (n) { barrier(1); b[i] = 1; } else b[i] = 2;",
        "if (n) { b[i] = 1; return; } barrier(1);",
        "switch (n) { case 1: barrier(1); default: b[i] = 1; }",
        "float x = 0; while (n--) { barrier(1); x += a[i]; } float y = -x; if (y < 3) b[i] = 1;",
        "float x = 0; if (n) { barrier(1); x = a[i]; } x > 1 || (b[i] = 1);"}) {
    EXPECT(use_of_body(body).branches_around_barrier, "it is missed");
  }
  for (const char* body :
       {"if (n) { barrier(1); b[i] = 1; }", "if (n) return; barrier(1);",
        "barrier(1); if (n) { b[i] = 1; return; } else c[i] = 1;",
        "float x = 0; while (n--) { barrier(1); x += a[i]; } if (i < 9) b[i] = x > 0 ? x : 0;",
        "float x = 0; while (n--) { barrier(1); x += a[i]; } barrier(1); if (x) b[i] = 1;",
        "if (2 > 1) barrier(1); else b[i] = 1;"}) {
    EXPECT(!use_of_body(body).branches_around_barrier, "it would lose its optimiser");
  }
}

TEST_ONCE(only_a_store_and_a_later_access_keep_parameters_apart) {
  EXPECT(use_of_body("b[i] = a[i] + c[i];").must_not_alias.empty(), "in place is refused");
  EXPECT((use_of_body("b[i] = 1; c[i] = a[i];").must_not_alias ==
          std::set<MemoryUse::Pair>{{0, 1}, {1, 2}}),
         "the pairs are wrong");
}

TEST_ONCE(a_const_that_is_cast_away_is_written) {
  for (const auto& [body, before] : std::initializer_list<SourceCase>{
           {"((global float*)a)[i] = 1;"},
           {"global float* p = a; ++*p;"},
           {"ulong x = (ulong)a; *(global int*)x = 1;"},
           {"global float* p = b; for (;;) { *p = 1; p = a; }"},
           {"global float* all[1] = {a}; all[0][i] = 1;"},
           {"S s; s.p = a; vstore2(1, i, s.p);", "typedef struct { global float* p; } S;"},
           {"S s; s.p = a; s.p[i] = 1;", "typedef struct { global float* p; } S;"},
           {"S s; s.p[0] = a; s.p[0][i] = 1;", "typedef struct { global float* p[1]; } S;"},
           {"((global S*)a)->v[i] = 1;", "typedef struct { float v[9]; } S;"},
           {"fract(1.5f, a);"},
           {"atomic_inc((global int*)a);"},
           {"*same(a) = 1;", "global float* same(global const float* p) { return p; }"},
           {"__asm__(\"\" :: \"r\"(a));"}}) {
    EXPECT(!use_of_body(body, before).never_written.contains(0), "it is taken to be only read");
  }
}

TEST_ONCE(arrays_and_structs_are_counted_with_those_of_helpers) {
  const MemoryUse use = use_of_body(
      "const int m = N / 2; double t[m][3]; local int s[N << 1]; for (;;) { Big big; help(); } "
      "float4 v;",
      "#ifndef N\n#define N 100\n#endif\nenum { A = 9, B }; typedef struct { float x[B], y; } Big;"
      "void help() { char u[sizeof(float4)]; }");
  EXPECT_EQUAL(use.private_bytes, 50 * 3 * 8 + 44 + 16);
  EXPECT_EQUAL(use.local_bytes, 800);
}

TEST_ONCE(variables_that_outlast_a_launch_are_noticed) {
  EXPECT(use_of_program("global int count;").may_have_variables, "at the top");
  EXPECT(use_of_program("void f() { static global int n; }").may_have_variables, "in a function");
  EXPECT(!use_of_program("struct S; struct S { int x; }; enum { A = 1 }; int f(int); "
                         "constant int n = 1;")
              .may_have_variables,
         "there are none");
}

TEST_ONCE(reading_gives_up_quickly_on_text_that_would_take_long) {
  std::string macros = "#define M0 n +\n";
  std::string helpers = "void f0() {}";
  std::string loops;
  for (int level = 1; level <= 60; ++level) {
    macros += kerna::text("#define M{} M{} M{}\n", level, level - 1, level - 1);
    helpers += kerna::text("void f{}() {{ f{}(); f{}(); }}", level, level - 1, level - 1);
    loops += "while (n) ";
  }
  const std::string deep = std::string(10'000, '(') + "n" + std::string(10'000, ')') + ";";
  for (const MemoryUse& use : {use_of_body("b[i] = M60 1;", macros), use_of_body("f60();", helpers),
                               use_of_body(loops + ";"), use_of_body(deep)}) {
    EXPECT(!use.is_free_of_dependences && use.never_written.empty(), "something is proved");
  }
}
