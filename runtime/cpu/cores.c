#include "runtime/cpu/cores.h"

#include <hwloc.h>

// Numbers the cores of the allowed hardware threads in the machine's order, and returns how many there are.
static int number_cores(const cpu_set_t *allowed, int core_of[CPU_SETSIZE]) {
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) core_of[cpu] = -1;
  int count = 0;
  hwloc_topology_t topology;
  if (hwloc_topology_init(&topology) == 0) {
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_obj_t thread = NULL, last_core = NULL;
    int loaded = hwloc_topology_load(topology);
    while (loaded == 0 && (thread = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, thread))) {
      if (thread->os_index >= CPU_SETSIZE || !CPU_ISSET(thread->os_index, allowed)) continue;
      hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(topology, HWLOC_OBJ_CORE, thread);
      count += !core || core != last_core;
      last_core = core;
      core_of[thread->os_index] = count - 1;
    }
    hwloc_topology_destroy(topology);
  }
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, allowed) && core_of[cpu] < 0) core_of[cpu] = count++;
  return count;
}

static void find_range(int total, CoreShare share, int *first, int *end) {
  if (share.gpu_only < share.count && share.gpu_only < total) {
    total -= share.gpu_only;
    share.count -= share.gpu_only;
    share.number -= share.gpu_only_before;
    if (share.is_gpu_only) {
      *first = total + share.gpu_only_before;
      *end = *first + 1;
      return;
    }
  }
  *first = total * share.number / share.count;
  *end = total * (share.number + 1) / share.count;
  if (*end == *first) ++*end;
}

Cores cores_divide(const cpu_set_t *allowed, CoreShare share) {
  int core_of[CPU_SETSIZE], first, end;
  find_range(number_cores(allowed, core_of), share, &first, &end);

  Cores cores = {.count = end - first < MAX_THREADS ? end - first : MAX_THREADS, .are_divided = share.count > 1};
  for (int cpu = CPU_SETSIZE - 1; cpu >= 0; cpu--) {
    if (core_of[cpu] < first || core_of[cpu] >= first + cores.count) continue;
    CPU_SET(cpu, &cores.all);
    cores.cpu[core_of[cpu] - first] = cpu;
  }
  return cores;
}
