// What dispatch/ needs of an engine: MXNet 1.7's types as Visual C++ lays them out. Most list only
// their leading members.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "call/call.h"
#include "engine/windows/msvc.h"
#include "feature.h"

#define ENGINE_IS_OPEN 0

namespace extension::abi {

using Error = std::runtime_error;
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

// A hash map of text, whose entries form a ring.
struct Dictionary {
  struct Entry {
    const Entry *next, *previous;
    std::pair<msvc::String, msvc::String> item;
  };
  struct Place {
    const auto& operator*() const { return entry->item; }
    void operator++() { entry = entry->next; }
    bool operator!=(Place other) const { return entry != other.entry; }

    const Entry* entry;
  };

  Place begin() const { return {ring->next}; }
  Place end() const { return {ring}; }

  float load_factor;
  const Entry* ring;
};

// nnvm::NodeAttrs.
struct Attributes {
  const Op* op;
  msvc::String name;
  Dictionary dict;
};

// mxnet::TShape.
struct Lengths {
  static constexpr int kInline = 4;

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
  bool need_grad, is_train;
  void *run[4], *completion[3];
  Vector<char> resources;
};

// mxnet::OpStatePtr.
using State = msvc::SharedPointer<void>;

enum OpReqType { kNullOp, kWriteTo, kWriteInplace, kAddTo };

using Blobs = Vector<Blob>;
using Arrays = Vector<Array>;
using Requests = Vector<OpReqType>;
using Shapes = Vector<Lengths>;
using Types = Vector<int>;

// `Subject` is Attributes or, for a stateful operator, State. `Data` is Blobs or Arrays.
template <class Subject, class Data>
using Compute =
    Function<void(const Subject&, const Context&, const Data&, const Requests&, const Data&)>;
using InferShapes = Function<bool(const Attributes&, Shapes* const&, Shapes* const&)>;
using InferTypes = Function<bool(const Attributes&, Types* const&, Types* const&)>;
using Pairs = Vector<std::pair<int, int>>;
using InPlacePairs = Function<Pairs*(Pairs&, const Attributes&)>;
using CreateState = Function<State*(State&, const Attributes&, const std::int64_t& device,
                                    const Shapes&, const Types&)>;
using AnyFunction = Function<void()>;
using RequestResources = AnyFunction;

// The link time and the image size, in hexadecimal.
std::string engine_build_id();
// Must come before anything else below.
std::vector<const Op*> all_operators();
// Null if there is none.
const Op* find_operator(const std::string& name);
const void* attribute_table(const std::string& attribute);

// One attribute of every operator. None can be added.
template <class Value>
class AttributeTable {
 public:
  explicit AttributeTable(const std::string& name)
      : slots_(static_cast<const Vector<Slot>*>(attribute_table(name))) {}

  bool has(const Op* op) const {
    return slots_ && op->index < slots_->size() && slot(op).priority != 0;
  }
  // Empty if the operator has none.
  Value get(const Op* op) const {
    if (!has(op) || !slot(op).value) return {};
    if constexpr (std::is_class_v<Value>) return slot(op).value.lasting_copy();
    return slot(op).value;
  }
  Change prepare(const Op* op, Value value) const {
    return [&held = slot(op).value, value] { held = value; };
  }
  Change prepare_removal(const Op* op) const {
    return [&priority = slot(op).priority] { priority = 0; };
  }

 private:
  struct Slot {
    Value value;
    int priority;
  };

  Slot& slot(const Op* op) const { return slots_->at(op->index); }

  const Vector<Slot>* slots_;
};

// A node with no inputs, whose keywords the engine has parsed.
struct Node {
  Attributes attrs;
};
std::shared_ptr<const Node> make_node(const Op* op, const KeywordList& keywords);

bool lists(const InPlacePairs& pairs, const Attributes& of, std::pair<int, int> shared);

// Our data beside a stateful operator's own. To the stock functions the state looks unchanged.
CreateState with_our_part(const CreateState& stock);
// Null for a state that has none.
OurState* our_part_of(const State& state);

// Visual C++ lays its generators out otherwise.
inline std::mt19937* generators_in(const Context&) {
  throw std::logic_error("on Windows, an operator that draws numbers must stay stock");
}
inline std::mt19937& generator_in(const Context& context) { return *generators_in(context); }

inline Shape view_of(const Lengths& lengths) {
  return {lengths.ndim > Lengths::kInline ? lengths.outside : lengths.inside, lengths.ndim};
}
void assign(Lengths& target, const std::vector<Index>& lengths);

inline bool is_dense(const Array& array) { return array.chunk.object && array.storage == 0; }
Tensor to_tensor(const Blob& blob);
// Its `data` is null if its shape is unknown.
Tensor to_tensor(const Array& array);
// It points to the tensor's lengths.
Blob to_blob(const Tensor& tensor);

template <class Tensors>
std::vector<Blob> to_blobs(const Tensors& tensors) {
  std::vector<Blob> blobs;
  for (const Tensor& tensor : tensors) blobs.push_back(to_blob(tensor));
  return blobs;
}

}  // namespace extension::abi
