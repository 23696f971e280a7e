// What dispatch/ needs of an engine whose objects MXNet's headers describe, as on Linux and macOS.
#pragma once

#include <mxnet/c_api.h>

#include <algorithm>
#include <random>

#include "engine/headers/arrays.h"
#include "engine/headers/attributes.h"
#include "engine/headers/nodes.h"
#include "engine/headers/states.h"

#define ENGINE_HAS_HEADERS 1

namespace extension::abi {

using Error = dmlc::Error;
using Context = mxnet::OpContext;
using mxnet::kAddTo, mxnet::kNullOp, mxnet::kWriteInplace, mxnet::kWriteTo, mxnet::OpReqType;
using nnvm::Op;

inline std::vector<const Op*> all_operators() {
  // The engine registers its legacy operators only when it first lists the names.
  unsigned count = 0;
  const char** names = nullptr;
  MXListAllOpNames(&count, &names);
  return dmlc::Registry<Op>::List();
}

// Null if there is none.
inline const Op* find_operator(const std::string& name) { return dmlc::Registry<Op>::Find(name); }

inline const Op* add_operator(const std::string& name, unsigned inputs, unsigned outputs) {
  Op& op = dmlc::Registry<Op>::Get()->__REGISTER_OR_GET__(name);
  op.num_inputs = inputs, op.num_outputs = outputs;
  return &op;
}

inline bool lists(const InPlacePairs& pairs, const Attributes& of, std::pair<int, int> shared) {
  const auto listed = pairs(of);
  return std::count(listed.begin(), listed.end(), shared) > 0;
}

template <class Test>
RequestResources with_generators(const RequestResources& stock, Test draws) {
  return RequestResources::of([=](const Attributes& attributes) {
    auto wanted = stock ? stock(attributes) : std::vector<mxnet::ResourceRequest>();
    if (draws(attributes)) wanted.push_back(mxnet::ResourceRequest::kParallelRandom);
    return wanted;
  });
}

// Those that the engine gives to one call.
struct Generators {
  std::mt19937& single() {
    void* random = find(mxnet::ResourceRequest::kRandom);
    return static_cast<mshadow::Random<mxnet::cpu>*>(random)->GetRndEngine();
  }
  // RandGenerator<cpu> is one pointer, to its states.
  std::mt19937* parallel() {
    return *static_cast<std::mt19937**>(find(mxnet::ResourceRequest::kParallelRandom));
  }
  void* find(mxnet::ResourceRequest::Type type) const {
    for (const mxnet::Resource& candidate : context.requested) {
      if (candidate.req.type == type) return candidate.ptr_;
    }
    throw std::logic_error("the engine gives this operator no such generator");
  }

  const Context& context;
};

}  // namespace extension::abi
