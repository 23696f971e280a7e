// From a node's Ending to what its kernel takes.
#pragma once

#include "fusion/program.h"
#include "ops/nn/packed.h"

namespace extension::fusion {

// What a node keeps in the Store. A recurrent layer's matrices count up from the last. Factors
// count down by the node's result, since other shapes may give it another ending.
enum Purpose { kFactors, kPacked, kTransformed, kQuantized, kResults };

class CompiledEnding {
 public:
  // This asks for the node's result, so the step's other places come first.
  CompiledEnding(const Node& node, Builder& builder);

  inference::Finish operator()(Frame& frame) const;

 private:
  Ending ending_;
  Id origin_;
  Index channels_;
  // The bias, gamma, beta, mean, variance and slopes.
  std::vector<Place> parameters_;
  Place before_, after_, out_;
};

// The layer that `node` could become the ending of, by way of this input. If none can take it but
// the input has its channels last, `node` becomes a layer that has only an ending.
Node* layer_to_end(Graph& graph, Node& node, Id input,
                   const std::function<bool(const Node&)>& suits);

}  // namespace extension::fusion
