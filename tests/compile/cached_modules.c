// The cache as a user meets it. Its hits are told from a driver's own by `from_cache`.
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "modules.h"

static void expect_load(const char* path, const kerna_module_options* options, int32_t value,
                        bool is_hit) {
  kerna_module module = load_file(path, options);
  EXPECT_EQUAL(info_of(module).from_cache, is_hit);
  EXPECT_EQUAL(stored_by(module), value);
}

static const char* new_source(const char* folder, const char* before, const char* expression) {
  return write_text(formatted("%s/k.%s", folder, source_extension()),
                    storing_source(before, expression));
}

TEST(a_change_of_source_define_or_option_is_a_miss) {
  const char* folder = temp_folder();
  const char* path = new_source(folder, "", "N");
  expect_load(path, OPTIONS(.defines = LIST("N=1")), 1, false);
  expect_load(path, OPTIONS(.defines = LIST("N=1")), 1, true);
  expect_load(path, OPTIONS(.defines = LIST("N=7")), 7, false);
  const char* fast = tested.is_cuda ? "--use_fast_math" : "-cl-fast-relaxed-math";
  EXPECT(
      !info_of(load_file(path, OPTIONS(.defines = LIST("N=1"), .options = LIST(fast)))).from_cache,
      "an option is part of the key");
  expect_load(new_source(folder, "", "N + 1"), OPTIONS(.defines = LIST("N=1")), 2, false);
}

TEST(an_edited_or_newly_shadowed_header_is_a_miss) {
  const char* first = temp_folder();
  const char* second = temp_folder();
  const char* path = new_source(temp_folder(), "#include <outer.h>\n", "N");
  const kerna_module_options* options = OPTIONS(.include_dirs = LIST(first, second));
  write_text(formatted("%s/outer.h", second), "#include <inner.h>\n");
  write_text(formatted("%s/inner.h", second), "#define N 1\n");
  expect_load(path, options, 1, false);
  expect_load(path, options, 1, true);
  write_text(formatted("%s/inner.h", second), "#define N 2\n");
  expect_load(path, options, 2, false);
  write_text(formatted("%s/inner.h", first), "#define N 3\n");
  expect_load(path, options, 3, false);
}

TEST(a_header_named_by_a_macro_is_always_read_again) {
  const char* folder = temp_folder();
  const char* path = new_source(folder, "#define NAME \"n.h\"\n#include NAME\n", "N");
  for (int32_t value = 1; value <= 2; ++value) {
    write_text(formatted("%s/n.h", folder), formatted("#define N %d\n", value));
    expect_load(path, NULL, value, false);
  }
}

TEST(skip_cache_neither_reads_nor_writes) {
  const char* path = new_source(temp_folder(), "", "7");
  expect_load(path, OPTIONS(.skip_cache = 1), 7, false);
  expect_load(path, NULL, 7, false);
  expect_load(path, OPTIONS(.skip_cache = 1), 7, false);
}

enum { SHARED_KERNELS = 3 };

// Prints a digit for each load: 1 for a hit.
CHILD(load_the_shared_kernels) {
  open_tested_device();
  for (int32_t value = 1; value <= SHARED_KERNELS; ++value) {
    kerna_module module = load_text(storing_source("", formatted("%d", value)), NULL);
    EXPECT_EQUAL(stored_by(module), value);
    printf("%u", info_of(module).from_cache);
  }
}

static void expect_hits(const char* const* environment, const char* digits) {
  const struct outcome outcome = run_child("load_the_shared_kernels", environment);
  EXPECT_CLEAN(outcome);
  EXPECT_WORDS(outcome.out, digits);
}

TEST(eight_processes_share_a_cache_and_mend_a_damaged_entry) {
  const char* folder = temp_folder();
  const char* const* environment = LIST(formatted("KERNA_CACHE_DIR=%s", folder));
  // This fills the driver's own cache, which is not under test.
  expect_hits(LIST("KERNA_CACHE_MAX_BYTES=0"), "000");
  struct process writers[8];
  for (size_t i = 0; i < COUNT(writers); ++i) {
    writers[i] = start_child("load_the_shared_kernels", environment);
  }
  for (size_t i = 0; i < COUNT(writers); ++i) EXPECT_CLEAN(finish_process(writers[i]));

  glob_t entries;
  ASSERT(glob(formatted("%s/*.kerna", folder), 0, NULL, &entries) == 0, "the cache is empty");
  EXPECT_EQUAL(entries.gl_pathc, SHARED_KERNELS);
  EXPECT(truncate(entries.gl_pathv[0], 60) == 0, "truncate failed");
  globfree(&entries);
  expect_hits(environment, "011|101|110");
  expect_hits(environment, "111");
}

TEST(a_cache_that_cannot_be_written_costs_only_time) {
  // No folder can be made below a file, not even by root.
  const char* file = write_text(formatted("%s/file", temp_folder()), "");
  expect_hits(LIST(formatted("KERNA_CACHE_DIR=%s/cache", file)), "000");

  const char* folder = temp_folder();
  const char* const* environment = LIST(formatted("KERNA_CACHE_DIR=%s", folder));
  expect_hits(environment, "000");
  chmod(folder, 0500);
  expect_hits(environment, "111");
  chmod(folder, 0700);
}
