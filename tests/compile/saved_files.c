// Sources, headers and folders as people really save and name them.
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "modules.h"

TEST(line_ends_marks_and_accents_change_nothing) {
  const char* const starts[] = {
      "\xEF\xBB\xBF#define N \\\r\n 7\r\n",
      "// Old Mac line ends.\r#define N 7\r",
      "// Données, 测试, and Latin-1: \xE9\n#define N 7\n",
  };
  for (size_t i = 0; i < COUNT(starts); ++i) {
    in_case("start %zu", i);
    const char* path = formatted("%s/KERNEL.%s", temp_folder(), tested.is_cuda ? "CU" : "CL");
    EXPECT_EQUAL(stored_by(load_file(write_text(path, storing_source(starts[i], "N")), NULL)), 7);
  }
}

// All come to the same text, so the compiler's work is done once.
TEST(what_dos_and_web_pages_leave_behind_changes_nothing) {
  const struct {
    const char *before, *after;
  } forms[] = {
      {"#define N \\\r\r\n 7\r\r\n", ""},
      {"#define N \\\n 7\n", "\x1A"},
      {"#define N \\\n 7\n", "\x1A\x1A\r\n"},
      {"#define\xC2\xA0N \\\n\xE2\x80\x83"
       "7\n",
       ""},
      {"#define\xA0N \\\n 7\n", ""},
      {"#define N \\\n 7\xE2\x80\x8B\n\xEF\xBB\xBF", ""},
  };
  for (size_t i = 0; i < COUNT(forms); ++i) {
    in_case("form %zu", i);
    // A literal keeps its no-break space, which has two bytes.
    const char* source = storing_source(forms[i].before, "N * sizeof(\"\xC2\xA0\")");
    EXPECT_EQUAL(stored_by(load_text(formatted("%s%s", source, forms[i].after), NULL)), 21);
  }
}

TEST(headers_may_be_saved_in_those_ways_too) {
  const char* folder = temp_folder();
  write_text(formatted("%s/a.h", folder), "\xEF\xBB\xBF#define A 1");
  write_text(formatted("%s/b.h", folder), "// Old Mac\r#undef A\r#define A 20\r");
  write_text(formatted("%s/c.h", folder), "// caf\xE9\r\n#define C \\\r\n (A + 300)\r\n");
  const char* source = storing_source("#include <a.h>\n#include <b.h>\n#include <c.h>\n", "C");
  EXPECT_EQUAL(stored_by(load_text(source, OPTIONS(.include_dirs = LIST(folder)))), 320);
}

TEST(a_character_that_only_looks_right_is_named_with_its_line) {
  EXPECT_FAILS(try_text(storing_source("// \u201Cfine\u201D\n", "9 \u2013 2"), NULL),
               KERNA_ERROR_COMPILE, "line 2 has the typographic character \u2013", "a plain -");
  EXPECT_FAILS(try_text(storing_source("", "sizeof(\x93x\x94)"), NULL), KERNA_ERROR_COMPILE,
               "line 1 has the byte 0x93");
  EXPECT_FAILS(try_text(storing_source("", "\x1B[31m7\x1B[0m"), NULL), KERNA_ERROR_COMPILE,
               "line 1 has a terminal's colour code");
  const char* folder = temp_folder();
  const char* header = write_text(formatted("%s/n.h", folder), "\n#define N \u2018a\u2019\n");
  const char* source = storing_source("#include <n.h>\n", "N");
  const kerna_module_options* options = OPTIONS(.include_dirs = LIST(folder));
  EXPECT_FAILS(try_text(source, options), KERNA_ERROR_COMPILE, "n.h, line 2 has the typographic");
  // NVRTC gets a clean copy of a header, but a driver reads it by itself.
  const char* const odd[] = {"#define N (3\xC2\xA0+ 4)\n", "#define N 7\n\x1A"};
  for (size_t i = 0; i < COUNT(odd); ++i) {
    write_text(header, odd[i]);
    if (try_text(source, options) == KERNA_OK) {
      EXPECT_EQUAL(stored_by(load_text(source, options)), 7);
    } else {
      EXPECT_WORDS(kerna_last_error(), i == 0 ? "line 1 has a no-break" : "ends in a Ctrl-Z");
    }
  }
  write_file(header, "\xFF\xFEx\0\n\0", 6);
  EXPECT_FAILS(try_text(source, options), KERNA_ERROR_COMPILE, "n.h is UTF-16");
}

TEST(text_in_memory_may_count_its_nul_or_lack_one) {
  const char* source = storing_source("", "7");
  kerna_module module = NULL;
  ASSERT_OK(kerna_module_compile(tested.context, source, strlen(source) + 1, NULL, &module));
  EXPECT_EQUAL(stored_by(own_module(module)), 7);
  const char* longer = formatted("%s this is past the end", source);
  ASSERT_OK(kerna_module_compile(tested.context, longer, strlen(source), NULL, &module));
  EXPECT_EQUAL(stored_by(own_module(module)), 7);
}

TEST(defines_stay_text) {
  const char* source = storing_source("", "sizeof(WORDS) * 1000 + SUM(BARE, 20) + FLAG");
  const kerna_module_options* options =
      OPTIONS(.defines = LIST("WORDS=\"a \\\"b\\\", -Dc\"", "SUM(a, b)=((a) + (b))", "BARE"),
              .options = LIST("-D", "FLAG=(100 + 200)"));
  EXPECT_EQUAL(stored_by(load_text(source, options)), sizeof("a \"b\", -Dc") * 1000 + 321);
}

CHILD(load_from_an_awkward_folder) {
  setlocale(LC_ALL, "");
  open_tested_device();
  const char* root = formatted("%s/données 'a'/测试", temp_folder());
  const char* library = formatted("%s/lib rary", root);
  setenv("KERNA_CACHE_DIR", formatted("%s/cache", root), 1);
  write_text(formatted("%s/près.h", root), "#include <sub/loin.h>\n#define NEAR 1 // é\n");
  const char* far =
      write_text(formatted("%s/sub/loin.h", library), "\xEF\xBB\xBF#define FAR 40\r\n");
  const char* path = write_text(formatted("%s/noyau.%s", root, source_extension()),
                                storing_source("#include \"près.h\"\n", "NEAR + FAR"));
  const kerna_module_options* options = OPTIONS(.include_dirs = LIST(library));
  EXPECT_EQUAL(stored_by(load_file(path, options)), 41);
  EXPECT_EQUAL(info_of(load_file(path, options)).from_cache, 1);

  write_text(far, "#define FAR 40\nnonsense here;\n");
  EXPECT_FAILS(try_file(path, options), KERNA_ERROR_COMPILE, formatted("%s:2:|%s(2)", far, far));
}

TEST(folders_may_have_spaces_and_accents_in_any_locale) {
  const char* const locales[] = {"LC_ALL=C", "LC_ALL=C.UTF-8"};
  for (size_t i = 0; i < COUNT(locales); ++i) {
    // PoCL prints its count of errors, so standard error need not be empty.
    const struct outcome outcome = run_child("load_from_an_awkward_folder", LIST(locales[i]));
    EXPECT(outcome.exit_code == 0, "%s: %s%s", locales[i], outcome.out, outcome.err);
  }
}

CHILD(load_beside_a_decoy) {
  open_tested_device();
  const char* folder = temp_folder();
  write_text(formatted("%s/value.h", folder), "#define VALUE 1\n");
  write_text(formatted("%s/other/value.h", folder), "#define VALUE 2\n");
  write_text(formatted("%s/own/value.h", folder), "#define VALUE 3\n");
  const char* path = formatted("own/k.%s", source_extension());
  write_text(formatted("%s/%s", folder, path), storing_source("#include \"value.h\"\n", "VALUE"));
  ASSERT(chdir(folder) == 0, "chdir failed");
  EXPECT_EQUAL(stored_by(load_file(path, OPTIONS(.include_dirs = LIST("other")))), 3);
}

TEST(the_sources_own_folder_is_searched_first) {
  EXPECT_CLEAN(run_child("load_beside_a_decoy", NULL));
}

static void ignore_signal(int number, siginfo_t* info, void* context) {
  (void)number, (void)info, (void)context;
}

CHILD(compile_and_compare_the_process) {
  setlocale(LC_ALL, "");
  const char* locale = formatted("%s", setlocale(LC_ALL, NULL));
  const struct sigaction ours = {.sa_sigaction = ignore_signal,
                                 .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGINT, &ours, NULL);
  struct sigaction before[32] = {0};
  for (int number = 1; number < 32; ++number) sigaction(number, NULL, &before[number]);

  open_tested_device();
  EXPECT_EQUAL(stored_by(load_text(storing_source("", "7"), OPTIONS(.skip_cache = 1))), 7);

  EXPECT(strcmp(locale, setlocale(LC_ALL, NULL)) == 0, "the locale is now %s",
         setlocale(LC_ALL, NULL));
  for (int number = 1; number < 32; ++number) {
    struct sigaction now = {0};
    sigaction(number, NULL, &now);
    if (number == SIGFPE && tested.info.is_cpu) continue;
    EXPECT(now.sa_handler == before[number].sa_handler, "signal %d has another handler", number);
    if (number == SIGINT) EXPECT_EQUAL(now.sa_flags, before[number].sa_flags);
  }
}

TEST(a_first_compile_leaves_signal_handlers_and_the_locale_alone) {
  EXPECT_CLEAN(
      run_child("compile_and_compare_the_process", LIST("LC_ALL=C.UTF-8", "POCL_KERNEL_CACHE=0")));
}
