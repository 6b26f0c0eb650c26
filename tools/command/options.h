// The options that the command knows.
#pragma once

#include "tools/command/arguments.h"

enum {
  FOR_SOLVE = 1 << JOB_SOLVE,
  FOR_INFO = 1 << JOB_INFO,
  FOR_CONVERT = 1 << JOB_CONVERT,
  FOR_WRITING = FOR_SOLVE | FOR_CONVERT,
  FOR_MATRICES = FOR_WRITING | FOR_INFO,
  FOR_ALL = FOR_MATRICES | 1 << JOB_DEVICES,
};

typedef struct {
  const char *name;
  const char *value; // NULL for a flag
  const char *meaning;
  unsigned jobs;
} Option;

// Also behind the prefixes of nested solvers. An unknown one is an error that suggests the nearest.
[[nodiscard]] kry_status find_option(const char *typed, const Option **option);
