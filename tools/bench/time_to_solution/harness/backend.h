// The interface of a solver library. Each program links main.c with one backend, which holds one system at a time.
//
// The functions are collective, and return once this rank's work has ended, or has been enqueued on a CUDA stream.
#pragma once

#include "tools/bench/time_to_solution/harness/system.h"

typedef struct {
  bool converged; // according to the library
  int iteration_count;
  int compiled_kernel_count; // at run time, since import_system began
} SolveResult;

// The level of thread support that the library needs from MPI.
extern const int required_mpi_thread_level;

// `options` selects the solver, in the backend's syntax. Returns the name and version of the library.
const char *start_backend(const char *options, bool uses_gpu);
// Creates the library's matrix and vectors. `system` stays valid until destroy_solver.
void import_system(const System *system);
// `max_iterations` is 0 for the limit that the options or the library set.
void set_up_solver(double rtol, int max_iterations);
// Solves from a zero initial guess into system->solution.
SolveResult solve_system(const System *system);
// Destroys what import_system and set_up_solver created.
void destroy_solver(void);
void stop_backend(void);
