#include "runtime/cpu/survey.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "runtime/core/common.h"
#include "runtime/core/status.h"
#include "runtime/cpu/team.h"

enum { BYTES_FOR_A_THREAD = 64 << 20, MOST_BYTES = 256 << 20, ROUNDS = 4 };

// What follows the colon, on the first line of a file in /proc that starts with `key`; or "".
static void read_field(const char *path, const char *key, char *value, size_t size) {
  char line[256];
  FILE *file = fopen(path, "re");
  *value = '\0';
  while (file && !*value && fgets(line, sizeof line, file)) {
    const char *colon = strncmp(line, key, strlen(key)) == 0 ? strchr(line, ':') : NULL;
    const char *start = colon ? colon + 1 + strspn(colon + 1, " \t") : "";
    snprintf(value, size, "%.*s", (int)strcspn(start, "\n"), start);
  }
  if (file) fclose(file);
}

typedef struct {
  double *x, *y;
  int64_t length;
} Arrays;

static void fill_part(void *argument, int part, int parts) {
  const Arrays *arrays = argument;
  for (int64_t k = part_start(arrays->length, part, parts); k < part_start(arrays->length, part + 1, parts); k++)
    arrays->x[k] = arrays->y[k] = 1;
}

// It writes only what it has read, so that no traffic goes uncounted.
VECTORISED static void add_part(void *argument, int part, int parts) {
  const Arrays *arrays = argument;
  int64_t first = part_start(arrays->length, part, parts), end = part_start(arrays->length, part + 1, parts);
  double *restrict y = arrays->y;
  const double *restrict x = arrays->x;
  for (int64_t k = first; k < end; k++) y[k] += x[k];
}

[[nodiscard]] static kry_status measure(size_t bytes, double *bandwidth) {
  char *memory = mmap(NULL, 2 * bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return out_of_memory();
  madvise(memory, 2 * bytes, MADV_HUGEPAGE);
  Arrays arrays = {(double *)memory, (double *)(memory + bytes), (int64_t)(bytes / sizeof(double))};
  team_run(team_size(), fill_part, &arrays);
  for (int round = 0; round < ROUNDS; round++) {
    double began = seconds_now();
    team_run(team_size(), add_part, &arrays);
    *bandwidth = fmax(*bandwidth, 3 * (double)bytes / (seconds_now() - began));
  }
  munmap(memory, 2 * bytes);
  return KRY_OK;
}

kry_status cpu_survey(kry_device_info *info) {
  *info = (kry_device_info){KRY_DEVICE_CPU, .cores = team_size(), .memory_bytes = (int64_t)physical_memory()};
  read_field("/proc/cpuinfo", "model name", info->name, sizeof info->name);
  char kilobytes[32];
  read_field("/proc/meminfo", "MemAvailable", kilobytes, sizeof kilobytes);
  info->free_bytes = *kilobytes ? (int64_t)(1024 * parse_real(kilobytes, NULL)) : info->memory_bytes;
  return measure(min64((int64_t)BYTES_FOR_A_THREAD * (team_size() + 1), MOST_BYTES), &info->bandwidth);
}
