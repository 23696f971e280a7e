// A library for mx.library.load, with one operator: three times a float32 array.
#include <mxnet/lib_api.h>

namespace {

using namespace mxnet::ext;
using Attributes = std::unordered_map<std::string, std::string>;

MXReturnValue count_arrays(const Attributes&, int* inputs, int* outputs) {
  *inputs = *outputs = 1;
  return MX_SUCCESS;
}

template <typename Fact>
MXReturnValue as_input(const Attributes&, std::vector<Fact>* inputs, std::vector<Fact>* outputs) {
  *outputs = *inputs;
  return MX_SUCCESS;
}

MXReturnValue compute(const Attributes&, std::vector<MXTensor>* inputs,
                      std::vector<MXTensor>* outputs, const OpResource&) {
  MXTensor &in = inputs->front(), &out = outputs->front();
  for (int64_t i = 0; i < in.size(); ++i) out.data<float>()[i] = 3 * in.data<float>()[i];
  return MX_SUCCESS;
}

}  // namespace

REGISTER_OP(triple)
    .setParseAttrs(count_arrays)
    .setInferType(as_input<int>)
    .setInferShape(as_input<std::vector<unsigned>>)
    .setForward(compute, "cpu");

MXReturnValue initialize(int) { return MX_SUCCESS; }
