// The folder of StarPU's measurements, of the bus and of launches. StarPU aborts on a file there that is damaged or
// that it cannot write, so it may touch the folder only while that is open: locked, checked, and with room to spare.
#pragma once

#include <limits.h>

#include <kryloom/status.h>

typedef struct {
  char name[NAME_MAX], path[PATH_MAX];
  int descriptor;    // which holds the lock
  bool is_temporary; // since the cache cannot be used; closing removes it
} ModelFolder;

[[nodiscard]] kry_status model_folder_open(bool with_gpu, ModelFolder *folder);
// False if it was temporary, or can no longer be used.
bool model_folder_reopen(ModelFolder *folder);
void model_folder_close(const ModelFolder *folder);
