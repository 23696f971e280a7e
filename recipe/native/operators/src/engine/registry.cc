#include "engine/registry.h"

#include <mxnet/op_attr_types.h>

#include <algorithm>
#include <string>
#include <utility>

#include "engine/attributes.h"
#include "engine/guarded_operators.h"
#include "engine/keywords.h"
#include "engine/lasting_errors.h"
#include "math/replacements.h"

namespace mxnet_linalg {
namespace {

using Blobs = std::vector<mxnet::TBlob>;
using Requests = std::vector<mxnet::OpReqType>;

Tensor to_tensor(const mxnet::TBlob& blob) {
  Tensor array{blob.dptr_, static_cast<Type>(blob.type_flag_), blob.shape_.begin(),
               blob.shape_.ndim(), 0};
  if (array.ndim >= 0) array.size = array.extent(0, array.ndim);
  return array;
}

// Nothing if an array has a type that we do not know.
std::optional<Call> to_call(const Blobs& inputs, const Requests& requests, const Blobs& outputs) {
  Call call;
  call.in.reserve(inputs.size());
  call.out.reserve(outputs.size());
  for (const mxnet::TBlob& input : inputs) {
    if (!is_known(call.in.emplace_back(to_tensor(input)).type)) return std::nullopt;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Request request = requests[i] == mxnet::kNullOp  ? Request::kSkip
                            : requests[i] == mxnet::kAddTo ? Request::kAdd
                                                           : Request::kWrite;
    call.out.push_back({to_tensor(outputs[i]), request});
    if (!is_known(call.out.back().type)) return std::nullopt;
  }
  return call;
}

template <class Array>
Blobs to_blobs(const std::vector<Array>& arrays, Blobs blobs) {
  for (size_t i = 0; i < blobs.size(); ++i) {
    const Tensor& array = arrays[i];
    blobs[i].dptr_ = array.data;
    if (array.ndim != blobs[i].ndim())
      blobs[i].shape_.assign(array.shape, array.shape + array.ndim);
  }
  return blobs;
}

Requests to_requests(const std::vector<Output>& outputs) {
  Requests requests;
  for (const Output& output : outputs) {
    requests.push_back(output.request == Request::kSkip  ? mxnet::kNullOp
                       : output.request == Request::kAdd ? mxnet::kAddTo
                                                         : mxnet::kWriteTo);
  }
  return requests;
}

// What the engine calls. `State` is NodeAttrs, or OpStatePtr for a stateful operator.
//
// Every argument is a reference, which matters: GCC 4.8's std::function, in the x86-64 engines,
// passes other arguments differently from today's.
template <class State>
struct Compute {
  using Function = std::function<void(const State&, const mxnet::OpContext&, const Blobs&,
                                      const Requests&, const Blobs&)>;

  void operator()(const State& state, const mxnet::OpContext& context, const Blobs& inputs,
                  const Requests& requests, const Blobs& outputs) const {
    std::optional<Call> call = to_call(inputs, requests, outputs);
    try {
      if (call && (has_no_effect(*call) || run_replacement(state, *call))) return;
      if (ours.otherwise == Otherwise::kRefuse) {
        throw dmlc::Error(std::string(ours.name) +
                          " needs float32 or float64 arrays of matching shapes");
      }
      if (!call || ours.otherwise == Otherwise::kPlainStock) {
        return stock(state, context, inputs, requests, outputs);
      }
      run_stock(*call, trait, [&](const Call& safe) {
        stock(state, context, to_blobs(safe.in, inputs), to_requests(safe.out),
              to_blobs(safe.out, outputs));
      });
    } catch (const FailedMember& member) {
      throw LastingError("MXNetError: " + std::string(ours.name) + ": the matrix at batch index " +
                         std::to_string(member.index) + " " + member.reason);
    } catch (const std::exception& error) {
      if (ours.otherwise == Otherwise::kPlainStock) throw;
      throw LastingError(error.what());
    }
  }

  static bool has_no_effect(const Call& call) {
    return std::none_of(call.out.begin(), call.out.end(),
                        [](const Output& output) { return output.wanted() && output.size > 0; });
  }

  bool run_replacement(const nnvm::NodeAttrs& attributes, Call& call) const {
    const Type type = call.out[0].type;
    if (!ours.float32 || (type != Type::kFloat32 && type != Type::kFloat64)) return false;
    call.flags = read_flags(ours.keywords, attributes);
    return (type == Type::kFloat32 ? ours.float32 : ours.float64)(call);
  }
  bool run_replacement(const mxnet::OpStatePtr&, Call&) const { return false; }

  Replacement ours;
  StockTrait trait;
  Function stock;
};

// Looks the operator up now, and changes it when the result is called.
template <class State>
std::function<void()> prepare_swap(const char* attribute, Replacement ours, StockTrait trait) {
  auto* function = find_attribute<typename Compute<State>::Function>(ours.name, attribute);
  if (!function) throw dmlc::Error(std::string(ours.name) + " has no " + attribute);
  return [=] { *function = Compute<State>{ours, trait, *function}; };
}

// The engine spreads an error to everything that the operator could write, temporary space
// included, and from there to unrelated operators. Those that never run stock code need none,
// unless their GPU function, which shares the request, does.
void give_up_temporary_space(const char* name) {
  auto* request = find_attribute<mxnet::FResourceRequest>(name, "FResourceRequest");
  if (request && !find_attribute<mxnet::FCompute>(name, "FCompute<gpu>")) {
    *request = [](const nnvm::NodeAttrs&) { return std::vector<mxnet::ResourceRequest>(); };
  }
}

}  // namespace

void replace_operators() {
  std::vector<std::function<void()>> changes;
  for (const auto family :
       {general_operators, matmul_operators, matrix_add_operators, norm_operators,
        orthogonal_operators, product_operators, triangular_operators}) {
    for (const Replacement& ours : family()) {
      changes.push_back(prepare_swap<nnvm::NodeAttrs>("FCompute<cpu>", ours, StockTrait::kNone));
      if (ours.otherwise == Otherwise::kRefuse) {
        changes.push_back([ours] { give_up_temporary_space(ours.name); });
      }
    }
  }
  for (const auto& [name, trait] : kGuardedOperators) {
    changes.push_back(
        prepare_swap<nnvm::NodeAttrs>("FCompute<cpu>", {name, nullptr, nullptr}, trait));
  }
  for (const char* name : kGuardedStatefulOperators) {
    changes.push_back(prepare_swap<mxnet::OpStatePtr>("FStatefulCompute<cpu>",
                                                      {name, nullptr, nullptr}, StockTrait::kNone));
  }
  for (const auto& change : changes) change();
}

}  // namespace mxnet_linalg
