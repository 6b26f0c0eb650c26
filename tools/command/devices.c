#include "tools/command/devices.h"

#include <stdlib.h>

#include "tools/command/json.h"
#include "tools/command/progress.h"

enum { MOST_DEVICES = 33 };

typedef struct {
  int count;
  kry_device_info devices[MOST_DEVICES];
} Findings;

static void print_json(FILE *out, int rank, const kry_device_info *info) {
  fprintf(out, "{\"rank\": %d", rank);
  json_string(out, "device", kry_device_name(info->device));
  json_integer(out, "number", info->number);
  json_string(out, "name", info->name);
  json_bool(out, "used", info->is_used);
  json_integer(out, "cores", info->cores);
  json_integer(out, "memory_bytes", info->memory_bytes);
  json_integer(out, "free_bytes", info->free_bytes);
  json_real(out, "bandwidth", info->bandwidth);
  if (info->device == KRY_DEVICE_CUDA) json_real(out, "transfer_bandwidth", info->transfer_bandwidth);
  fprintf(out, "}");
}

static void print_text(FILE *out, const kry_device_info *info) {
  bool is_gpu = info->device == KRY_DEVICE_CUDA;
  if (is_gpu)
    fprintf(out, "cuda:%-3d %s, %d multiprocessors%s\n", info->number, info->name, info->cores,
            info->is_used ? "" : "; not this rank's");
  else
    fprintf(out, "cpu      %s, %d thread%s\n", info->name, info->cores, info->cores == 1 ? "" : "s");
  fprintf(out, "         %.1f of %.1f GB free; %.1f GB/s", 1e-9 * (double)info->free_bytes,
          1e-9 * (double)info->memory_bytes, 1e-9 * info->bandwidth);
  if (is_gpu) fprintf(out, ", and %.1f GB/s from the host", 1e-9 * info->transfer_bandwidth);
  fprintf(out, "\n");
}

static void print_findings(FILE *out, bool as_json, int ranks, const Findings *all) {
  if (as_json) fprintf(out, "{\"devices\": [");
  for (int rank = 0; rank < ranks; rank++) {
    if (!as_json && ranks > 1) fprintf(out, "rank %d\n", rank);
    for (int k = 0; k < all[rank].count; k++) {
      if (as_json && rank + k > 0) fprintf(out, ", ");
      if (as_json)
        print_json(out, rank, &all[rank].devices[k]);
      else
        print_text(out, &all[rank].devices[k]);
    }
    if (!as_json && all[rank].count == 1) fprintf(out, "cuda     none\n");
  }
  if (as_json) fprintf(out, "]}\n");
}

[[nodiscard]] static kry_status survey(kry_context ctx, Findings *own) {
  for (; own->count < kry_device_count(ctx) && own->count < MOST_DEVICES; own->count++)
    KRY_TRY(kry_device_get_info(ctx, own->count, &own->devices[own->count]));
  return KRY_OK;
}

kry_status list_devices(kry_context ctx, bool as_json, FILE *out) {
  int rank = kry_context_rank(ctx), ranks = kry_context_ranks(ctx);
  Findings *all = calloc(rank == 0 ? ranks : 1, sizeof *all);
  progress_say("measuring");
  kry_status status = kry_context_agree(ctx, all ? survey(ctx, all) : kry_error(KRY_ERR_MEMORY, "out of host memory"));
  progress_stop();
  if (status == KRY_OK && ranks > 1)
    MPI_Gather(rank == 0 ? MPI_IN_PLACE : all, sizeof *all, MPI_BYTE, all, sizeof *all, MPI_BYTE, 0, MPI_COMM_WORLD);
  if (status == KRY_OK && all && rank == 0) print_findings(out, as_json, ranks, all);
  free(all);
  return status;
}
