// An operator of the engine, with its descriptor.
#pragma once

#include <atomic>
#include <cstdint>

#include "abi/attributes.h"
#include "call/operator.h"

namespace extension {

struct Treated {
  Treated(const nnvm::Op* engine_operator, Operator descriptor, bool is_described)
      : op(engine_operator), ours(std::move(descriptor)), has_descriptor(is_described) {}

  // Runs `body`, and gives its refusals the operator's name.
  template <class Body>
  auto naming_errors(const Body& body) const {
    try {
      return body();
    } catch (const Refusal& refusal) {
      throw dmlc::Error("MXNetError: " + op->name + ": " + refusal.what());
    } catch (const FailedMember& member) {
      throw dmlc::Error("MXNetError: " + op->name + ": the matrix at batch index " +
                        std::to_string(member.index) + " " + member.reason);
    }
  }

  const nnvm::Op* const op;
  const Operator ours;
  const bool has_descriptor;
  // Calls on the CPU that our function completed, and that went to the stock one.
  mutable std::atomic<std::uint64_t> our_calls{0}, stock_calls{0};
};

}  // namespace extension
