// What needs the engine's calls of itself to be redirected, which ENGINE_IS_OPEN says.
#pragma once

#include "described_engine.h"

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

// Corrects an operator on other_device().
void prepare_device(const Treated& treated, const std::string& name, Changes& changes);

// Repeated calls follow a policy/plan.h.
Changes prepare_calls();

}  // namespace extension
