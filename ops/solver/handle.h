#pragma once

#include "ops/solver/frame.h"

struct kry_solve_s {
  kry_context ctx;   // its own, so that it outlasts the caller's and is never recording
  kry_scalar report; // a copy: the solver's is overwritten by its next solve
  kry_ticket ticket; // 0 for a recorded one
  kry_device device;
  bool is_polling, is_fetched;
  unsigned monitors;
  char prefix[PREFIX_SIZE];
  int64_t columns, history_length, report_length;
  double values[]; // the report's
};

[[nodiscard]] kry_status handle_create(kry_context ctx, kry_solver solver, int64_t columns, int64_t history_length,
                                       kry_solve_handle *solve);
