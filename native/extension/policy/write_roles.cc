#include "policy/write_roles.h"

#include <algorithm>
#include <string_view>

#include "engine/headers/arrays.h"

namespace extension {
namespace roles {

thread_local const Invocation* invocation = nullptr;

struct Use {
  bool operator<(const Use& other) const { return variable < other.variable; }

  const void* variable;
  Role role;
};
// In the order of the program.
thread_local std::vector<Use> bulked;

Role in_call(const Invocation* call, const void* variable, std::string_view name) {
  // A wait to write has no name. Neither it nor a change of layout makes any values.
  const bool keeps_values = name.empty() || name.substr(0, 7) == "Reorder";
  if (!call) return keeps_values ? Role::kUpdated : Role::kOverwritten;
  const auto find = [&](const abi::ArrayPointers& arrays) {
    const auto is_it = [&](const mxnet::NDArray* array) {
      return abi::variable_of(*array) == variable;
    };
    return size_t(std::find_if(arrays.begin(), arrays.end(), is_it) - arrays.begin());
  };
  const size_t output = find(call->outputs);
  const bool is_input = find(call->inputs) < call->inputs.size();
  if (keeps_values && call->op) return Role::kUpdated;
  if (output == call->outputs.size()) {
    if (is_input || keeps_values) return Role::kUpdated;
    return call->op && name == call->op->name ? Role::kBorrowed : Role::kOverwritten;
  }
  const mxnet::NDArray& array = *call->outputs[output];
  const auto request = call->requests ? (*call->requests)[output] : mxnet::kWriteTo;
  if (call->requests && array.reuse_) return Role::kScratch;
  if (is_input || abi::is_part(array) || request == mxnet::kAddTo) return Role::kUpdated;
  return request == mxnet::kNullOp ? Role::kBorrowed : Role::kOverwritten;
}

// The first use says whether the bulk needs the earlier values. `bulked` must be sorted.
Role in_bulk(const void* variable) {
  const auto [first, end] = std::equal_range(bulked.begin(), bulked.end(), Use{variable, {}});
  const auto is_scratch = [](const Use& use) { return use.role == Role::kScratch; };
  return first == end || std::any_of(first, end, is_scratch) ? Role::kScratch : first->role;
}

}  // namespace roles

Role role_of(const abi::Operation& operation, size_t write) {
  int role = 0;
  for (const size_t count : operation.writes_by_role) {
    if (write < count) break;
    write -= count, ++role;
  }
  return Role(role);
}

Invocation::Invocation(const nnvm::Op* called, const abi::ArrayPointers& in,
                       const abi::ArrayPointers& out, const abi::Requests* of_node)
    : op(called),
      inputs(in),
      outputs(out),
      requests(of_node),
      outer(std::exchange(roles::invocation, this)) {
  // The engine queues a single call as it does a node.
  if (outer && &outer->outputs == &outputs) requests = nullptr;
}

Invocation::~Invocation() { roles::invocation = outer; }

void note_bulked(const abi::Variables& reads, const abi::Variables& writes, const char* name) {
  std::vector<roles::Use>& uses = roles::bulked;
  for (const void* read : reads) uses.push_back({read, Role::kUpdated});
  for (const void* written : writes) {
    uses.push_back({written, roles::in_call(roles::invocation, written, name ? name : "")});
  }
}

void sort_writes(abi::Operation& operation) {
  const bool is_bulk = operation.name == abi::kBulkName;
  const Invocation* const call = roles::invocation;
  if (is_bulk) std::stable_sort(roles::bulked.begin(), roles::bulked.end());
  auto next = operation.writes.begin();
  // An operation that is pushed again and again is a part of a static graph.
  const auto end = operation.is_temporary ? operation.writes.end() : next;
  for (size_t role = 0; role < std::size(operation.writes_by_role); ++role) {
    const auto rest = std::partition(next, end, [&](const void* written) {
      return Role(role) ==
             (is_bulk ? roles::in_bulk(written) : roles::in_call(call, written, operation.name));
    });
    operation.writes_by_role[role] = rest - std::exchange(next, rest);
  }
  if (is_bulk) roles::bulked.clear();
}

}  // namespace extension
