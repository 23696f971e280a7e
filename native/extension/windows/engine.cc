#include "windows/engine.h"

#include <mxnet/c_api.h>
#include <nnvm/c_api.h>
#include <windows.h>

#include <algorithm>
#include <cstdio>

#include "abi/loaded_binary.h"

namespace extension {
namespace abi {
namespace {

static_assert(sizeof(Blob) == 112 && sizeof(Array) == 224 && sizeof(AnyFunction) == 64);

HMODULE engine() { return GetModuleHandleW(L"libmxnet.dll"); }

// Calls a static method of nnvm::Op's that takes a name.
const void* look_up(const char* method, const std::string& name) {
  char symbol[128];
  std::snprintf(symbol, sizeof symbol,
                "%sAEBV?$basic_string@DU?$char_traits@D@std@@V?$allocator@D@2@@std@@@Z", method);
  const auto function = reinterpret_cast<void*>(GetProcAddress(engine(), symbol));
  return reinterpret_cast<const void* (*)(const msvc::String&)>(function)(msvc::String(name));
}

void check(int status) {
  if (status != 0) throw std::runtime_error(MXGetLastError());
}

}  // namespace

std::string engine_build_id() {
  const auto* start = reinterpret_cast<const IMAGE_DOS_HEADER*>(engine());
  const auto* header = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      reinterpret_cast<const char*>(start) + start->e_lfanew);
  char id[32];
  std::snprintf(id, sizeof id, "%08lx%lx", header->FileHeader.TimeDateStamp,
                header->OptionalHeader.SizeOfImage);
  return id;
}

void connect() {
  static const std::string missing = "no operator has this name";
  msvc::learn_error_type([](const void*) { look_up("?Get@Op@nnvm@@SAPEBV12@", missing); });
}

std::vector<const Op*> all_operators() {
  unsigned count = 0;
  const char** names = nullptr;
  // The engine registers its legacy operators only when it first lists the names.
  check(MXListAllOpNames(&count, &names));
  OpHandle* handles = nullptr;
  check(NNListUniqueOps(&count, &handles));
  const auto* first = reinterpret_cast<Op**>(handles);
  return {first, first + count};
}

const Op* find_operator(const std::string& name) {
  OpHandle op = nullptr;
  return NNGetOpHandle(name.c_str(), &op) == 0 ? static_cast<const Op*>(op) : nullptr;
}

const void* attribute_table(const std::string& attribute) {
  // A dmlc::any that points to an nnvm::OpMap, whose table follows its name.
  struct Holder {
    const void* type;
    const msvc::String* map;
  };
  const auto* holder =
      static_cast<const Holder*>(look_up("?GetAttrMap@Op@nnvm@@CAPEBVany@dmlc@@", attribute));
  return holder ? holder->map + 1 : nullptr;
}

KeywordList Attributes::keywords() const {
  KeywordList all;
  for (const Entry* entry = ring->next; entry != ring; entry = entry->next) {
    all.emplace_back(entry->name.view(), entry->value.view());
  }
  return all;
}

void Lengths::assign(const Shape& shape) {
  if (shape.ndim > std::max(kInline, room_outside)) {
    void* larger = msvc::allocate(shape.ndim * sizeof *outside);
    msvc::release(std::exchange(outside, static_cast<std::int64_t*>(larger)));
    room_outside = shape.ndim;
  }
  ndim = shape.ndim;
  std::copy_n(shape.shape, std::max(ndim, 0), ndim > kInline ? outside : inside);
}

Node::Node(const Op* op, const KeywordList& keywords) {
  std::vector<const char*> names, values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  check(MXSymbolCreateAtomicSymbol(const_cast<Op*>(op), names.size(), names.data(), values.data(),
                                   &symbol_));
}

Node::~Node() { MXSymbolFree(symbol_); }

// A symbol starts with its outputs, an output with its node, and a node with its attributes.
const Attributes& Node::attributes() const {
  return **static_cast<const Vector<const Attributes*>*>(symbol_)->first;
}

}  // namespace abi

// Here a node's record is a KeywordList.
const std::string* Keywords::find(std::string_view name) const {
  for (const auto& [key, value] : *static_cast<const KeywordList*>(attributes_)) {
    if (key == name) return &value;
  }
  return nullptr;
}

KeywordList Keywords::with(const KeywordList& changes) const {
  KeywordList all = changes;
  for (const auto& given : *static_cast<const KeywordList*>(attributes_)) {
    if (!Keywords(&changes).find(given.first)) all.push_back(given);
  }
  return all;
}

}  // namespace extension
