#include "runtime/sched/sharing.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runtime/core/common.h"
#include "runtime/data/gpu.h"

// Also gives how many ranks before this one take a GPU in turn.
static CoreShare share_cores(const Claim *own, Neighbours neighbours, int *gpu_turn) {
  const Claim *claims = neighbours.items;
  if (!claims) {
    bool is_unbound = CPU_COUNT(&own->allowed) >= sysconf(_SC_NPROCESSORS_ONLN);
    *gpu_turn = neighbours.own;
    return is_unbound ? (CoreShare){neighbours.own, neighbours.count} : (CoreShare){0, 1};
  }
  CoreShare share = {.is_gpu_only = own->device == KRY_DEVICE_CUDA};
  for (int rank = 0; rank < neighbours.count; rank++) {
    bool is_before = rank < neighbours.own, is_gpu_only = claims[rank].device == KRY_DEVICE_CUDA;
    *gpu_turn += is_before && claims[rank].device != KRY_DEVICE_CPU;
    if (!CPU_EQUAL(&claims[rank].allowed, &own->allowed)) continue;
    share.count++;
    share.number += is_before;
    share.gpu_only += is_gpu_only;
    share.gpu_only_before += is_gpu_only && is_before;
  }
  return share;
}

// Not by their numbers, since each rank may have been shown other GPUs.
[[nodiscard]] static kry_status count_gpu_users(const Comm *comm, Share *share) {
  GpuFacts own = share->gpu == NO_GPU || comm->ranks == 1 ? (GpuFacts){0} : gpu_facts(share->gpu);
  Neighbours neighbours;
  KRY_TRY(comm_gather_on_node(comm, &own, sizeof own, &neighbours));
  const GpuFacts *all = neighbours.items;
  share->gpu_users = 1;
  for (int rank = 0; rank < neighbours.count && all && own.bytes > 0; rank++)
    share->gpu_users += rank != neighbours.own && memcmp(all[rank].identity, own.identity, sizeof own.identity) == 0;
  free(neighbours.items);
  return KRY_OK;
}

kry_status share_out(const Comm *comm, const Claim *claim, Share *share) {
  Neighbours neighbours;
  KRY_TRY(comm_gather_on_node(comm, claim, sizeof *claim, &neighbours));
  int turn = 0, gpus = claim->device == KRY_DEVICE_CPU ? 0 : gpu_count();
  *share = (Share){share_cores(claim, neighbours, &turn), NO_GPU, .ranks = neighbours.count};
  free(neighbours.items);
  kry_status status = KRY_OK;
  if (gpus > 0 && claim->named_gpu >= gpus)
    status = kry_error(KRY_ERR_DEVICE, "-kry_device cuda:%d: the GPUs here are numbered from 0 to %d", claim->named_gpu,
                       gpus - 1);
  KRY_TRY(comm_agree(comm, status));
  if (gpus > 0) share->gpu = claim->named_gpu == NO_GPU ? turn % gpus : claim->named_gpu;
  return count_gpu_users(comm, share);
}
