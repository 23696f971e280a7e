// The steps of a graph at one set of shapes, and the memory that they share.
#pragma once

#include <cstdint>
#include <map>

#include "fusion/graph.h"

namespace extension::fusion {

using kernels::inference::Rows;

// Tells the contents of an array apart from all its earlier ones. 0 is never the same twice.
using Stamp = std::uint64_t;

// What is made from parameters, such as packed weights. It serves all programs of a graph.
class Store {
 public:
  struct Entry {
    Buffer memory;
    void* data = nullptr;
    std::vector<Stamp> sources;
    Stamp stamp = 0;
    // For its maker to note what it found.
    bool is_usable = true;
  };

  Stamp new_stamp() { return ++last_; }
  Entry& at(Id origin, int purpose) { return entries_[{origin, purpose}]; }

 private:
  std::map<std::pair<Id, int>, Entry> entries_;
  Stamp last_ = 0;
};

// Where a value lies while a program runs.
struct Place {
  explicit operator bool() const { return block != kNone; }

  Id block = kNone;
  // In elements. The stride is that of a pixel, where the channels are last.
  Index offset = 0, stride = 0;
  Id value = kNone;
};

class Program;

// One run.
struct Frame {
  void* data(Place place);
  float* floats(Place place) { return place ? static_cast<float*>(data(place)) : nullptr; }
  Rows rows(Place place) { return {floats(place), place.stride}; }
  Tensor tensor(Place place);

  // The entry for this purpose of a node, which `make` fills anew if any of `sources` has changed.
  Store::Entry& kept(Id origin, int purpose, const std::vector<Place>& sources, Index bytes,
                     const std::function<void(Store::Entry&)>& make);

  const Program& program;
  Store& store;
  // Gives an input row-major. That may take a copy, so it waits until the values are needed.
  std::function<void*(int)> fetch;
  // By block. The inputs come first.
  std::vector<void*> memory;
  std::vector<Stamp> stamps;
};

class Program {
 public:
  // Throws a Refusal, with the reason, for a graph that the engine runs better.
  explicit Program(Graph rewritten);

  void run(Store& store, std::vector<Stamp> inputs, std::function<void*(int)> fetch,
           const std::vector<void*>& outputs) const;

  // A line for each node that computes.
  std::string describe() const;

  Graph graph;
  // As Operator::costs counts it.
  double work = 0;

 private:
  friend class Builder;

  struct Block {
    Index bytes;
    // The steps between which it is needed.
    size_t first, last;
    // It lies at `offset` in the scratch memory, unless it is an output or is kept.
    Index offset = 0;
    int output = -1;
    bool is_scratch = true;
  };
  void share_out_scratch();

  std::vector<Step> steps_;
  std::vector<Block> blocks_;
  Index scratch_bytes_ = 0;
};

// Gives the step that is being compiled its places. Asking for a value in another layout than it
// has first adds a step that copies it.
class Builder {
 public:
  explicit Builder(Program& program);

  const Value& operator[](Id value) const { return program_.graph.values[value]; }
  // All of these give no place for kNone.
  Place row_major(Id value);
  Place channels_last(Id value, bool is_packed = false);
  // With its last axis for the channels, or its second, as `axis` says.
  Place by_channel(Id value, int axis);
  // In the layout that the value asks for.
  Place result(Id value, int axis = -1);
  Place kept_result(Id value);
  void alias(Id value, Id same) {
    row_major_[value] = row_major(same), row_major_[value].value = value;
  }

  void add(Step step);
  void deliver(Id value, int output);
  void count_work(double elements) { program_.work += elements; }

 private:
  Place new_place(Id value);
  Place used(Place place);
  Place copied(Place source, bool was_channels_last, bool is_channels_last);

  Program& program_;
  std::vector<Place> row_major_, channels_last_;
  // The blocks that the step being compiled has asked for.
  Ids pending_;
};

// For the nodes that no rule takes.
Step compile_plainly(const Node& node, Builder& builder);

}  // namespace extension::fusion
