// Builds the graph of an operator's gradient. The graph serves every device.
#pragma once

#include <vector>

#include "call/keywords.h"

namespace extension {

class GradientGraph {
 public:
  // An array in the graph.
  enum class Value : int {};
  using Values = std::vector<Value>;

  explicit GradientGraph(Keywords given) : keywords(given) {}

  virtual int inputs() const = 0;
  virtual Value input(int which) = 0;
  virtual Value output(int which) = 0;
  virtual Value gradient_of_output(int which) = 0;

  // The outputs of a new node. If `name` is a backward operator, its outputs must be returned as
  // they are, since their shapes and types are taken from the forward inputs.
  virtual Values apply(const char* name, const Values& arguments, const KeywordList& = {}) = 0;
  // The stock gradients, one for each input.
  virtual Values stock() = 0;

  const Keywords keywords;

 protected:
  ~GradientGraph() = default;
};

}  // namespace extension
