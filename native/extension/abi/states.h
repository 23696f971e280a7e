// Our data beside a stateful operator's own. To the stock functions the state looks unchanged.
#pragma once

#include <any>
#include <memory>

#include "abi/attributes.h"

namespace extension::abi {

struct StateExtension {
  // As the deleter of the pointer that it is attached to, which it does not own.
  void operator()(void*) {
    stock.reset();
    ours.reset();
  }

  mxnet::OpStatePtr stock;
  // Only the keywords, in our own layout.
  Attributes attributes;
  std::any ours;
};

inline mxnet::OpStatePtr extend(const mxnet::OpStatePtr& stock, const Attributes& attributes) {
  StateExtension extension{stock, {}, {}};
  for (const auto& keyword : attributes.dict) extension.attributes.dict.insert(keyword);
  mxnet::OpStatePtr extended;
  extended.ptr_.reset(stock.ptr_.get(), std::move(extension));
  return extended;
}

// Null for a state that was not extended.
inline StateExtension* extension_of(const mxnet::OpStatePtr& state) {
  return std::get_deleter<StateExtension>(state.ptr_);
}

}  // namespace extension::abi
