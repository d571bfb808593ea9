// The library as a file, and its errors.
#include <elf.h>
#include <pthread.h>
#include <string.h>

#include "fixtures.h"

TEST_ONCE(the_version_is_the_headers) {
  assert_string_equal(kerna_version(), formatted("%d.%d.%d", KERNA_VERSION_MAJOR,
                                                 KERNA_VERSION_MINOR, KERNA_VERSION_PATCH));
}

TEST_ONCE(every_status_and_type_has_its_name) {
  const char* header = read_file("include/kerna/kerna.h", NULL);
  for (kerna_status status = KERNA_OK; status <= KERNA_ERROR_STOPPED; ++status) {
    const char* declaration = formatted("  %s = %d", kerna_status_name(status), status);
    EXPECT(strstr(header, declaration), "the header has no \"%s\"", declaration);
  }
  for (size_t i = 0; i < COUNT(element_types); ++i) {
    assert_string_equal(kerna_dtype_name(element_types[i].dtype), element_types[i].name);
  }
  const int32_t others[] = {-1, 99, INT32_MIN, INT32_MAX};
  for (size_t i = 0; i < COUNT(others); ++i) {
    EXPECT_WORDS(kerna_status_name(others[i]), "unknown");
    EXPECT_WORDS(kerna_dtype_name(others[i]), "unknown");
  }
}

static void* fail_on_another_thread(void* unused) {
  EXPECT(!*kerna_last_error(), "a new thread has the error: %s", kerna_last_error());
  EXPECT_FAILS(kerna_device_find("second", &(kerna_device){NULL}), KERNA_ERROR_NOT_FOUND, "second");
  return unused;
}

TEST_ONCE(an_error_lasts_until_the_same_thread_fails_again) {
  EXPECT_FAILS(kerna_device_find("first", &(kerna_device){NULL}), KERNA_ERROR_NOT_FOUND, "first");
  const char* message = kerna_last_error();
  pthread_t thread;
  EXPECT_EQUAL(pthread_create(&thread, NULL, fail_on_another_thread, NULL), 0);
  pthread_join(thread, NULL);
  ASSERT_OK(kerna_context_synchronize(tested.context));
  EXPECT_WORDS(message, "first");
  EXPECT_WORDS(kerna_last_error(), "first");
}

TEST(the_drivers_code_is_kept_only_for_its_own_errors) {
  EXPECT(kerna_device_get_attribute(tested.device, 123456, &(int64_t){0}) != KERNA_OK,
         "a made-up attribute has a value");
  EXPECT_EQUAL(kerna_last_driver_code(), tested.is_cuda ? 1 : -30);  // Each is "invalid value".
  EXPECT_FAILS(kerna_array_release(NULL), KERNA_ERROR_HANDLE);
  EXPECT_EQUAL(kerna_last_driver_code(), 0);
}

struct section {
  const void* entries;
  size_t count;
  const char* strings;
};

static struct section library_section(uint32_t type) {
  const char* file = read_file(built_file("lib/libkerna.so"), NULL);
  const Elf64_Ehdr* header = (const Elf64_Ehdr*)file;
  const Elf64_Shdr* sections = (const Elf64_Shdr*)(file + header->e_shoff);
  const Elf64_Shdr* found = sections;
  while (found->sh_type != type) ASSERT(++found < sections + header->e_shnum, "no such section");
  return (struct section){file + found->sh_offset, found->sh_size / found->sh_entsize,
                          file + sections[found->sh_link].sh_offset};
}

TEST_ONCE(the_library_exports_the_headers_functions_and_nothing_else) {
  const char* header = read_file("include/kerna/kerna.h", NULL);
  const struct section symbols = library_section(SHT_DYNSYM);
  int exported = 0;
  for (size_t i = 0; i < symbols.count; ++i) {
    const Elf64_Sym* symbol = (const Elf64_Sym*)symbols.entries + i;
    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL) continue;
    const char* name = symbols.strings + symbol->st_name;
    EXPECT(strncmp(name, "kerna_", 6) == 0 && strstr(header, formatted(" %s(", name)),
           "%s is exported", name);
    ++exported;
  }
  int declared = 0;
  for (const char* at = header; (at = strstr(at, "\nKERNA_API ")); ++at) ++declared;
  EXPECT_EQUAL(exported, declared);
}

#ifdef __SANITIZE_ADDRESS__
#define SANITIZERS "libasan libubsan "
#else
#define SANITIZERS ""
#endif

TEST_ONCE(the_library_has_a_versioned_name_and_needs_only_the_runtimes) {
  const char* allowed =
      " libc libm libdl libpthread libgcc_s libstdc++ ld-linux-x86-64 " SANITIZERS;
  const struct section dynamic = library_section(SHT_DYNAMIC);
  const char* own_name = "";
  for (size_t i = 0; i < dynamic.count; ++i) {
    const Elf64_Dyn* entry = (const Elf64_Dyn*)dynamic.entries + i;
    if (entry->d_tag == DT_SONAME) own_name = dynamic.strings + entry->d_un.d_val;
    if (entry->d_tag != DT_NEEDED) continue;
    const char* name = dynamic.strings + entry->d_un.d_val;
    EXPECT(strstr(allowed, formatted(" %.*s ", (int)strcspn(name, "."), name)), "it needs %s",
           name);
  }
  assert_string_equal(own_name, formatted("libkerna.so.%d", KERNA_VERSION_MAJOR));
}
