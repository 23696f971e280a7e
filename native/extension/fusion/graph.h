// A graph for inference at known shapes, free of MXNet's types. Rules rewrite it, and each node
// that remains becomes a step of a program.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "call/operator.h"
#include "inference/finish.h"

namespace extension::fusion {

using kernels::inference::Activation, kernels::inference::Range;

// The number of a value, or of a node.
using Id = int;
constexpr Id kNone = -1;
using Ids = std::vector<Id>;

struct Value {
  Shape view() const { return {shape.data(), int(shape.size())}; }
  Index size() const { return view().extent(0, shape.size()); }

  std::vector<Index> shape;
  Type type;
  // It depends on parameters alone, and so seldom changes.
  bool is_constant = false;
  Id producer = kNone;
  // The nodes' inputs and the graph's outputs that name it.
  int readers = 0;
  bool has_channels_last = false;
  // The concatenation in which it is made, and its first channel there.
  Id whole = kNone;
  Index first_channel = 0;
};

// What a layer does to its sums before it stores them, in this order.
struct Ending {
  bool is_open() const { return activation == Activation::kNone && before == kNone; }

  Id bias = kNone;
  // Of a BatchNorm. Its gamma may be kNone.
  Id gamma = kNone, beta = kNone, mean = kNone, variance = kNone;
  double epsilon = 0;
  Id before = kNone;
  Activation activation = Activation::kNone;
  float lowest = 0, highest = 0, slope = 0;
  Id slopes = kNone;
  Id after = kNone;
};

class Builder;
struct Frame;
struct Node;
using Step = std::function<void(Frame&)>;
// May return no step.
using Compile = Step (*)(const Node&, Builder&);
using Tensors = std::vector<Tensor>;
using EngineRun = std::function<void(const Tensors& in, const Tensors& out)>;

struct Node {
  Keywords keywords() const { return Keywords(attributes); }
  // For a rule to end with.
  bool claim(Compile how) { return (compile = how) != nullptr; }
  bool is_one_of(std::initializer_list<std::string_view> names) const;

  std::string op;
  const void* attributes;
  // Its number in the user's graph, which is the same at all shapes.
  Id origin;
  Ids in, out;
  const Operator* descriptor;
  bool draws;
  // Gives what runs the operator as the engine would.
  std::function<EngineRun()> prepare;
  // Its own operator and name, and those of the nodes that it has absorbed.
  std::string label;

  // Of the data, if the user has quantised and calibrated this node.
  std::optional<Range> range;

  // Null until a rule claims the node.
  Compile compile = nullptr;
  // For a layer that takes an ending: the axis of its channels.
  int channel_axis = -1;
  Ending ending = {};
  // What it absorbed, if it runs that itself.
  std::vector<Node> parts = {};
  bool is_removed = false;
};

struct Graph {
  Value& operator[](Id value) { return values[value]; }

  // The node that makes `value` for one reader alone, if there is one.
  Node* private_producer(Id value);
  // `earlier` takes the place and the result of its only reader, `later`.
  Node& absorb(Node& earlier, Node& later);
  // Whether only the first result of the node is read.
  bool has_one_result(const Node& node) const;
  bool has_floats(const Node& node) const;

  // The first values are the inputs.
  std::vector<Value> values;
  int inputs;
  // Each comes after those whose results it reads.
  std::vector<Node> nodes;
  Ids outputs;
};

// A condition and a rewrite. Returns whether it applied.
using Rule = bool(Graph&, Node&);

void apply_rules(Graph& graph);

}  // namespace extension::fusion
