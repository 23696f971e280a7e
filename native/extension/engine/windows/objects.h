// MXNet 1.7's types as Visual C++ lays them out. Most list only their leading members.
#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "call/call.h"
#include "engine/windows/msvc.h"

namespace extension::abi {

using Error = std::runtime_error;
using msvc::Function;
using msvc::Vector;

struct Attributes;

// nnvm::Op.
struct Op {
  msvc::String name, description;
  Vector<char> arguments;
  std::uint32_t inputs, outputs, support_level;
  Function<std::uint32_t(const Attributes&)> count_outputs, count_inputs;
  Function<void()> parse;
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
  void* table[6];
};

// nnvm::NodeAttrs.
struct Attributes {
  const Op* op;
  msvc::String name;
  Dictionary dict;
  void *parsed[4], *subgraphs[3];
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

// Storage::Handle.
struct Allocation {
  void* data;
  std::size_t bytes;
  int device[2], sharing[2];
};

// NDArray::Chunk.
struct Chunk {
  Allocation values;
  Vector<Allocation> indices;
  void* variable;
  bool is_static, is_delayed;
  int storage;
  Vector<Type> index_types;
  int device[2];
  Lengths value_lengths;
  Vector<Lengths> index_lengths;
};

// mxnet::NDArray.
struct Array {
  msvc::SharedPointer<Chunk> chunk;
  Lengths lengths;
  std::size_t offset;
  Type type;
  bool is_reused;
  int storage;
  void* autograd_entry[3];
  Blob blob;
};

enum ResourceType { kRandom, kTemporarySpace, kParallelRandom };

struct Resource {
  ResourceType type;
  void* variable;
  int number;
  void* object;
};

// mxnet::OpContext.
struct Context {
  bool need_grad, is_train;
  void *run[4], *completion[3];
  Vector<Resource> resources;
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
using RequestResources = Function<Vector<ResourceType>*(Vector<ResourceType>&, const Attributes&)>;

}  // namespace extension::abi
