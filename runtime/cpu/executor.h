// Runs a task on the CPU: one thread follows the steps and does the scalar work, and the team shares the rows.
#pragma once

#include "runtime/graph/run.h"

// What can fail before any work starts is done by cpu_prepare_task, into run->failure.
void cpu_prepare_task(Run *run);
void cpu_run_task(Run *run);
void cpu_finish_task(Run *run);

// For a task without conditions that cannot run: sends zeros in place of its messages, which other ranks wait for.
void cpu_keep_communicating(Run *run);
