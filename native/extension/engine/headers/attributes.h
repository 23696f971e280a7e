// The engine's operator registry. Op::set_attr and Op::GetAttr would hand it a std::function.
#pragma once

#include <mxnet/op_attr_types.h>
#include <nnvm/op.h>

#include <string>
#include <vector>

#include "function.h"

namespace extension::abi {

using Attributes = nnvm::NodeAttrs;
using Blobs = std::vector<mxnet::TBlob>;
using Arrays = std::vector<mxnet::NDArray>;
using Requests = std::vector<mxnet::OpReqType>;
using Shapes = mxnet::ShapeVector;
using Types = std::vector<int>;
using NodePointer = nnvm::ObjectPtr;
using Entry = nnvm::NodeEntry;
using Entries = std::vector<Entry>;

// `State` is Attributes or, for a stateful operator, OpStatePtr. `Data` is Blobs or Arrays.
template <class State, class Data>
using Compute = Function<void(const State&, const mxnet::OpContext&, const Data&, const Requests&,
                              const Data&)>;
using CreateState = Function<mxnet::OpStatePtr(const Attributes&, mxnet::Context,
                                               const mxnet::ShapeVector&, const std::vector<int>&)>;
using InferShapes = Function<bool(const Attributes&, mxnet::ShapeVector*, mxnet::ShapeVector*)>;
using InferTypes = Function<bool(const Attributes&, std::vector<int>*, std::vector<int>*)>;
using InferStorage = Function<bool(const Attributes&, int device, mxnet::DispatchMode*,
                                   std::vector<int>*, std::vector<int>*)>;
using Gradient = Function<Entries(const nnvm::ObjectPtr&, const Entries&)>;
using InPlacePairs = Function<std::vector<std::pair<int, int>>(const Attributes&)>;
using RequestResources = Function<std::vector<mxnet::ResourceRequest>(const Attributes&)>;
using RequestResourcesOn = Function<std::vector<mxnet::ResourceRequest>(
    const Attributes&, int device, mxnet::DispatchMode)>;
using MutatedInputs = Function<std::vector<std::uint32_t>(const Attributes&)>;
using ChooseExecution = Function<mxnet::ExecType(const Attributes&)>;
// For attributes that we only test the presence of.
using AnyFunction = Function<void()>;

// One attribute of every operator.
template <class Value>
class AttributeTable {
 public:
  explicit AttributeTable(const std::string& name) : name_(name) {
    const dmlc::any* table = nnvm::Op::GetAttrMap(name);
    if (table) values_ = &static_cast<nnvm::OpMap<Value>*>(table->data_.pheap)->data_;
  }

  // A library that overrides an operator raises this.
  int priority(const nnvm::Op* op) const {
    return values_ && op->index_ < values_->size() ? (*values_)[op->index_].second : 0;
  }
  bool has(const nnvm::Op* op) const { return priority(op) != 0; }
  // Empty if the operator has none.
  Value get(const nnvm::Op* op) const { return has(op) ? (*values_)[op->index_].first : Value(); }

  // Makes room now, and returns what sets the value and cannot fail.
  std::function<void()> prepare(const nnvm::Op* op, Value value) const {
    if (!values_) throw std::runtime_error("the engine has no attribute " + name_);
    if (values_->size() <= op->index_) values_->resize(op->index_ + 1);
    return [values = values_, op, value]() mutable {
      auto& [held, priority] = (*values)[op->index_];
      std::swap(held, value);
      if (priority == 0) priority = 1;
    };
  }

  std::function<void()> prepare_removal(const nnvm::Op* op) const {
    return [values = values_, op] { (*values)[op->index_].second = 0; };
  }

 private:
  std::string name_;
  std::vector<std::pair<Value, int>>* values_ = nullptr;
};

}  // namespace extension::abi
