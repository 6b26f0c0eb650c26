#include "runtime/core/cache_folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void make_folders(char *path) {
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  mkdir(path, 0700);
}

bool is_trusted(const struct stat *facts) {
  return facts->st_uid == geteuid() && !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

// What is judged is what was opened, so whoever can write to its parent cannot put another in its place.
static int open_if_trusted(const char *path) {
  int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  struct stat facts;
  if (folder < 0 || (fstat(folder, &facts) == 0 && is_trusted(&facts))) return folder;
  close(folder);
  return -1;
}

int cache_folder_open(const char *name, char path[PATH_MAX]) {
  static const struct {
    const char *variable, *below;
  } places[] = {{"KRY_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/kryloom"}, {"HOME", "/.cache/kryloom"}};

  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    const char *base = getenv(places[i].variable);
    if (!base || !*base) continue;
    if (snprintf(path, PATH_MAX, "%s%s/%s", base, places[i].below, name) >= PATH_MAX) return -1;
    make_folders(path);
    return open_if_trusted(path);
  }
  return -1;
}
