// ReLU, which oneDNN would turn NaN into 0 with.
#include "call/operator.h"
#include "nn/relu.h"

namespace extension {
namespace {

template <class T>
bool relu(Call& call) {
  kernels::dispatch([&](auto isa) {
    kernels::Relu<isa, T>::forward(call.out[0].size, call.in[0].as<T>(), call.out[0].as<T>());
  });
  return true;
}

template <class T>
bool relu_backward(Call& call) {
  kernels::dispatch([&](auto isa) {
    kernels::Relu<isa, T>::backward(call.out[0].size, call.in[0].as<T>(), call.in[1].as<T>(),
                                    call.out[0].as<T>());
  });
  return true;
}

bool is_relu(const Call& call) { return call.keywords.text("act_type") == "relu"; }

Operator elementwise(const char* name, Run run) {
  return Operator(name).replace(run).in_place().layouts(Layouts::kElementwise);
}

const Family family([]() -> Operators {
  const Run forward = by_type(relu<float>, relu<double>);
  const Run backward = by_type(relu_backward<float>, relu_backward<double>);
  return {
      elementwise("relu", forward),
      elementwise("_backward_relu", backward),
      elementwise("Activation", forward).when(is_relu),
      elementwise("_backward_Activation", backward).when(is_relu),
  };
});

}  // namespace
}  // namespace extension
