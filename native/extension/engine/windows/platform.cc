#include "platform.h"

#include <mxnet/c_api.h>
#include <nnvm/c_api.h>
#include <windows.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace extension::abi {
namespace {

static_assert(sizeof(Blob) == 112 && sizeof(Array) == 224 && sizeof(AnyFunction) == 64 &&
              sizeof(Attributes) == 160);

auto& added_operators = *new std::vector<const Op*>;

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
  for (const Op* added : added_operators) {
    if (std::string_view(added->name) == name) return added;
  }
  OpHandle op = nullptr;
  return NNGetOpHandle(name.c_str(), &op) == 0 ? static_cast<const Op*>(op) : nullptr;
}

const Op* add_operator(const std::string& name, unsigned inputs, unsigned outputs) {
  // Beyond any that the engine gives out, even to libraries that are loaded later.
  constexpr std::uint32_t kFirstIndex = 4000;
  const msvc::String text(*new std::string(name));
  const std::uint32_t index = kFirstIndex + added_operators.size();
  return added_operators.emplace_back(
      new Op{text, text, {}, inputs, outputs, 0, {}, {}, {}, index});
}

void* attribute_table(const std::string& attribute) {
  // A dmlc::any that points to an nnvm::OpMap, whose table follows its name.
  struct Holder {
    const void* type;
    msvc::String* map;
  };
  const auto* holder =
      static_cast<const Holder*>(look_up("?GetAttrMap@Op@nnvm@@CAPEBVany@dmlc@@", attribute));
  return holder ? holder->map + 1 : nullptr;
}

NodePointer make_node(const Op* op, const KeywordList& keywords) {
  std::vector<const char*> names, values;
  for (const auto& [name, value] : keywords) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  SymbolHandle symbol;
  check(MXSymbolCreateAtomicSymbol(const_cast<Op*>(op), names.size(), names.data(), values.data(),
                                   &symbol));
  // A symbol starts with its outputs.
  const NodePointer node = static_cast<const Vector<Entry>*>(symbol)->at(0).node;
  MXSymbolFree(symbol);
  return node;
}

void connect(Node& node, const std::string& name, const Entries& inputs, const NodePointer& after) {
  char* text = static_cast<char*>(msvc::allocate(name.size() + msvc::String::kInlineBytes + 1));
  node.attrs.name = msvc::String(name);
  node.attrs.name.outside = std::strcpy(text, name.c_str());
  node.inputs = Vector<Entry>::owning(inputs);
  if (after) node.control_dependencies = Vector<NodePointer>::owning({after});
}

// Visual C++'s std::mt19937 keeps two rounds of words, and goes from one to the other.
struct Generators::Theirs {
  static constexpr unsigned kWords = std::mt19937::state_size;
  struct Ours {
    std::uint32_t words[kWords];
    std::size_t next;
  };
  static_assert(sizeof(Ours) == sizeof(std::mt19937));

  unsigned next;
  std::uint32_t words[2 * kWords];
};

std::mt19937& Generators::borrow(ResourceType type) {
  if (ours_) return *ours_;
  for (const Resource& resource : context_.resources) {
    if (resource.type != type) continue;
    // RandGenerator<cpu> is one pointer, to its states, and mshadow::Random starts with its own.
    theirs_ = type == kRandom ? static_cast<Theirs*>(resource.object)
                              : *static_cast<Theirs**>(resource.object);
    const unsigned round = theirs_->next > Theirs::kWords ? Theirs::kWords : 0;
    Theirs::Ours state{{}, theirs_->next - round};
    std::memcpy(state.words, theirs_->words + round, sizeof state.words);
    ours_ = std::make_unique<std::mt19937>();
    std::memcpy(static_cast<void*>(ours_.get()), &state, sizeof state);
    return *ours_;
  }
  throw std::logic_error("the engine gives this operator no such generator");
}

Generators::~Generators() {
  if (!ours_) return;
  Theirs::Ours state;
  std::memcpy(&state, static_cast<void*>(ours_.get()), sizeof state);
  std::memcpy(theirs_->words, state.words, sizeof state.words);
  theirs_->next = state.next;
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
