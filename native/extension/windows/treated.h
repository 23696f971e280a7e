// An operator of the engine, with its descriptor.
#pragma once

#include <atomic>

#include "call/operator.h"
#include "feature.h"
#include "windows/engine.h"

namespace extension {

struct Treated {
  Treated(const abi::Op* engine_operator, Operator descriptor)
      : op(engine_operator), name(op->name.view()), ours(std::move(descriptor)) {}

  // Runs `body`, and gives its refusals the operator's name.
  template <class Body>
  auto naming_errors(const Body& body) const {
    try {
      return body();
    } catch (const Refusal& refusal) {
      throw std::runtime_error("MXNetError: " + name + ": " + refusal.what());
    } catch (const FailedMember& member) {
      throw std::runtime_error("MXNetError: " + name + ": the matrix at batch index " +
                               std::to_string(member.index) + " " + member.reason);
    }
  }

  bool has(const std::string& attribute) const {
    return abi::find_attribute<abi::AnyFunction>(op, attribute);
  }
  // Null if the operator has none.
  template <class Function>
  const Function* stock(const std::string& attribute) const {
    const auto* slot = abi::find_attribute<Function>(op, attribute);
    return slot && slot->value ? &slot->value.lasting_copy() : nullptr;
  }
  // For an attribute that the operator has.
  template <class Function, class Ours>
  Change replacing(const std::string& attribute, Ours function) const {
    return [slot = abi::find_attribute<Function>(op, attribute),
            made = Function::of(std::move(function))] { slot->value = made; };
  }

  const abi::Op* const op;
  const std::string name;
  const Operator ours;
  // Calls that our function completed, and that went to the stock one.
  mutable std::atomic<std::uint64_t> our_calls{0}, stock_calls{0};
};

void prepare_compute(const Treated& treated, Changes& changes);
void prepare_inference(const Treated& treated, Changes& changes);

}  // namespace extension
