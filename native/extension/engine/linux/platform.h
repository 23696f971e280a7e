// What dispatch/ needs of an engine. Every platform's folder has a file of this name.
#pragma once

#include <mxnet/c_api.h>

#include <algorithm>

#include "engine/linux/arrays.h"
#include "engine/linux/attributes.h"
#include "engine/linux/loaded_binary.h"
#include "engine/linux/nodes.h"
#include "engine/linux/resources.h"
#include "engine/linux/states.h"

#define ENGINE_IS_OPEN 1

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

inline bool lists(const InPlacePairs& pairs, const Attributes& of, std::pair<int, int> shared) {
  const auto listed = pairs(of);
  return std::count(listed.begin(), listed.end(), shared) > 0;
}

}  // namespace extension::abi
