#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "modules.h"

static const char* new_path(const char* stem) {
  return formatted("%s/%s.%s", temp_folder(), stem, source_extension());
}

TEST(what_is_no_readable_file_is_refused_by_name) {
  EXPECT_FAILS(try_file(new_path("missing"), NULL), KERNA_ERROR_FILE, "missing.", "no such file");
  EXPECT_FAILS(try_file("", NULL), KERNA_ERROR_FILE, "empty");
  EXPECT_FAILS(try_file(temp_folder(), NULL), KERNA_ERROR_FILE, "folder");
  const char* fifo = new_path("fifo");
  ASSERT(mkfifo(fifo, 0600) == 0, "mkfifo failed");
  EXPECT_FAILS(try_file(fifo, NULL), KERNA_ERROR_FILE, "fifo.", "pipe");
}

TEST(a_source_over_the_limit_is_refused_unread) {
  const int64_t too_many = (INT64_C(256) << 20) + 1;
  const char* huge = write_text(new_path("huge"), "");
  ASSERT(truncate(huge, too_many) == 0, "truncate failed");
  EXPECT_FAILS(try_file(huge, NULL), KERNA_ERROR_FILE, "huge.", "256 MiB");
  kerna_module module = NULL;
  EXPECT_FAILS(kerna_module_compile(tested.context, "x", too_many, NULL, &module),
               KERNA_ERROR_VALUE, "256 MiB");
}

TEST(a_file_that_is_not_text_is_refused_with_the_cause) {
  EXPECT_FAILS(try_file(write_text(new_path("none"), ""), NULL), KERNA_ERROR_COMPILE, "none.",
               "empty");
  EXPECT_FAILS(try_file(write_text(new_path("blank"), "\xEF\xBB\xBF \r\n"), NULL),
               KERNA_ERROR_COMPILE, "empty");
  EXPECT_FAILS(try_file(write_file(new_path("junk"), "\x89PNG\r\n\x1A\n\0\0\0\rIHDR", 16), NULL),
               KERNA_ERROR_COMPILE, "junk.", "binary");
  EXPECT_FAILS(try_file(write_file(new_path("wide"), "\xFF\xFE/\0/\0", 6), NULL),
               KERNA_ERROR_COMPILE, "UTF-16", "UTF-8");
  EXPECT_FAILS(try_file(built_file("lib/libkerna.so"), NULL), KERNA_ERROR_COMPILE,
               "not a 64-bit cubin");
  EXPECT_FAILS(try_text("plain words", OPTIONS(.format = KERNA_FORMAT_CUBIN)), KERNA_ERROR_COMPILE,
               "not a cubin");
  EXPECT_FAILS(try_text("plain words", OPTIONS(.format = 99)), KERNA_ERROR_VALUE, "99");
}

TEST(a_syntax_error_has_the_users_file_and_line_and_the_context_works_on) {
  const char* path = write_text(new_path("typo"), storing_source("// one\n\n", "misspelt"));
  EXPECT_FAILS(try_file(path, OPTIONS(.defines = LIST("A=1", "B"))), KERNA_ERROR_COMPILE,
               formatted("%s:3:|%s(3)", path, path), "misspelt");
  EXPECT_FAILS(try_text(storing_source("", "misspelt"), OPTIONS(.name = "in \"memory\"")),
               KERNA_ERROR_COMPILE, "in \"memory\":1:|in \"memory\"(1)");
  EXPECT_EQUAL(stored_by(load_text(storing_source("", "7"), NULL)), 7);
}

TEST(a_log_is_utf8_even_if_the_source_is_not) {
  EXPECT_FAILS(try_text(storing_source("#error caf\xE9\n", "7"), NULL), KERNA_ERROR_COMPILE, "caf");
  EXPECT(strchr(kerna_last_error(), '\xE9') == NULL, "%s", kerna_last_error());
}

TEST(an_unknown_kernel_is_refused_with_those_there_are) {
  kerna_function function = NULL;
  kerna_module module = load_file(formatted("ptx/vadd.%s", source_extension()), NULL);
  EXPECT_FAILS(kerna_module_get_function(module, "vad", &function), KERNA_ERROR_NOT_FOUND,
               "no kernel \"vad\"", "vadd, vadd_n|vadd_n, vadd");
  module = load_text("// Nothing yet.\n",
                     OPTIONS(.format = tested.is_cuda ? KERNA_FORMAT_CUDA : KERNA_FORMAT_OPENCL));
  EXPECT_FAILS(kerna_module_get_function(module, "vadd", &function), KERNA_ERROR_NOT_FOUND,
               "no kernels");
}

TEST(a_define_cannot_reach_past_its_own_line) {
  const char* source = storing_source("", "7");
  const char* const defines[] = {"A=1\n#define B 2", "A=1 \\", "A=/* open", "1A=2", "A B=1", ""};
  for (size_t i = 0; i < COUNT(defines); ++i) {
    in_case("%s", defines[i]);
    EXPECT_FAILS(try_text(source, OPTIONS(.defines = LIST(defines[i]))), KERNA_ERROR_VALUE,
                 "define");
  }
}

TEST(an_option_that_the_compiler_lacks_is_named) {
  EXPECT_FAILS(try_text(storing_source("", "7"), OPTIONS(.options = LIST("--no-such-option"))),
               KERNA_ERROR_COMPILE, "no-such-option");
}
