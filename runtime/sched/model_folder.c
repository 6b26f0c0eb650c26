// Closing leaves a seal, with a checksum of all the files. A folder that does not match its seal is emptied.
#include "runtime/sched/model_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <starpu_config.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "runtime/core/cache_folder.h"
#include "runtime/core/common.h"

// A folder with a larger file is emptied too, which bounds the history.
enum { MOST_FILE_BYTES = 1 << 20, SPARE_BYTES = 64 << 10 };
// StarPU cuts off longer paths. Those of its files have this much after the folder's, besides the host's name.
enum { STARPU_PATH_BYTES = 256, OWN_PATH_BYTES = 32 };

// A StarPU without assertions goes on without the measurements that it could not write.
#ifdef STARPU_NO_ASSERT
static const bool starts_on_a_full_disk = true;
#else
static const bool starts_on_a_full_disk = false;
#endif

static const char seal_name[] = "seal";

typedef bool Visitor(int folder, const char *name, bool is_folder, void *argument);

// Visits all that is below, a folder after its contents, until a visit fails. It follows no link.
static bool visit_below(int parent, const char *name, Visitor *visit, void *argument) {
  int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (folder < 0) return false;
  DIR *entries = fdopendir(folder);
  if (!entries) {
    close(folder);
    return false;
  }
  bool goes_on = true;
  for (const struct dirent *entry; goes_on && (entry = readdir(entries));) {
    if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
    struct stat facts;
    bool is_folder = fstatat(folder, entry->d_name, &facts, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(facts.st_mode);
    if (is_folder) goes_on = visit_below(folder, entry->d_name, visit, argument);
    if (goes_on) goes_on = visit(folder, entry->d_name, is_folder, argument);
  }
  closedir(entries);
  return goes_on;
}

static bool remove_entry(int folder, const char *name, bool is_folder, void *unused) {
  return unlinkat(folder, name, is_folder ? AT_REMOVEDIR : 0) == 0;
}

// A sum, since the files come in any order. It fails on whatever StarPU could not write to.
static bool add_to_checksum(int folder, const char *name, bool is_folder, void *argument) {
  XXH64_hash_t *checksum = argument;
  if (is_folder) return faccessat(folder, name, W_OK, 0) == 0;
  if (strcmp(name, seal_name) == 0) return true;
  int file = openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  char bytes[4096];
  XXH64_hash_t hash = XXH3_64bits(name, strlen(name));
  ssize_t length = 0;
  for (size_t total = 0; total < MOST_FILE_BYTES && (length = read(file, bytes, sizeof bytes)) > 0; total += length)
    hash = XXH3_64bits_withSeed(bytes, length, hash);
  close(file);
  *checksum += hash;
  return length == 0;
}

static bool is_sealed(int folder) {
  int seal = openat(folder, seal_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (seal < 0) return false;
  XXH64_hash_t sealed, checksum = 0;
  bool was_read = read(seal, &sealed, sizeof sealed) == sizeof sealed;
  close(seal);
  return was_read && visit_below(folder, ".", add_to_checksum, &checksum) && checksum == sealed;
}

// By trying, since a quota shows in no other way.
static bool has_room(int folder) {
  static const char name[] = "room";
  int file = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return false;
  bool was_given = posix_fallocate(file, 0, SPARE_BYTES) == 0;
  bool was_kept = close(file) == 0;
  unlinkat(folder, name, 0);
  return was_given && was_kept;
}

// StarPU does not notice a write that fails, so its files count as whole only if there is still room.
static void renew_seal(int folder) {
  XXH64_hash_t checksum = 0;
  unlinkat(folder, seal_name, 0);
  if (!has_room(folder) || !visit_below(folder, ".", add_to_checksum, &checksum)) return;
  int seal = openat(folder, seal_name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (seal < 0) return;
  if (write(seal, &checksum, sizeof checksum) != sizeof checksum) unlinkat(folder, seal_name, 0);
  close(seal);
}

static bool suits_starpu(const char *path) {
  return strlen(path) + HOST_NAME_MAX + OWN_PATH_BYTES < STARPU_PATH_BYTES;
}

static bool open_in_cache(ModelFolder *folder) {
  int descriptor = folder->descriptor = cache_folder_open(folder->name, folder->path);
  if (descriptor < 0) return false;
  flock(descriptor, LOCK_EX);
  bool is_sound = is_sealed(descriptor) || visit_below(descriptor, ".", remove_entry, NULL);
  if (is_sound && suits_starpu(folder->path) && has_room(descriptor)) return true;
  close(descriptor);
  return false;
}

static bool open_temporary(const char *parent, bool needs_room, ModelFolder *folder) {
  if (!parent || !*parent) return false;
  snprintf(folder->path, sizeof folder->path, "%s/kryloom-XXXXXX", parent);
  if (!suits_starpu(folder->path) || !mkdtemp(folder->path)) return false;
  folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder->descriptor >= 0 && (!needs_room || has_room(folder->descriptor))) return true;
  if (folder->descriptor >= 0) close(folder->descriptor);
  rmdir(folder->path);
  return false;
}

static bool open_any_temporary(bool needs_room, ModelFolder *folder) {
  const char *const parents[] = {getenv("TMPDIR"), "/tmp", "/dev/shm"};
  for (int k = 0; k < LENGTH(parents); k++)
    if (open_temporary(parents[k], needs_room, folder)) return true;
  return false;
}

// Each host has its own, since the lock does not reach the others that share a home.
kry_status model_folder_open(bool with_gpu, ModelFolder *folder) {
  char host[HOST_NAME_MAX + 1] = "";
  gethostname(host, HOST_NAME_MAX);
  snprintf(folder->name, sizeof folder->name, "models-%s-%.*s", with_gpu ? "gpu" : "cpu", (int)strcspn(host, "./"),
           host);
  folder->is_temporary = !open_in_cache(folder);
  if (!folder->is_temporary || open_any_temporary(true, folder)) return KRY_OK;
  if (starts_on_a_full_disk && open_any_temporary(false, folder)) return KRY_OK;
  return kry_error(KRY_ERR_RUNTIME, "StarPU needs a folder that it can write to; name one in KRY_CACHE_DIR");
}

// StarPU keeps the path that it started with, and the environment may give another by now.
bool model_folder_reopen(ModelFolder *folder) {
  ModelFolder former = *folder;
  if (folder->is_temporary || !open_in_cache(folder)) return false;
  if (strcmp(former.path, folder->path) == 0) return true;
  model_folder_close(folder);
  return false;
}

void model_folder_close(const ModelFolder *folder) {
  if (folder->is_temporary) {
    visit_below(folder->descriptor, ".", remove_entry, NULL);
    rmdir(folder->path);
  } else if (!is_sealed(folder->descriptor)) {
    renew_seal(folder->descriptor);
  }
  // A child that another thread has forked meanwhile would keep the lock.
  flock(folder->descriptor, LOCK_UN);
  close(folder->descriptor);
}
