// The team: helper threads that one task at a time borrows, for the cores that no other task is using.
//
// Work is always cut into the same parts, whoever ends up running them. So results do not depend on whether the team
// was free.
#pragma once

#include <stdint.h>

#include "runtime/cpu/cores.h"

typedef void PartFunction(void *argument, int part, int parts);

void team_start(const Cores *cores, int thread_count);
void team_stop(void);
int team_size(void);

// How many parts to cut this many rows into.
int team_parts_for(int64_t rows);
// The same for rows that may be long.
int team_parts_for_entries(int64_t rows, int64_t entries);
// Where a part starts; part `parts` starts at the end. All but the end are multiples of 32.
int64_t part_start(int64_t rows, int part, int parts);

// Runs the function for each part, at most team_size() of them, and returns when all have ended.
void team_run(int parts, PartFunction *function, void *argument);

// Around a task, which takes one core from the others' team. A long one keeps the team once a run has got it.
void team_enter(bool is_long);
void team_leave(void);

// Around a caller's wait. Ranks that divide their cores would otherwise wake on each other's, and a caller that then
// spins in MPI holds up that rank's worker for a whole time slice.
typedef struct {
  bool is_confined;
  cpu_set_t former_cpus;
} Confinement;

Confinement team_confine_caller(void);
void team_free_caller(const Confinement *confinement);
