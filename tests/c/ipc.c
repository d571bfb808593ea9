// Arrays that processes share.
#include <stdlib.h>
#include <unistd.h>

#include "fixtures.h"

enum { shared_count = 5000 };

static kerna_ipc_handle exported(kerna_array array) {
  kerna_ipc_handle handle;
  const kerna_status status = kerna_array_export(array, &handle);
  if ((tested.info.features & KERNA_FEATURE_IPC) == 0) {
    EXPECT(!tested.info.shares_host_memory, "a CPU must have it");
    EXPECT_FAILS(status, KERNA_ERROR_UNSUPPORTED, "another process", "copy");
    skip_because("this device shares no memory with another process");
  }
  ASSERT_OK(status);
  return handle;
}

static kerna_array imported(const kerna_ipc_handle* handle) {
  kerna_array array = NULL;
  ASSERT_OK(kerna_array_import(tested.context, handle, &array));
  return own_array(array);
}

// The two processes talk through files in one folder.
static void announce(const char* folder, const char* step) {
  write_file(formatted("%s/%s", folder, step), "", 0);
}

static void await(const char* folder, const char* step) {
  const char* path = formatted("%s/%s", folder, step);
  for (int waited = 0; access(path, F_OK) != 0; ++waited) {
    ASSERT(waited < 6000, "the other process never got to \"%s\"", step);
    usleep(10000);
  }
}

static struct process start_importer(const char* child, const char* folder,
                                     const kerna_ipc_handle* handle) {
  write_file(formatted("%s/handle", folder), handle, sizeof *handle);
  return start_child(child, LIST(formatted("KERNA_TEST_FOLDER=%s", folder)));
}

static const kerna_ipc_handle* handle_from_parent(void) {
  open_tested_device();
  return (const void*)read_file(formatted("%s/handle", getenv("KERNA_TEST_FOLDER")), NULL);
}

CHILD(import_and_overwrite) {
  kerna_array array = imported(handle_from_parent());
  EXPECT_EQUAL(info_of(array).count, BLOCK);
  EXPECT_ALL(array, 7);
  offset(array, array, 1, NULL);
  ASSERT_OK(kerna_array_synchronize(array));
}

TEST(another_process_sees_pending_work_and_writes_only_the_view_that_it_was_given) {
  kerna_array whole = new_ints(shared_count, 1), part = sliced(whole, 0, 1024, BLOCK, 1);
  slow_store(part, 7, new_stream());
  const kerna_ipc_handle handle = exported(part);
  EXPECT_CLEAN(finish_process(start_importer("import_and_overwrite", temp_folder(), &handle)));
  EXPECT_ALL(part, 8);
  EXPECT_ALL(sliced(whole, 0, 0, 1024, 1), 1);
  EXPECT_ALL(sliced(whole, 0, 1024 + BLOCK, 1024, 1), 1);
}

CHILD(import_and_hold) {
  kerna_array array = imported(handle_from_parent());
  announce(getenv("KERNA_TEST_FOLDER"), "imported");
  await(getenv("KERNA_TEST_FOLDER"), "released");
  EXPECT_ALL(array, 3);
}

TEST(memory_that_another_process_holds_is_not_reused_until_that_lets_go) {
  const char* folder = temp_folder();
  const uint64_t before = memory_now().used_bytes;
  kerna_array array = new_ints(shared_count, 3);
  const kerna_ipc_handle handle = exported(array);
  const struct process importer = start_importer("import_and_hold", folder, &handle);
  await(folder, "imported");
  ASSERT_OK(kerna_array_release(array));
  kerna_array next = new_ints(shared_count, 4);
  ASSERT_OK(kerna_array_release(next));
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  announce(folder, "released");
  EXPECT_CLEAN(finish_process(importer));
  ASSERT_OK(kerna_device_trim_memory(tested.device));
  EXPECT_EQUAL(memory_now().used_bytes, before);
}

CHILD(import_too_late) {
  const kerna_ipc_handle* handle = handle_from_parent();
  EXPECT_FAILS(kerna_array_import(tested.context, handle, &(kerna_array){NULL}),
               KERNA_ERROR_NOT_FOUND, "released");
}

TEST(a_handle_dies_with_its_array_even_if_the_memory_is_exported_again) {
  kerna_array array = new_ints(shared_count, 3);
  const kerna_ipc_handle handle = exported(array);
  ASSERT_OK(kerna_array_release(array));
  exported(new_ints(shared_count, 4));
  EXPECT_CLEAN(finish_process(start_importer("import_too_late", temp_folder(), &handle)));
  EXPECT_FAILS(kerna_array_import(tested.context, &handle, &(kerna_array){NULL}),
               KERNA_ERROR_NOT_FOUND, "released");
}

TEST(a_process_may_import_its_own_array_and_order_is_kept) {
  kerna_array array = new_ints(BLOCK, 0);
  const kerna_ipc_handle handle = exported(array),
                         view = exported(broadcast(array, SHAPE(2, BLOCK))),
                         empty = exported(new_array(KERNA_INT8, SHAPE(3, 0)));
  kerna_array again = imported(&handle);
  slow_store(array, 5, new_stream());
  EXPECT_ALL(again, 5);
  EXPECT_ALL(imported(&view), 5);
  EXPECT_EQUAL(info_of(imported(&view)).is_read_only, 1);
  EXPECT_EQUAL(info_of(imported(&empty)).shape[0], 3);
}

TEST(a_damaged_or_newer_handle_and_memory_that_cannot_be_shared_are_refused) {
  const kerna_ipc_handle good = exported(new_ints(BLOCK, 0));
  kerna_ipc_handle bad = good;
  bad.bytes[8] = 2;
  EXPECT_FAILS(kerna_array_import(tested.context, &bad, &(kerna_array){NULL}),
               KERNA_ERROR_UNSUPPORTED, "version 2", "upgrade");
  for (size_t at = 12; at < 400; at += 13) {
    bad = good;
    bad.bytes[at] ^= 1;
    EXPECT_FAILS(kerna_array_import(tested.context, &bad, &(kerna_array){NULL}), KERNA_ERROR_VALUE,
                 "damaged");
  }
  kerna_array pinned =
      new_array_with(ARRAY_OPTIONS(.memory = KERNA_MEMORY_PINNED), KERNA_INT32, SHAPE(4));
  EXPECT_FAILS(kerna_array_export(pinned, &bad), KERNA_ERROR_VALUE, "device memory", "copy");
}
