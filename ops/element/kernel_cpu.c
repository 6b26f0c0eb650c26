// An element kernel on the CPU: LANES elements at a time, whose entries at a node or a point lie side by side.
#include <stdlib.h>

#include "ops/element/lanes.h"
#include "runtime/cpu/team.h"

typedef struct {
  const KernelShape *shape;
  FieldAddress addresses[MAX_FIELDS];
  const void *context;
  atomic_bool lacked_memory;
} Job;

typedef struct {
  const Job *job;
  int64_t elements[LANES]; // past the last, that again
  int count;
  Lanes *at_points[MAX_FIELDS];
  Lanes *probes[MAX_FIELDS]; // for a transpose: what the function sees of an active field
  Lanes *at_nodes, *room;
  Prefetch prefetch;
} Batch;

static inline double load(const void *data, int64_t at, kry_type type) {
  return type == KRY_F64 ? ((const double *)data)[at] : ((const float *)data)[at];
}

static inline void read_indexed(const Batch *batch, const KernelField *field, FieldAddress address, kry_type type,
                                Lanes *entries) {
  int64_t count = (int64_t)field->nodes * field->components;
  for (int lane = 0; lane < LANES; lane++) {
    const int *indices = address.indices + batch->elements[lane] * count;
    for (int64_t k = 0; k < count; k++) {
      int row = indices[k];
      entries[k][lane] = row >= 0             ? load(address.data, row, type)
                         : row == NO_NODE_ROW ? 0
                                              : load(address.ghosts, ~row, type);
    }
  }
}

static inline int64_t first_row(const Batch *batch, FieldAddress address, int lane, int component) {
  return batch->elements[lane] * address.element_stride + component * address.component_stride;
}

static inline void read_strided(const Batch *batch, const KernelField *field, FieldAddress address, kry_type type,
                                int64_t node_stride, Lanes *restrict entries) {
  for (int c = 0; c < field->components; c++, entries += field->nodes) {
    int64_t rows[LANES];
    for (int lane = 0; lane < LANES; lane++) rows[lane] = first_row(batch, address, lane, c);
    double *restrict side_by_side = (double *)entries;
    for (int64_t n = 0; n < field->nodes; n++)
      for (int lane = 0; lane < LANES; lane++)
        side_by_side[n * LANES + lane] = load(address.data, rows[lane] + n * node_stride, type);
  }
}

// Flattened, so that the commonest cases are constants in their loops.
VECTORISED __attribute__((flatten)) static void read_entries(const Batch *batch, const KernelField *field,
                                                             FieldAddress address, Lanes *entries) {
  bool is_double = field->type == KRY_F64;
  if (field->is_indexed && is_double)
    read_indexed(batch, field, address, KRY_F64, entries);
  else if (field->is_indexed)
    read_indexed(batch, field, address, KRY_F32, entries);
  else if (is_double && address.node_stride == 1)
    read_strided(batch, field, address, KRY_F64, 1, entries);
  else
    read_strided(batch, field, address, field->type, address.node_stride, entries);
}

static void write_component(const Batch *batch, const KernelField *field, FieldAddress address, int c,
                            const Lanes *entries) {
  bool is_plain = field->type == KRY_F64 && address.node_stride == 1 && !field->adds;
  for (int lane = 0; lane < batch->count; lane++) {
    int64_t row = first_row(batch, address, lane, c);
    for (int n = 0; n < field->nodes && is_plain; n++) ((double *)address.data)[row + n] = entries[n][lane];
    for (int n = 0; n < field->nodes && !is_plain; n++, row += address.node_stride)
      value_store(value_real(entries[n][lane] + (field->adds ? load(address.data, row, field->type) : 0)), address.data,
                  row, field->type);
  }
}

static void read_field(Batch *batch, int f) {
  const KernelField *field = &batch->job->shape->fields[f];
  int64_t points = batch->job->shape->points;
  if (field->evaluation == KRY_EVALUATE_WEIGHTS) return;
  read_entries(batch, field, batch->job->addresses[f], field_has_basis(field) ? batch->at_nodes : batch->at_points[f]);
  for (int64_t c = 0; c < field->components && field_has_basis(field); c++)
    lanes_evaluate(field, batch->at_nodes + c * field->nodes, batch->at_points[f] + c * points,
                   field->components * points, batch->room, &batch->prefetch);
}

static void write_field(Batch *batch, int f) {
  const KernelField *field = &batch->job->shape->fields[f];
  int64_t points = batch->job->shape->points;
  for (int c = 0; c < field->components; c++) {
    const Lanes *entries = batch->at_points[f] + c * points;
    if (field_has_basis(field))
      lanes_evaluate_transpose(field, entries, field->components * points, batch->at_nodes, batch->room,
                               &batch->prefetch);
    write_component(batch, field, batch->job->addresses[f], c, field_has_basis(field) ? batch->at_nodes : entries);
  }
}

static int64_t entries_of(const KernelShape *shape, int f) {
  return (int64_t)shape->function->fields[f].size * shape->points;
}

static void call_function(const Batch *batch) {
  const KernelShape *shape = batch->job->shape;
  double *arrays[MAX_FIELDS];
  for (int f = 0; f < shape->function->field_count; f++)
    arrays[f] = (double *)(batch->probes[f] ? batch->probes[f] : batch->at_points[f]);
  pointwise_call(shape->function, batch->job->context, shape->points * LANES, (const double *const *)arrays,
                 arrays + shape->function->input_count);
}

// An entry of the transposed function is what the function makes of a 1 there, weighted by the incoming entries.
static void probe(const Batch *batch, Lanes *input, Lanes *result) {
  const KernelShape *shape = batch->job->shape;
  for (int point = 0; point < shape->points; point++) input[point] = (Lanes){0} + 1;
  call_function(batch);
  memset(input, 0, shape->points * sizeof *input);
  memset(result, 0, shape->points * sizeof *result);
  for (int f = shape->function->input_count; f < shape->function->field_count; f++)
    for (int64_t at = 0; batch->probes[f] && at < entries_of(shape, f); at++)
      result[at % shape->points] += batch->probes[f][at] * batch->at_points[f][at];
}

// The largest field whose elements lie one after another.
static Prefetch plan_prefetch(const Job *job, int64_t next) {
  Prefetch best = {0};
  for (int f = 0; f < job->shape->function->field_count; f++) {
    const KernelField *field = &job->shape->fields[f];
    if (field->use != FIELD_READ || field->is_indexed ||
        field->strides.element != (int64_t)field->nodes * field->components)
      continue;
    int64_t bytes = field->strides.element * type_size(field->type), count = min64(LANES, job->shape->elements - next);
    const char *data = job->addresses[f].data;
    if (count * bytes > best.end - best.next) best = (Prefetch){data + next * bytes, data + (next + count) * bytes};
  }
  return best;
}

static void run_batch(Batch *batch, int64_t first) {
  const KernelShape *shape = batch->job->shape;
  batch->count = (int)min64(LANES, shape->elements - first);
  for (int lane = 0; lane < LANES; lane++) batch->elements[lane] = first + min64(lane, batch->count - 1);
  for (int f = 0; f < shape->function->field_count; f++)
    if (shape->fields[f].use == FIELD_READ) read_field(batch, f);
  batch->prefetch = plan_prefetch(batch->job, first + LANES);
  if (!shape->is_transposed) call_function(batch);
  for (int f = 0; f < shape->function->input_count; f++)
    for (int64_t at = 0; batch->probes[f] && at < entries_of(shape, f); at += shape->points)
      probe(batch, batch->probes[f] + at, batch->at_points[f] + at);
  for (int f = 0; f < shape->function->field_count; f++)
    if (shape->fields[f].use == FIELD_WRITTEN) write_field(batch, f);
}

// Returns the memory, which the caller frees.
static Lanes *make_room(Batch *batch) {
  const KernelShape *shape = batch->job->shape;
  int64_t at_points = 0, at_nodes = 0, room = 0;
  for (int f = 0; f < shape->function->field_count; f++) {
    const KernelField *field = &shape->fields[f];
    at_points += entries_of(shape, f) * (shape->is_transposed && field->is_active ? 2 : 1);
    if (field_has_basis(field)) at_nodes = max64(at_nodes, (int64_t)field->nodes * field->components);
    if (field_has_basis(field)) room = max64(room, basis_room(field->basis));
  }
  Lanes *memory = aligned_alloc(sizeof(Lanes), (at_points + at_nodes + room) * sizeof(Lanes)), *next = memory;
  for (int f = 0; f < shape->function->field_count && memory; f++) {
    const KernelField *field = &shape->fields[f];
    batch->at_points[f] = next;
    for (int point = 0; field->evaluation == KRY_EVALUATE_WEIGHTS && point < shape->points; point++)
      next[point] = (Lanes){0} + field->basis->weights[point];
    next += entries_of(shape, f);
    if (!shape->is_transposed || !field->is_active) continue;
    batch->probes[f] = memset(next, 0, entries_of(shape, f) * sizeof *next);
    next += entries_of(shape, f);
  }
  batch->at_nodes = next;
  batch->room = memory ? next + at_nodes : NULL;
  return memory;
}

static void run_part(void *argument, int part, int parts) {
  Job *job = argument;
  Batch batch = {job};
  Lanes *memory = make_room(&batch);
  if (!memory) job->lacked_memory = true;
  int64_t batches = memory ? divide_up(job->shape->elements, LANES) : 0;
  for (int64_t number = batches * part / parts; number < batches * (part + 1) / parts; number++)
    run_batch(&batch, number * LANES);
  free(memory);
}

kry_status kernel_on_cpu(const OpaqueCall *call) {
  enum { ROWS_LIKE_A_POINT = 4 };
  const ElementKernel *kernel = call->argument;
  Job job = {&kernel->shape, .context = kernel_operands(call)[KERNEL_CONTEXT].data};
  for (int f = 0; f < job.shape->function->field_count; f++) job.addresses[f] = field_address(call, f);
  team_run(team_parts_for(job.shape->elements * job.shape->points * ROWS_LIKE_A_POINT), run_part, &job);
  return job.lacked_memory ? out_of_memory() : KRY_OK;
}
