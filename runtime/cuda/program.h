// What the CUDA executor has made of a fused plan: a kernel for each group, and graphs for its resident tasks.
#pragma once

#include "runtime/cuda/generate.h"
#include "runtime/cuda/kernel_cache.h"
#include "runtime/cuda/track.h"

enum { CACHED_GRAPHS = 128, FIRST_WITH_EARLY_LAUNCH = 90 };

typedef struct {
  Signature signature;
  Binary binary;
  cudaLibrary_t library; // once it is loaded
  cudaKernel_t main, end;
  int blocks_per_multiprocessor;
} Kernel;

// A CUDA graph holds addresses, sizes and literals, so it is found by them and used for no others.
typedef struct {
  XXH128_hash_t binding;
  cudaGraphExec_t graph;
  Workspace workspace;
  Fence last_run;
  uint64_t last_use;
  bool is_in_use;
} BoundGraph;

typedef struct {
  int capability, kernel_count;
  Kernel *kernels; // for each step; a loop's, if it has one, is at its beginning
  BoundGraph graphs[CACHED_GRAPHS];
  uint64_t clock;
  Fence last_use;
} Program;

[[nodiscard]] kry_status program_load(const Run *run);
void bound_graph_clear(BoundGraph *bound);

// What the steps of a task are launched with.
typedef struct {
  Run *run;
  Track *track;
  const Workspace *workspace;
  const Lanes *lanes;
  bool follows_group;   // the last thing on the first lane is a generated kernel
  cudaGraph_t *foreign; // in a capture, for each step: what the user's code launches
  int64_t loop_rows;    // the most for which a loop is one kernel
} Launcher;

// Launches a group's kernel on its lane, forking and joining as the steps around it require.
[[nodiscard]] kry_status launch_group(Launcher *launcher, int s, Work work);
[[nodiscard]] kry_status launch_group_end(Launcher *launcher, int s, Work work);
bool is_one_kernel(const Launcher *launcher, int begin);
[[nodiscard]] kry_status launch_loop(Launcher *launcher, int begin);
NodeCall describe_node(const Run *run, const Step *step, Work work);
// A step of one node that has no generated kernel. If it communicates, this leaves its end for later.
[[nodiscard]] kry_status launch_node(Launcher *launcher, const Step *step, Work work);

// The host launches the steps one by one, and calls MPI between them.
void run_directly(Run *run, Track *track);
[[nodiscard]] kry_status reserve_messages(const Run *run, Track *track);
// Makes the graph of the run's task, with its own workspace.
[[nodiscard]] kry_status capture_task(Run *run, Track *track, BoundGraph *bound);
// Around unloading kernels, which may wait for the whole device, and so spoil a capture on another thread.
void captures_pause(void);
void captures_resume(void);
// The whole task is one CUDA graph, whose loops are decided on the device.
void run_as_graph(Run *run, Track *track);
