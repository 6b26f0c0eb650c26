#include "tools/command/files.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

kry_status inspect_input(const char *path, const kry_load_options *options, kry_file_info *info) {
  struct stat facts;
  if (stat(path, &facts) == 0 && (S_ISFIFO(facts.st_mode) || S_ISSOCK(facts.st_mode)))
    return kry_error(KRY_ERR_FILE, "%s: a pipe cannot be used, since the file is read more than once", path);
  return kry_file_get_info_with(path, options, info);
}

kry_status inspect_output(const char *path) {
  struct stat facts;
  bool exists = stat(path, &facts) == 0;
  if (exists && !S_ISREG(facts.st_mode))
    return kry_error(KRY_ERR_FILE, "%s: cannot be written: it is not a regular file", path);
  char copy[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", path);
  if (access(dirname(copy), W_OK | X_OK) != 0 || (exists && access(path, W_OK) != 0))
    return kry_error(KRY_ERR_FILE, "%s: cannot be written: %s", path, strerror(errno));
  return KRY_OK;
}

bool are_one_file(const char *path, const char *other) {
  struct stat first, second;
  if (!other || stat(path, &first) != 0 || stat(other, &second) != 0) return false;
  return first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
