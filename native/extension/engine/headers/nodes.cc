#include "engine/headers/nodes.h"

#include <mxnet/c_api.h>
#include <nnvm/symbolic.h>

namespace extension::abi {
namespace {

template <class Member>
Member& behind_keywords(Member& declared) {
  return *std::launder(
      reinterpret_cast<Member*>(reinterpret_cast<char*>(&declared) - kKeywordsAreShorterBy));
}

}  // namespace

nnvm::ObjectPtr make_node(const nnvm::Op* op, const KeywordList& keywords) {
  std::vector<const char*> names, values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  SymbolHandle symbol;
  if (MXSymbolCreateAtomicSymbol(const_cast<nnvm::Op*>(op), names.size(), names.data(),
                                 values.data(), &symbol) != 0) {
    throw dmlc::Error(MXGetLastError());
  }
  nnvm::ObjectPtr node = static_cast<nnvm::Symbol*>(symbol)->outputs.at(0).node;
  MXSymbolFree(symbol);
  return node;
}

Entries& inputs_of(nnvm::Node& node) { return behind_keywords(node.inputs); }

std::vector<nnvm::ObjectPtr>& control_dependencies_of(nnvm::Node& node) {
  return behind_keywords(node.control_deps);
}

const std::vector<std::shared_ptr<nnvm::Symbol>>& subgraphs_of(nnvm::Node& node) {
  return behind_keywords(node.attrs.subgraphs);
}

void connect(nnvm::Node& node, const std::string& name, const Entries& inputs,
             const NodePointer& after) {
  node.attrs.name = name;
  inputs_of(node) = inputs;
  if (after) control_dependencies_of(node).push_back(after);
}

unsigned output_count(const nnvm::Node& node) { return node.num_outputs(); }

}  // namespace extension::abi
