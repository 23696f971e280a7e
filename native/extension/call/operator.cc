#include "call/operator.h"

#include <algorithm>

namespace extension {
namespace {

std::vector<Operators (*)()>& families() {
  static std::vector<Operators (*)()> all;
  return all;
}

}  // namespace

Run by_type(bool (*float32)(Call&), bool (*float64)(Call&)) {
  return [=](Call& call) {
    const Type type = call.out[0].type;
    return type == Type::kFloat32 ? float32(call) : type == Type::kFloat64 && float64(call);
  };
}

std::function<GradientGraph::Values(GradientGraph&)> linear_in_gradient(const char* name) {
  return [name](GradientGraph& graph) -> GradientGraph::Values {
    return {
        graph.apply(name, {graph.gradient_of_output(0), graph.input(1)}, graph.keywords.with())[0],
        graph.apply("zeros_like", {graph.input(1)})[0]};
  };
}

double cost_of_sorting(const Call& call) {
  constexpr double kStepsPerElement = 32;
  const auto is_smaller = [](const Tensor& a, const Tensor& b) { return a.size < b.size; };
  return kStepsPerElement * std::max_element(call.in.begin(), call.in.end(), is_smaller)->size;
}

bool has_one_type(const Call& call) {
  const Type type = call.out[0].type;
  return std::all_of(call.in.begin(), call.in.end(),
                     [&](const Tensor& input) { return input.type == type; }) &&
         std::all_of(call.out.begin(), call.out.end(),
                     [&](const Output& output) { return !output.wanted() || output.type == type; });
}

Family::Family(Operators (*describe)()) { families().push_back(describe); }

Operators all_descriptors() {
  Operators all;
  for (const auto describe : families()) {
    for (Operator& described : describe()) all.push_back(std::move(described));
  }
  return all;
}

}  // namespace extension
