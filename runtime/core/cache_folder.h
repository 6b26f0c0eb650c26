// Where the library keeps what it can make again.
#pragma once

#include <limits.h>
#include <sys/stat.h>

// Creates the folder `name` in $KRY_CACHE_DIR, or else in the user's cache, gives its path, and opens it. -1 if there
// is none, or if someone else could write to it: kernels are loaded from there. It may be read-only.
int cache_folder_open(const char *name, char path[PATH_MAX]);
// Whether only this user can write to it.
bool is_trusted(const struct stat *facts);
