// Tries the declarations of this folder on the real engine.
#pragma once

#include <nnvm/symbolic.h>

#include <numeric>

#include "engine/headers/engine.h"

namespace extension::abi::probe {

inline mxnet::NDArray array_of(const mxnet::TShape& shape, const std::vector<float>& values) {
  const mxnet::NDArray array(shape, mxnet::Context::CPU());
  array.SyncCopyFromCPU(values.data(), values.size());
  return array;
}

inline bool functions_take_pointers() {
  const nnvm::Op* op = nnvm::Op::Get("transpose");
  mxnet::ShapeVector inputs{{2, 3}}, outputs(1);
  const auto infer = AttributeTable<InferShapes>("FInferShape").get(op);
  return infer(make_node(op, {})->attrs, &inputs, &outputs) && outputs[0] == mxnet::TShape{3, 2};
}

inline bool nodes_are_as_declared() {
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

// Empty if all hold.
inline const char* first_wrong_in_graphs() {
  const Op* op = find_operator("dot");
  if (!op || op->name != "dot" || op->num_inputs != 2 || op->num_outputs != 1) return "nnvm::Op";
  return !nodes_are_as_declared() ? "nnvm::Node" : !functions_take_pointers() ? "Function" : "";
}

// An identity convolution, whose result oneDNN lays out as it likes.
inline bool layouts_are_as_declared() {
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

}  // namespace extension::abi::probe
