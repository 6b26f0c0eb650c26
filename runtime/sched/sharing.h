// How the ranks of a node share out its cores and its GPUs.
#pragma once

#include "runtime/comm/comm.h"
#include "runtime/cpu/cores.h"

enum { NO_GPU = -1 };

// What a rank asks for.
typedef struct {
  cpu_set_t allowed;
  kry_device device;
  int named_gpu; // or NO_GPU
} Claim;

typedef struct {
  CoreShare cores;
  int gpu;       // or NO_GPU
  int gpu_users; // ranks on it, with this one
  int ranks;     // on the node
} Share;

// Collective.
[[nodiscard]] kry_status share_out(const Comm *comm, const Claim *claim, Share *share);
