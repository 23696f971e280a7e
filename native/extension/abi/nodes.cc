#include "abi/nodes.h"

#include <mxnet/c_api.h>
#include <nnvm/symbolic.h>

#include <algorithm>

#include "abi/loaded_binary.h"

namespace extension {
namespace abi {
namespace {

template <class Member>
Member& behind_keywords(Member& declared) {
  constexpr size_t kShift = ENGINE_GCC_MAJOR < 5 ? sizeof(void*) : 0;
  return *std::launder(reinterpret_cast<Member*>(reinterpret_cast<char*>(&declared) - kShift));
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

void CopiedAttributes::find_functions() {
  copy_ = reinterpret_cast<decltype(copy_)>(engine_function("_ZN4nnvm9NodeAttrsC1ERKS0_"));
  destroy_ = reinterpret_cast<decltype(destroy_)>(engine_function("_ZN4nnvm9NodeAttrsD1Ev"));
}

unsigned output_count(const nnvm::Node& node) { return node.num_outputs(); }

}  // namespace abi

// Walking the map works in every version.
const std::string* Keywords::find(std::string_view name) const {
  for (const auto& [key, value] : static_cast<const abi::Attributes*>(attributes_)->dict) {
    if (key == name) return &value;
  }
  return nullptr;
}

KeywordList Keywords::with(const KeywordList& changes) const {
  KeywordList all = changes;
  for (const auto& given : static_cast<const abi::Attributes*>(attributes_)->dict) {
    const auto changes_it = [&](const auto& change) { return change.first == given.first; };
    if (std::none_of(changes.begin(), changes.end(), changes_it)) all.push_back(given);
  }
  return all;
}

}  // namespace extension
