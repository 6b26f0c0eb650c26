#include "runtime/sched/place.h"

#include <math.h>

#include "runtime/cuda/executor.h"
#include "runtime/data/gpu.h"
#include "runtime/data/handle.h"

// Data moves once the launches that stayed have lost as much time as the move takes, so it cannot shuttle to and fro.
// What is used twice is mostly used many times, so its first move comes this many times sooner.
static constexpr double eagerness = 32;
static constexpr double seconds_worth_booking = 100e-6;

static atomic_bool is_tracking;

void placement_start(void) {
  is_tracking = gpu_is_present();
}

void placement_stop(void) {
  is_tracking = false;
  bookings_forget();
  forecasts_forget();
}

kry_device kry_context_device_for(kry_context ctx, kry_layout layout) {
  if (!ctx) return KRY_DEVICE_CPU;
  if (ctx->device != KRY_DEVICE_AUTO) return ctx->device;
  while (layout && layout->placed_like) layout = layout->placed_like;
  if (!layout || !gpu_is_present()) return KRY_DEVICE_CPU;
  Workload workload = usual_workload(kry_layout_local_rows(layout), layout->ranks > 1);
  Guess cpu = guess(&workload, USUAL_TURNS, false), gpu = guess(&workload, USUAL_TURNS, true);
  return gpu.busy + gpu.overhead < cpu.busy + cpu.overhead ? KRY_DEVICE_CUDA : KRY_DEVICE_CPU;
}

// StarPU knows of evictions and of the user's arrays, but not of launches that have yet to run.
static bool is_on(const Buffer *buffer, bool on_gpu) {
  const bool *expected = buffer->residence.is_on;
  bool is_known = (expected[false] || expected[true]) && (buffer->launches > 0 || buffer->kind == BUFFER_SCALAR);
  return is_known ? expected[on_gpu] : handle_is_valid(buffer, on_gpu);
}

static double seconds_to_move(const Graph *graph, const Plan *plan, bool to_gpu, Choice *choice) {
  double seconds = 0;
  Buffer *anchor = NULL;
  for (const Access *access = plan->whole.accesses; access < plan->whole.accesses + plan->whole.access_count;
       access++) {
    Buffer *buffer = buffer_storage(graph->buffers[access->slot]);
    if (!buffer_has_entries(buffer) || is_on(buffer, to_gpu)) continue;
    if ((access->reads || !access->overwrites) && !buffer->fresh) seconds += guess_transfer(buffer, to_gpu);
    if (!anchor || buffer->bytes > anchor->bytes) anchor = buffer;
  }
  choice->anchors[to_gpu] = anchor;
  if (to_gpu && anchor && !anchor->residence.has_moved && anchor->kind != BUFFER_SCALAR) seconds += guess_capture(plan);
  if (anchor) seconds = fmax(seconds - anchor->residence.regret * (anchor->residence.has_moved ? 1 : eagerness), 0);
  return seconds + (to_gpu && choice->forecast.is_first ? guess_loading(plan) : 0);
}

static bool is_worth_booking(const Choice *choice, const Plan *plan) {
  const Guess *on = choice->forecast.on;
  return !plan->whole.communicates &&
         (plan->whole.has_foreign_code || fmin(on[false].busy, on[true].busy) >= seconds_worth_booking);
}

static void find_stays(kry_context ctx, const Graph *graph, const Plan *plan, Choice *choice) {
  bool is_long = is_worth_booking(choice, plan);
  double ready = 0;
  if (is_long) {
    bookings_refresh();
    ready = seconds_now();
    for (int k = 0; k < plan->whole.access_count; k++)
      ready = fmax(ready, booking_end(buffer_storage(graph->buffers[plan->whole.accesses[k].slot])->residence.booking));
  }
  for (int on_gpu = 0; on_gpu < 2; on_gpu++) {
    Guess guess = choice->forecast.on[on_gpu];
    // The user's kernels may fill the GPU, whatever their data.
    if (on_gpu && plan->whole.has_foreign_code) guess.width = 1;
    choice->stays[on_gpu] =
        is_long ? bookings_fit(on_gpu, guess, ready, ctx->priority) : (Stay){.end = guess.overhead + guess.busy};
  }
}

static bool ends_sooner_on_gpu(const Graph *graph, const Plan *plan, Choice *choice) {
  double ends[2];
  for (int on_gpu = 0; on_gpu < 2; on_gpu++)
    ends[on_gpu] = choice->stays[on_gpu].end + seconds_to_move(graph, plan, on_gpu, choice);
  bool on_gpu = ends[true] < ends[false];
  bool are_idle = choice->stays[false].beside == 0 && choice->stays[true].beside == 0;
  return are_idle && choice->forecast.deserves_a_try[!on_gpu] ? !on_gpu : on_gpu;
}

static bool has_rows_to_work_on(const Graph *graph, const Plan *plan) {
  bool can_use_gpu = false, has_vector = false;
  for (int t = 0; t < plan->task_count; t++) can_use_gpu |= task_can_use_gpu(&plan->tasks[t]);
  for (int slot = 0; slot < graph->slot_count; slot++) has_vector |= graph->buffers[slot]->layout != NULL;
  return can_use_gpu && has_vector;
}

static bool has_data_on_gpu(const Graph *graph) {
  for (int slot = 0; slot < graph->slot_count; slot++)
    if (buffer_storage(graph->buffers[slot])->on_gpu) return true;
  return false;
}

Choice choose_device(kry_context ctx, const Graph *graph, const Plan *plan) {
  unsigned needs = gpu_is_present() ? graph_needs(graph) : NEEDS_CPU;
  Choice choice = {.on_gpu = needs ? needs & NEEDS_GPU : ctx->device == KRY_DEVICE_CUDA,
                   .is_free = !needs && ctx->device == KRY_DEVICE_AUTO};
  choice.has_forecast = is_tracking && has_rows_to_work_on(graph, plan);
  if (choice.has_forecast) {
    cuda_collect_measurements(false);
    choice.forecast = forecast(plan, graph->buffers);
    find_stays(ctx, graph, plan, &choice);
  }
  // Work on scalars alone stays where they are.
  if (choice.is_free)
    choice.on_gpu = choice.has_forecast ? ends_sooner_on_gpu(graph, plan, &choice) : has_data_on_gpu(graph);
  return choice;
}

static void note_regret(const Choice *choice, bool on_gpu) {
  Buffer *moved = choice->anchors[on_gpu], *stayed = choice->anchors[!on_gpu];
  if (moved && moved->residence.regret > 0) {
    moved->residence.has_moved = true;
    moved->residence.regret = 0;
  }
  double loss = choice->stays[on_gpu].end - choice->stays[!on_gpu].end;
  if (stayed) stayed->residence.regret = fmax(stayed->residence.regret + loss, 0);
}

static void note_residences(const Launch *launch) {
  for (const Task *task = launch->plan->tasks; task < launch->plan->tasks + launch->plan->task_count; task++) {
    bool on_gpu = launch->on_gpu && task_can_use_gpu(task);
    for (const Access *access = task->accesses; access < task->accesses + task->access_count; access++) {
      Buffer *buffer = launch->buffers[access->slot];
      if (!buffer_has_entries(buffer)) continue;
      buffer->residence.is_on[!on_gpu] = !access->writes && !buffer->fresh && is_on(buffer, !on_gpu);
      buffer->residence.is_on[on_gpu] = true;
      if (access->writes && launch->booking > 0) buffer->residence.booking = launch->booking;
    }
  }
}

void settle_choice(const Choice *choice, const Plan *plan, Launch *launch) {
  if (!is_tracking || launch->refusal) return;
  if (choice->has_forecast) {
    bool on_gpu = launch->on_gpu;
    // The time of one that communicates is also that of the other ranks.
    bool can_be_timed = launch->plan == plan && plan->task_count == 1 && !plan->whole.communicates;
    launch->listener = forecast_follow(&choice->forecast, on_gpu, choice->stays[on_gpu].beside, can_be_timed);
    if (is_worth_booking(choice, plan)) launch->booking = bookings_add(on_gpu, choice->stays[on_gpu], launch->priority);
    note_regret(choice, on_gpu);
  }
  note_residences(launch);
}
