// Tries the declarations of this folder on the real engine. Only tests call it.
#include <mxnet/c_api.h>
#include <nnvm/symbolic.h>

#include <numeric>

#include "engine/linux/arrays.h"
#include "engine/linux/nodes.h"
#include "engine/linux/resources.h"
#include "engine/linux/threaded_engine.h"

namespace extension::abi::probe {
namespace {

mxnet::NDArray array_of(const mxnet::TShape& shape, const std::vector<float>& values) {
  const mxnet::NDArray array(shape, mxnet::Context::CPU());
  array.SyncCopyFromCPU(values.data(), values.size());
  return array;
}

bool functions_take_pointers() {
  const nnvm::Op* op = nnvm::Op::Get("transpose");
  mxnet::ShapeVector inputs{{2, 3}}, outputs(1);
  const auto infer = AttributeTable<InferShapes>("FInferShape").get(op);
  return infer(make_node(op, {})->attrs, &inputs, &outputs) && outputs[0] == mxnet::TShape{3, 2};
}

bool nodes_are_as_declared() {
  const auto node = make_node(nnvm::Op::Get("topk"), {{"k", "7"}, {"ret_typ", "both"}});
  const auto input = make_node(nnvm::Op::Get("relu"), {});
  inputs_of(*node).emplace_back(input, 0, 0);
  control_dependencies_of(*node).push_back(make_node(nnvm::Op::Get("exp"), {}));
  nnvm::Symbol symbol;
  symbol.outputs.emplace_back(node, 0, 0);
  const nnvm::Symbol children = symbol.GetChildren();
  return Keywords(&node->attrs).integer("k") == 7 && output_count(*node) == 2 &&
         children.outputs.size() == 1 && children.outputs[0].node == input &&
         symbol.GetInternals().outputs.size() == 4;
}

bool variables_count_writes() {
  mxnet::NDArray array = array_of({1}, {1});
  mxnet::Engine::Get()->WaitForAll();
  const size_t before = variable_of(array)->finished_writes;
  MXNDArrayWaitToWrite(&array);
  mxnet::Engine::Get()->WaitForAll();
  return variable_of(array)->finished_writes == before + 1 && !variable_of(array)->error;
}

bool operations_are_as_declared() {
  const mxnet::NDArray read = array_of({1}, {1}), written = array_of({1}, {1});
  mxnet::Engine* engine = mxnet::Engine::Get();
  const auto handle = engine->NewOperator(nullptr, {read.var()}, {written.var()},
                                          mxnet::FnProperty::kNoSkip, "probe", /*wait=*/true);
  const auto& operation = *reinterpret_cast<const Operation*>(handle);
  const bool holds = operation.reads == std::vector{variable_of(read)} &&
                     operation.writes == std::vector{variable_of(written)} &&
                     operation.property == mxnet::FnProperty::kNoSkip &&
                     operation.name == "probe" && !operation.is_temporary && operation.is_wait &&
                     !operation.error;
  engine->DeleteOperator(handle);
  return holds;
}

bool thread_settings_are_as_declared() {
  const bool was_enabled = std::exchange(thread_settings()->enabled, false);
  const int when_disabled = loop_threads(thread_settings(), false);
  thread_settings()->enabled = was_enabled;
  return was_enabled && when_disabled == 1 &&
         loop_threads(thread_settings(), false) == thread_settings()->most_threads;
}

// An identity convolution, whose result oneDNN lays out as it likes.
bool layouts_are_as_declared() {
  constexpr int kChannels = 32, kPixels = 6;
  std::vector<float> values(kChannels * kPixels), identity(kChannels * kChannels);
  std::iota(values.begin(), values.end(), 0);
  for (int i = 0; i < kChannels; ++i) identity[i * (kChannels + 1)] = 1;
  mxnet::NDArray image = array_of({1, kChannels, 2, 3}, values), result = image.Copy(image.ctx());
  mxnet::NDArray weight = array_of({kChannels, kChannels, 1, 1}, identity);
  NDArrayHandle inputs[] = {&image, &weight}, output = &result, *outputs = &output;
  const char *names[] = {"kernel", "num_filter", "no_bias"}, *settings[] = {"(1, 1)", "32", "1"};
  int count = 1;
  MXImperativeInvoke(const_cast<nnvm::Op*>(nnvm::Op::Get("Convolution")), 2, inputs, &count,
                     &outputs, 3, names, settings);
  result.WaitToRead();
  if (is_blocked(result) && !is_permutation(result)) return false;
  const Index block = is_blocked(result) ? channel_block(result) : 1;
  const float* found = to_tensor(result).as<float>();
  for (Index i = 0; block > 0 && i < kChannels * kPixels; ++i) {
    const Index channel = i / (kPixels * block) * block + i % block, pixel = i / block % kPixels;
    if (found[i] != values[channel * kPixels + pixel]) return false;
  }
  return block > 0;
}

}  // namespace
}  // namespace extension::abi::probe

// The first declaration that does not hold, or an empty string.
extern "C" [[gnu::visibility("default")]] const char* mxnet_extension_probe() {
  using namespace extension::abi::probe;
  if (!functions_take_pointers()) return "Function";
  if (!nodes_are_as_declared()) return "nnvm::Node";
  if (!variables_count_writes()) return "Variable";
  if (!operations_are_as_declared()) return "Operation";
  if (!thread_settings_are_as_declared()) return "ThreadSettings";
  if (!layouts_are_as_declared()) return "OneDnnMemory";
  return "";
}
