// What needs more of an engine than dispatch/ does: that MXNet's headers describe its objects, and
// that its calls of itself can be redirected. ENGINE_IS_OPEN says whether that holds.
#pragma once

#include "dispatch/treated.h"

namespace extension {

// Takes the engine's CPU arrays from the kernels' pool, which Context.empty_cache() empties.
Changes prepare_memory_pool();
// Engine-wide hooks for policy/lasting_errors.h and policy/scheduling.h.
Changes prepare_operation_hooks();
// No caller, and no library that shares an array's memory, meets one of oneDNN's layouts.
Changes prepare_hidden_layouts();
// The record iterators trust their files: a damaged record aborts the process, and an image that
// does not decode is divided by its height of 0. This makes errors of both, and turns images
// upright.
Changes prepare_record_checks();
// For the C API, whose callers have none of our Python.
Changes prepare_table_checks();
Changes prepare_complete_saves();
Changes prepare_load_checks();

// Threads leave no generators or temporary space behind, and follow the seed.
Changes prepare_thread_resources();
mxnet::ResourceManager* resource_manager();

// Inference with a graph runs as a fusion/program.h.
Changes prepare_fusion();
// The engine's own fusion is applied only on request, and its operators follow their weights.
Changes prepare_stock_fusion();

// Repeated calls follow a policy/plan.h.
Changes prepare_calls();
// Makes the gradients of cond, foreach and while_loop honour their requests.
Changes prepare_control_flow();
// The operators that only queue their work, or hand it to a thread of their own. No adapter can
// shield them, as their arrays are not ready when they are called.
Changes prepare_queued_operators();
// The gradient of a descriptor, and those that must not be shared between variables.
Change prepare_gradient(const Treated& treated);
Changes prepare_own_gradient_nodes();

}  // namespace extension
