// What depends on parameters alone is computed once, and again when one of them changes.
#include <algorithm>

#include "fusion/ending.h"
#include "fusion/rules/rules.h"

namespace extension::fusion {
namespace {

Step compile(const Node& node, Builder& builder) {
  std::vector<Place> inputs;
  for (const Id value : node.in) inputs.push_back(builder.row_major(value));
  const Place result = builder.kept_result(node.out[0]);
  return [=, origin = node.origin, run = node.prepare()](Frame& frame) {
    const Store::Entry& kept = frame.kept(origin, kResults, inputs, frame.tensor(result).bytes(),
                                          [&](Store::Entry& entry) {
                                            Tensors in;
                                            for (const Place& place : inputs)
                                              in.push_back(frame.tensor(place));
                                            frame.memory[result.block] = entry.data;
                                            run(in, {frame.tensor(result)});
                                          });
    frame.memory[result.block] = kept.data, frame.stamps[result.block] = kept.stamp;
  };
}

}  // namespace

bool fold_constant(Graph& graph, Node& node) {
  const auto is_constant = [&](Id value) { return graph[value].is_constant; };
  // A node without inputs can take its shape from the data.
  if (node.draws || node.out.size() > 1 || node.in.empty() ||
      !std::all_of(node.in.begin(), node.in.end(), is_constant)) {
    return false;
  }
  graph[node.out[0]].is_constant = true;
  node.label += ", kept";
  return node.claim(compile);
}

}  // namespace extension::fusion
