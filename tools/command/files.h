// What can be known of the command's files before the library is started.
#pragma once

#include <kryloom.h>

[[nodiscard]] kry_status inspect_input(const char *path, const kry_load_options *options, kry_file_info *info);
[[nodiscard]] kry_status inspect_output(const char *path);
// `other` may be NULL.
bool are_one_file(const char *path, const char *other);
