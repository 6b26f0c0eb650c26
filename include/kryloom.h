// Kryloom: sparse linear algebra as asynchronous, fused tasks.
//
// A call that takes a context returns at once, and the program computes what it would if every call ran to its end
// before the next. Inputs come before outputs, but a call without a context takes its object first. "Collective" calls
// must be made by every rank, in the same order.
#pragma once

#include <kryloom/arrays.h>
#include <kryloom/assembly.h>
#include <kryloom/basis.h>
#include <kryloom/coarsen.h>
#include <kryloom/context.h>
#include <kryloom/dense.h>
#include <kryloom/derive.h>
#include <kryloom/devices.h>
#include <kryloom/edit.h>
#include <kryloom/element.h>
#include <kryloom/element_type.h>
#include <kryloom/formula.h>
#include <kryloom/graph.h>
#include <kryloom/io.h>
#include <kryloom/layout.h>
#include <kryloom/locator.h>
#include <kryloom/matrix.h>
#include <kryloom/method.h>
#include <kryloom/options.h>
#include <kryloom/pointwise.h>
#include <kryloom/precond.h>
#include <kryloom/profile.h>
#include <kryloom/restriction.h>
#include <kryloom/scalar.h>
#include <kryloom/scatter.h>
#include <kryloom/solver.h>
#include <kryloom/status.h>
#include <kryloom/stream.h>
#include <kryloom/task.h>
#include <kryloom/triangular.h>
#include <kryloom/types.h>
#include <kryloom/vector.h>
#include <kryloom/version.h>
