// What the command prints, as text or JSON.
#pragma once

#include <stdio.h>

#include "tools/command/problem.h"

typedef struct {
  kry_mat_info matrix;
  kry_mat_facts facts; // only for info
  const char *method, *preconditioner;
  const char *devices; // the kinds, with rank 0's first
  int ranks;
  int64_t rows_on_gpus, gpu_bytes; // of all ranks
  const char *profile;             // as JSON, or NULL
  kry_solve_result result;         // of the worst column
  kry_solve_result *columns;       // which the caller frees
  int64_t column_count;
  kry_plan_info plan;
  double setup_seconds, solve_seconds;
} Outcome;

void report_solve(FILE *out, bool as_json, const Problem *problem, const Outcome *outcome);
void report_info(FILE *out, bool as_json, const Problem *problem, const Outcome *outcome);
// Only as JSON: otherwise a conversion is silent.
void report_conversion(FILE *out, bool as_json, const Problem *problem, const Outcome *outcome);
