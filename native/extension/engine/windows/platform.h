// What dispatch/ needs of the Windows engine.
#pragma once

#include <algorithm>

#include "engine/windows/graphs.h"
#include "feature.h"

#define ENGINE_HAS_HEADERS 0
#define ENGINE_IS_OPEN 0

namespace extension::abi {

// The link time and the image size, in hexadecimal.
std::string engine_build_id();
// Must come before anything else below.
std::vector<const Op*> all_operators();
// Null if there is none.
const Op* find_operator(const std::string& name);
// It has no name in the engine's own registry.
const Op* add_operator(const std::string& name, unsigned inputs, unsigned outputs);
void* attribute_table(const std::string& attribute);

// One attribute of every operator.
template <class Value>
class AttributeTable {
 public:
  explicit AttributeTable(const std::string& name)
      : slots_(static_cast<Vector<Slot>*>(attribute_table(name))) {}

  int priority(const Op* op) const {
    return slots_ && op->index < slots_->size() ? slot(op).priority : 0;
  }
  bool has(const Op* op) const { return priority(op) != 0; }
  // Empty if the operator has none.
  Value get(const Op* op) const {
    if (!has(op) || !slot(op).value) return {};
    if constexpr (std::is_class_v<Value>) return slot(op).value.lasting_copy();
    return slot(op).value;
  }
  Change prepare(const Op* op, Value value) const {
    if (op->index >= slots_->size()) make_room(op->index + 1);
    return
        [table = *this, op, value] { table.slot(op) = {value, std::max(1, table.priority(op))}; };
  }
  Change prepare_removal(const Op* op) const {
    return [table = *this, op] { table.slot(op).priority = 0; };
  }

 private:
  struct Slot {
    Value value;
    int priority;
  };

  void make_room(std::size_t count) const {
    std::vector<Slot> more(slots_->begin(), slots_->end());
    more.resize(count);
    const Vector<Slot> old = std::exchange(*slots_, Vector<Slot>::owning(more));
    if constexpr (std::is_class_v<Value>) {
      for (std::size_t i = 0; i < old.size(); ++i) (*slots_)[i].value.take_from(old[i].value);
    }
  }

  Slot& slot(const Op* op) const { return slots_->at(op->index); }

  Vector<Slot>* slots_;
};

bool lists(const InPlacePairs& pairs, const Attributes& of, std::pair<int, int> shared);

// Our data beside a stateful operator's own. To the stock functions the state looks unchanged.
CreateState with_our_part(const CreateState& stock);
// Null for a state that has none.
OurState* our_part_of(const State& state);

template <class Test>
RequestResources with_generators(const RequestResources& stock, Test draws) {
  return RequestResources::of([=](Vector<ResourceType>& made, const Attributes& attributes) {
    Vector<ResourceType> given{};
    if (stock) stock(given, attributes);
    std::vector<ResourceType> wanted(given.begin(), given.end());
    given.release();
    if (draws(attributes)) wanted.push_back(kParallelRandom);
    return &(made = Vector<ResourceType>::owning(wanted));
  });
}

constexpr bool kDrawsAsWeDo = false;

// One of a call's generators, as a copy in our own layout, which goes back when the call ends.
class Generators {
 public:
  explicit Generators(const Context& context) : context_(context) {}
  Generators(const Generators&) = delete;
  ~Generators();

  std::mt19937& single() { return borrow(kRandom); }
  std::mt19937* parallel() { return &borrow(kParallelRandom); }

 private:
  struct Theirs;
  std::mt19937& borrow(ResourceType type);

  const Context& context_;
  Theirs* theirs_ = nullptr;
  std::unique_ptr<std::mt19937> ours_;
};

inline const void* variable_record(const Array& array) {
  return array.chunk.object ? array.chunk.object->variable : nullptr;
}

inline Shape view_of(const Lengths& lengths) {
  return {lengths.ndim > Lengths::kInline ? lengths.outside : lengths.inside, lengths.ndim};
}
void assign(Lengths& target, const std::vector<Index>& lengths);

inline bool is_dense(const Array& array) { return array.chunk.object && array.storage == 0; }
// As dispatch/sparse.cc does elsewhere.
void tidy_if_csr(const Array& array);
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
