// MXNet 1.7's types as Visual C++ lays them out. Most list only their leading members.
#pragma once

#include <cstdint>
#include <utility>

#include "call/call.h"
#include "windows/msvc.h"

namespace extension::abi {

using msvc::Function;
using msvc::Vector;

// nnvm::Op.
struct Op {
  msvc::String name, description;
  Vector<char> arguments;
  std::uint32_t inputs, outputs, support_level;
  Function<void()> count_outputs, count_inputs, parse;
  std::uint32_t index;
};

// nnvm::NodeAttrs. Its keywords are a hash map, whose entries form a ring.
struct Attributes {
  struct Entry {
    const Entry *next, *previous;
    msvc::String name, value;
  };

  KeywordList keywords() const;

  const Op* op;
  msvc::String name;
  float load_factor;
  const Entry* ring;
};

// mxnet::TShape.
struct Lengths {
  static constexpr int kInline = 4;

  Shape view() const { return {ndim > kInline ? outside : inside, ndim}; }
  void assign(const Shape& shape);

  int ndim, room_outside;
  std::int64_t inside[kInline], *outside;
};

// mxnet::TBlob, which ends in a DLTensor.
struct Blob {
  void* data;
  Lengths lengths;
  Type type;
  struct {
    void* data;
    int device, device_number, ndim;
    std::uint8_t kind, bits;
    std::uint16_t lanes;
    const std::int64_t *shape, *strides;
    std::uint64_t offset;
  } exchange;
};

// mxnet::NDArray.
struct Array {
  msvc::SharedPointer<void> chunk;
  Lengths lengths;
  std::size_t offset;
  Type type;
  bool is_reused;
  int storage;
  void* autograd_entry[3];
  Blob blob;
};

// mxnet::OpContext.
struct Context {
  bool needs_gradient, is_training;
  void *run[4], *completion[3];
  Vector<char> resources;
};

// mxnet::OpStatePtr.
using State = msvc::SharedPointer<void>;

enum class Write { kNothing, kAnew, kInPlace, kAdd };

// `Subject` is Attributes or, for a stateful operator, State. `Data` is Blob or Array.
template <class Subject, class Data>
using Compute = Function<void(const Subject&, const Context&, const Vector<Data>&,
                              const Vector<Write>&, const Vector<Data>&)>;
template <class Fact>
using Infer = Function<bool(const Attributes&, Vector<Fact>* const&, Vector<Fact>* const&)>;
using Pairs = Vector<std::pair<int, int>>;
using InPlacePairs = Function<Pairs*(Pairs&, const Attributes&)>;
using CreateState = Function<State*(State&, const Attributes&, const std::int64_t& device,
                                    const Vector<Lengths>&, const Vector<int>&)>;
using AnyFunction = Function<void()>;

// Must come before anything else here.
void connect();
std::vector<const Op*> all_operators();
// Null if there is none.
const Op* find_operator(const std::string& name);

// An operator's entry in the table of one attribute.
template <class Value>
struct Slot {
  Value value;
  // 0 if the operator lacks the attribute.
  int priority;
};
const void* attribute_table(const std::string& attribute);

// Null if the operator lacks it.
template <class Value>
Slot<Value>* find_attribute(const Op* op, const std::string& attribute) {
  const auto* slots = static_cast<const Vector<Slot<Value>>*>(attribute_table(attribute));
  const bool is_set = slots && op->index < slots->size() && (*slots)[op->index].priority != 0;
  return is_set ? &(*slots)[op->index] : nullptr;
}

// A node that the engine has made, and whose keywords it has parsed.
class Node {
 public:
  Node(const Op* op, const KeywordList& keywords);
  Node(const Node&) = delete;
  ~Node();
  const Attributes& attributes() const;

 private:
  void* symbol_;
};

}  // namespace extension::abi
