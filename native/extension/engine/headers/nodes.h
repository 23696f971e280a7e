// Graph nodes. They hold a std::unordered_map, which was one pointer shorter in GCC 4.8, so only
// the engine may make, copy or change one, and what follows it lies earlier than the headers say.
#pragma once

#include "call/keywords.h"
#include "engine/headers/attributes.h"

namespace extension::abi {

// A node with no inputs, whose keywords the engine has parsed.
nnvm::ObjectPtr make_node(const nnvm::Op* op, const KeywordList& keywords);
// Gives such a node its name, its inputs, and perhaps a node that it must follow.
void connect(nnvm::Node& node, const std::string& name, const Entries& inputs,
             const NodePointer& after);

Entries& inputs_of(nnvm::Node& node);
std::vector<nnvm::ObjectPtr>& control_dependencies_of(nnvm::Node& node);
const std::vector<std::shared_ptr<nnvm::Symbol>>& subgraphs_of(nnvm::Node& node);
unsigned output_count(const nnvm::Node& node);

// Only the engine can copy attributes in its own layout.
class CopiedAttributes {
 public:
  // Once, before any is made.
  static void find_functions();

  explicit CopiedAttributes(const Attributes& original) { copy_(&value, original); }
  CopiedAttributes(const CopiedAttributes&) = delete;
  ~CopiedAttributes() { destroy_(&value); }

  union {
    Attributes value;
  };

 private:
  static inline void (*copy_)(Attributes*, const Attributes&);
  static inline void (*destroy_)(Attributes*);
};

}  // namespace extension::abi
