// The time stepper's own code: a heat source that circles the unit square.
#pragma once

#include <kryloom/task.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
  int side; // of the grid
  int64_t first_row;
  double time;
} Source;

// Each writes its one array. The argument is a Source.
kry_status source_on_host(const kry_array *arrays, void *argument);
kry_status source_on_gpu(const kry_array *arrays, kry_stream stream, void *argument);

#ifdef __cplusplus
}
#endif
