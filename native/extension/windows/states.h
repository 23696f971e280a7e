// Our data beside a stateful operator's own. To the stock functions the state looks unchanged.
#pragma once

#include <any>

#include "windows/engine.h"

namespace extension::abi {

// Stands in for the counter of the state's shared pointer, and owns that one.
struct StateExtension : msvc::Counter {
  static void attach(State& state, const Attributes& attributes) {
    state.counter = new StateExtension{{&kMethods}, state.counter, attributes.keywords(), {}};
  }
  // Null for a state that was not extended.
  static StateExtension* of(const State& state) {
    const bool is_ours = state.counter && state.counter->methods == &kMethods;
    return is_ours ? static_cast<StateExtension*>(state.counter) : nullptr;
  }

  static void release_stock(Counter* self) {
    if (Counter* stock = static_cast<StateExtension*>(self)->stock) stock->release();
  }
  static void destroy(Counter* self) { delete static_cast<StateExtension*>(self); }
  static constexpr Methods kMethods{release_stock, destroy};

  Counter* stock;
  KeywordList keywords;
  std::any ours;
};

}  // namespace extension::abi
