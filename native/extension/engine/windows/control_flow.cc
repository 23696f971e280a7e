// As graph/control_flow.cc does elsewhere, through the C API.
#include <mxnet/c_api.h>

#include "dispatch/registry.h"
#include "platform.h"

namespace extension {
namespace {

using Compute = abi::Compute<abi::State, abi::Arrays>;

void check(int status) {
  if (status != 0) throw std::runtime_error(MXGetLastError());
}

void queue_zeros(NDArrayHandle array) {
  const char *key = "src", *value = "0";
  int count = 1;
  NDArrayHandle* results = &array;
  check(MXImperativeInvoke(const_cast<abi::Op*>(abi::find_operator("_set_value")), 0, nullptr,
                           &count, &results, 1, &key, &value));
}

struct Gradient {
  Compute stock;

  void operator()(const abi::State& state, const abi::Context& context, const abi::Arrays& inputs,
                  const abi::Requests& requests, const abi::Arrays& outputs) const {
    std::vector<abi::Array> out(outputs.begin(), outputs.end());
    std::vector<abi::OpReqType> asked(requests.begin(), requests.end());
    std::vector<std::shared_ptr<void>> spares;
    for (size_t i = 0; i < out.size(); ++i) {
      if (asked[i] == abi::kNullOp) {
        constexpr int kCpu = 1;
        const Shape shape = abi::view_of(out[i].lengths);
        NDArrayHandle made;
        check(MXNDArrayCreateEx64(shape.shape, shape.ndim, kCpu, 0, true, int(out[i].type), &made));
        spares.emplace_back(made, MXNDArrayFree);
        out[i] = *static_cast<abi::Array*>(made);
        asked[i] = abi::kWriteTo;
      }
      if (asked[i] != abi::kAddTo && abi::is_dense(out[i])) queue_zeros(&out[i]);
    }
    stock(state, context, inputs, abi::Requests(asked), abi::Arrays(out));
  }
};

struct Loop {
  Compute stock;

  void operator()(const abi::State& state, const abi::Context& context, const abi::Arrays& inputs,
                  const abi::Requests& requests, const abi::Arrays& outputs) const {
    std::vector<abi::Array> detached(inputs.begin(), inputs.end());
    for (abi::Array& array : detached) {
      for (void*& word : array.autograd_entry) word = nullptr;
    }
    stock(state, context, abi::Arrays(detached), requests, outputs);
  }
};

}  // namespace

Changes prepare_control_flow() {
  const abi::AttributeTable<Compute> table("FStatefulComputeEx<cpu>");
  const abi::Op* loop = abi::find_operator("_while_loop");
  Changes changes{table.prepare(loop, Compute::of(Loop{table.get(loop)}))};
  for (const char* name : {"_backward_cond", "_backward_while_loop"}) {
    const abi::Op* op = abi::find_operator(name);
    changes.push_back(table.prepare(op, Compute::of(Gradient{table.get(op)})));
  }
  return changes;
}

}  // namespace extension
