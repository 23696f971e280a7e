// An operator of the engine, with its descriptor.
#pragma once

#include <atomic>
#include <cstdint>

#include "call/operator.h"
#include "feature.h"
#include "platform.h"

namespace extension {

// The operator has still filled its outputs, with NaN where it failed.
struct ErrorWithResults : abi::Error {
  using abi::Error::Error;
};

struct Treated {
  Treated(const abi::Op* engine_operator, Operator descriptor, bool is_described)
      : op(engine_operator),
        name(op->name),
        ours(std::move(descriptor)),
        has_descriptor(is_described) {}

  // Runs `body`, and gives its refusals the operator's name.
  template <class Body>
  auto naming_errors(const Body& body) const {
    try {
      return body();
    } catch (const Refusal& refusal) {
      throw abi::Error("MXNetError: " + name + ": " + refusal.what());
    } catch (const FailedMember& member) {
      throw ErrorWithResults("MXNetError: " + name + ": the matrix at batch index " +
                             std::to_string(member.index) + " " + member.reason);
    } catch (const FailedBatch& batch) {
      throw ErrorWithResults(batch.message);
    }
  }

  const abi::Op* const op;
  const std::string name;
  const Operator ours;
  const bool has_descriptor;
  // What the engine says of the stock operator. A legacy one declares how it runs.
  const bool is_legacy = has("FExecType"), mutates_inputs = has("FMutateInputs"),
             infers_shapes = has("FInferShape"),
             takes_layouts = abi::AttributeTable<bool>("TIsMKLDNN").get(op);
  // A library that overrides the operator raises it.
  const int priority = abi::AttributeTable<abi::AnyFunction>("FInferShape").priority(op);
  const abi::InPlacePairs in_place_pairs =
      abi::AttributeTable<abi::InPlacePairs>("FInplaceOption").get(op);
  // Calls on the CPU that our function completed, and that went to the stock one.
  mutable std::atomic<std::uint64_t> our_calls{0}, stock_calls{0};

  // For an attribute that is a function.
  bool has(const char* attribute) const {
    return abi::AttributeTable<abi::AnyFunction>(attribute).has(op);
  }
};

// Null for an operator that a library has added or overridden since.
const Treated* find_treated(const abi::Op* op);

// "gpu" in an engine that has their kernels. "cpu" in the mode for tests, where a CPU context gets
// just what a GPU's does. Otherwise empty.
const std::string& other_device();

// Whether its arrays are ready when its compute function is called.
bool is_synchronous(const Treated& treated);
// The adapter, as a compute function that ends in `stock`.
template <class State>
abi::Compute<State, abi::Blobs> adapted(const Treated& treated,
                                        const abi::Compute<State, abi::Blobs>& stock);

// These put the descriptor's functions in place of the stock ones.
void prepare_compute(const Treated& treated, Changes& changes);
void prepare_resources(const Treated& treated, Changes& changes);
void prepare_inference(const Treated& treated, Changes& changes);
Change prepare_gradient(const Treated& treated);
// For the gradients that must not be shared between variables.
Changes prepare_own_gradient_nodes();

}  // namespace extension
