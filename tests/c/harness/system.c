// Temporary files and other processes.
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

// In the environment, so that a child's files are removed with its parent's.
static const char root_variable[] = "KERNA_TEST_FOLDER";

void make_temp_root(void) {
  const char* parent = getenv("TMPDIR");
  char* root = (char*)formatted("%s/kerna-test-XXXXXX", parent ? parent : "/tmp");
  ASSERT(mkdtemp(root), "cannot make %s: %s", root, strerror(errno));
  setenv(root_variable, root, 1);
  setenv("KERNA_CACHE_DIR", temp_folder(), 1);
  end_owned();
}

static int remove_entry(const char* path, const struct stat* status, int kind, struct FTW* place) {
  (void)status, (void)kind, (void)place;
  remove(path);
  return 0;
}

static const char* temp_root(void) {
  const char* root = getenv(root_variable);
  ASSERT(root, "%s is not set", root_variable);
  return root;
}

void remove_temp_root(void) { nftw(temp_root(), remove_entry, 16, FTW_DEPTH | FTW_PHYS); }

const char* temp_folder(void) {
  char* folder = (char*)formatted("%s/XXXXXX", temp_root());
  ASSERT(mkdtemp(folder), "cannot make %s: %s", folder, strerror(errno));
  return folder;
}

const char* write_file(const char* path, const void* data, size_t bytes) {
  for (const char* slash = path; (slash = strchr(slash + 1, '/'));) {
    mkdir(formatted("%.*s", (int)(slash - path), path), 0700);
  }
  FILE* file = fopen(path, "wb");
  ASSERT(file, "cannot write %s: %s", path, strerror(errno));
  const size_t written = fwrite(data, 1, bytes, file);
  ASSERT(fclose(file) == 0 && written == bytes, "cannot write %s: %s", path, strerror(errno));
  return path;
}

char* read_file(const char* path, size_t* bytes) {
  struct stat status;
  FILE* file = fopen(path, "rb");
  ASSERT(file && fstat(fileno(file), &status) == 0, "cannot read %s: %s", path, strerror(errno));
  char* data = poisoned((size_t)status.st_size + 1);
  const size_t length = fread(data, 1, (size_t)status.st_size, file);
  fclose(file);
  data[length] = '\0';
  if (bytes) *bytes = length;
  return data;
}

static char* this_program(void) {
  char* path = realpath("/proc/self/exe", NULL);
  ASSERT(path, "cannot find this program: %s", strerror(errno));
  at_test_end(free, path);
  return path;
}

const char* built_file(const char* path) {
  return formatted("%s/%s", dirname(dirname(this_program())), path);
}

static size_t length_of(const char* const* list) {
  size_t length = 0;
  while (list && list[length]) ++length;
  return length;
}

// Drops the variable that `change` names from the list, and adds the change if it has a value.
static void change_environment(const char** list, const char* change) {
  const size_t name_length = strcspn(change, "=");
  const char** kept = list;
  for (; *list; ++list) {
    if (strncmp(*list, change, name_length) != 0 || (*list)[name_length] != '=') *kept++ = *list;
  }
  if (change[name_length]) *kept++ = change;
  *kept = NULL;
}

struct process start_program(const char* const* arguments, const char* const* environment) {
  size_t inherited = 0;
  while (environ[inherited]) ++inherited;
  const char** variables = poisoned((inherited + length_of(environment) + 2) * sizeof(char*));
  memcpy(variables, environ, (inherited + 1) * sizeof(char*));
  if (tested.device) change_environment(variables, formatted("KERNA_DEVICE=%s", tested.info.id));
  for (; environment && *environment; ++environment) change_environment(variables, *environment);

  struct process process = {.folder = temp_folder()};
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  const int flags = O_WRONLY | O_CREAT;
  posix_spawn_file_actions_addopen(&files, 1, formatted("%s/out", process.folder), flags, 0600);
  posix_spawn_file_actions_addopen(&files, 2, formatted("%s/err", process.folder), flags, 0600);
  const int error = posix_spawnp(&process.id, arguments[0], &files, NULL, (char* const*)arguments,
                                 (char* const*)variables);
  posix_spawn_file_actions_destroy(&files);
  ASSERT(error == 0, "cannot run %s: %s", arguments[0], strerror(error));
  return process;
}

struct process start_child(const char* name, const char* const* environment) {
  return start_program(LIST(this_program(), formatted("--child=%s", name)), environment);
}

struct outcome finish_process(struct process process) {
  int status = 0;
  ASSERT(waitpid(process.id, &status, 0) == process.id, "cannot wait: %s", strerror(errno));
  return (struct outcome){
      .exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
      .out = read_file(formatted("%s/out", process.folder), NULL),
      .err = read_file(formatted("%s/err", process.folder), NULL),
  };
}

struct outcome run_child(const char* name, const char* const* environment) {
  return finish_process(start_child(name, environment));
}
