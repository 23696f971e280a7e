#include "platform.h"

#include <mxnet/c_api.h>
#include <nnvm/c_api.h>
#include <windows.h>

#include <algorithm>
#include <cstdio>

namespace extension::abi {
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

// Stands in for the counter of a state's shared pointer, and owns that one.
struct StateExtension : msvc::Counter {
  static void release_stock(Counter* self) {
    if (Counter* stock = static_cast<StateExtension*>(self)->stock) stock->release();
  }
  static void destroy(Counter* self) { delete static_cast<StateExtension*>(self); }
  static constexpr Methods kMethods{release_stock, destroy};

  Counter* stock;
  OurState ours;
};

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

std::vector<const Op*> all_operators() {
  static const std::string missing = "no operator has this name";
  msvc::learn_error_type([](const void*) { look_up("?Get@Op@nnvm@@SAPEBV12@", missing); });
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

std::shared_ptr<const Node> make_node(const Op* op, const KeywordList& keywords) {
  std::vector<const char*> names, values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  SymbolHandle symbol;
  check(MXSymbolCreateAtomicSymbol(const_cast<Op*>(op), names.size(), names.data(), values.data(),
                                   &symbol));
  // A symbol starts with its outputs, and an output with its node.
  return {*static_cast<const Vector<const Node*>*>(symbol)->first,
          [symbol](const Node*) { MXSymbolFree(symbol); }};
}

bool lists(const InPlacePairs& pairs, const Attributes& of, std::pair<int, int> shared) {
  Pairs listed;
  pairs(listed, of);
  const bool is_listed = std::count(listed.begin(), listed.end(), shared) > 0;
  listed.release();
  return is_listed;
}

CreateState with_our_part(const CreateState& stock) {
  return CreateState::of(
      [stock](State& state, const Attributes& attributes, const auto&... others) {
        stock(state, attributes, others...);
        state.counter = new StateExtension{
            {&StateExtension::kMethods}, state.counter, {Keywords(&attributes).with(), {}}};
        return &state;
      });
}

OurState* our_part_of(const State& state) {
  const bool is_ours = state.counter && state.counter->methods == &StateExtension::kMethods;
  return is_ours ? &static_cast<StateExtension*>(state.counter)->ours : nullptr;
}

}  // namespace extension::abi
