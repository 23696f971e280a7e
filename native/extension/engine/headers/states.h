// Our data beside a stateful operator's own. To the stock functions the state looks unchanged.
#pragma once

#include <memory>

#include "call/call.h"
#include "engine/headers/attributes.h"

namespace extension::abi {

using State = mxnet::OpStatePtr;

struct StateExtension {
  // As the deleter of the pointer that it is attached to, which it does not own.
  void operator()(void*) { *this = {}; }

  State stock;
  OurState ours;
};

inline CreateState with_our_part(const CreateState& stock) {
  return CreateState::of([stock](const Attributes& attributes, mxnet::Context context,
                                 const mxnet::ShapeVector& shapes, const std::vector<int>& types) {
    State state = stock(attributes, context, shapes, types);
    state.ptr_.reset(state.ptr_.get(), StateExtension{state, {Keywords(&attributes).with(), {}}});
    return state;
  });
}

// Null for a state that has none.
inline OurState* our_part_of(const State& state) {
  auto* extension = std::get_deleter<StateExtension>(state.ptr_);
  return extension ? &extension->ours : nullptr;
}

}  // namespace extension::abi
