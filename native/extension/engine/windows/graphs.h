// Graph nodes, and the functions that build their gradients.
#pragma once

#include "engine/windows/objects.h"

namespace extension::abi {

struct Node;

// A std::shared_ptr<nnvm::Node>.
class NodePointer : msvc::SharedPointer<Node> {
 public:
  NodePointer() : SharedPointer{} {}
  NodePointer(const NodePointer& other) : SharedPointer(other) {
    if (counter) ++counter->owners;
  }
  NodePointer& operator=(NodePointer other) {
    std::swap<SharedPointer>(*this, other);
    return *this;
  }
  ~NodePointer() {
    if (counter) counter->release();
  }

  explicit operator bool() const { return object; }
  Node* operator->() const { return object; }
  Node& operator*() const { return *object; }
};

struct Entry {
  NodePointer node;
  std::uint32_t index, version;
};
using Entries = std::vector<Entry>;

struct Node {
  Attributes attrs;
  Vector<Entry> inputs;
  Vector<NodePointer> control_dependencies;
};

// A node with no inputs, whose keywords the engine has parsed.
NodePointer make_node(const Op* op, const KeywordList& keywords);
// Gives such a node its name, its inputs, and perhaps a node that it must follow.
void connect(Node& node, const std::string& name, const Entries& inputs, const NodePointer& after);

inline const Vector<Entry>& inputs_of(const Node& node) { return node.inputs; }
inline unsigned output_count(const Node& node) {
  const Op& op = *node.attrs.op;
  return op.count_outputs ? op.count_outputs(node.attrs) : op.outputs;
}

struct Gradient
    : Function<Vector<Entry>*(Vector<Entry>&, const NodePointer&, const Vector<Entry>&)> {
  Gradient(const Function& function = {}) : Function(function) {}

  template <class Build>
  static Gradient of(Build build) {
    return Function::of([=](Vector<Entry>& made, const NodePointer& node, const auto& heads) {
      made = Vector<Entry>::owning(build(node, Entries(heads.begin(), heads.end())));
      return &made;
    });
  }

  Entries operator()(const NodePointer& node, const Entries& heads) const {
    Vector<Entry> made;
    Function::operator()(made, node, heads);
    const Entries ours(made.begin(), made.end());
    made.release();
    return ours;
  }
};

}  // namespace extension::abi
