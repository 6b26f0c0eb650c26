// A file is a checksum followed by the binary, and appears by a rename, so it is whole or is ignored.
#include "runtime/cuda/kernel_cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime/core/cache_folder.h"
#include "runtime/core/common.h"

enum { MAX_FILES = 4096, MAX_FILE_BYTES = 1 << 28 };

static int open_folder(void) {
  char path[PATH_MAX];
  return cache_folder_open("kernels-1", path);
}

typedef struct {
  char text[33];
} Name;

static Name name_of(XXH128_hash_t key) {
  Name name;
  snprintf(name.text, sizeof name.text, "%016llx%016llx", (unsigned long long)key.high64,
           (unsigned long long)key.low64);
  return name;
}

static XXH64_hash_t checksum_of(XXH128_hash_t key, Binary binary) {
  return XXH3_64bits_withSeed(binary.data, binary.bytes, key.low64);
}

static bool read_binary(int file, XXH128_hash_t key, Binary *binary) {
  struct stat facts;
  XXH64_hash_t checksum;
  if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || !is_trusted(&facts)) return false;
  if (facts.st_size <= (off_t)sizeof checksum || facts.st_size >= MAX_FILE_BYTES) return false;
  size_t bytes = facts.st_size - sizeof checksum;
  Binary found = {malloc(bytes), bytes};
  bool is_sound = found.data && read(file, &checksum, sizeof checksum) == sizeof checksum &&
                  read(file, found.data, bytes) == (ssize_t)bytes && checksum == checksum_of(key, found);
  if (is_sound)
    *binary = found;
  else
    free(found.data);
  return is_sound;
}

bool kernel_cache_load(XXH128_hash_t key, Binary *binary) {
  int folder = open_folder();
  if (folder < 0) return false;
  // Opening a pipe would wait for ever.
  int file = openat(folder, name_of(key).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  close(folder);
  if (file < 0) return false;
  bool is_sound = read_binary(file, key, binary);
  futimens(file, NULL);
  close(file);
  return is_sound;
}

static void write_binary(int folder, XXH128_hash_t key, Binary binary) {
  Name name = name_of(key);
  char unfinished[NAME_MAX];
  snprintf(unfinished, sizeof unfinished, "%s.%lld", name.text, (long long)nanoseconds_now());
  int file = openat(folder, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (file < 0) return;
  XXH64_hash_t checksum = checksum_of(key, binary);
  bool is_written = write(file, &checksum, sizeof checksum) == sizeof checksum &&
                    write(file, binary.data, binary.bytes) == (ssize_t)binary.bytes;
  if (close(file) != 0 || !is_written || renameat(folder, unfinished, folder, name.text) != 0)
    unlinkat(folder, unfinished, 0);
}

void kernel_cache_store(XXH128_hash_t key, Binary binary) {
  int folder = open_folder();
  if (folder < 0) return;
  write_binary(folder, key, binary);
  close(folder);
}

typedef struct {
  time_t last_use;
  char name[NAME_MAX + 1];
} CachedFile;

static int by_last_use(const void *left, const void *right) {
  time_t a = ((const CachedFile *)left)->last_use, b = ((const CachedFile *)right)->last_use;
  return (a > b) - (a < b);
}

void kernel_cache_trim(void) {
  int descriptor = open_folder();
  if (descriptor < 0) return;
  DIR *folder = fdopendir(descriptor);
  if (!folder) {
    close(descriptor);
    return;
  }
  CachedFile *files = NULL;
  int count = 0, capacity = 0;
  for (struct dirent *entry; (entry = readdir(folder)) && reserve(&files, &capacity, count + 1, sizeof *files);)
    if (entry->d_name[0] != '.') snprintf(files[count++].name, sizeof files->name, "%s", entry->d_name);

  if (count > MAX_FILES) {
    struct stat facts;
    for (int k = 0; k < count; k++)
      files[k].last_use = fstatat(dirfd(folder), files[k].name, &facts, 0) == 0 ? facts.st_mtime : 0;
    qsort(files, count, sizeof *files, by_last_use);
    for (int k = 0; k < count - MAX_FILES * 3 / 4; k++) unlinkat(dirfd(folder), files[k].name, 0);
  }
  free(files);
  closedir(folder);
}
