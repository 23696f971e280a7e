// Functions of one array.
#include <limits>

#include "ops/elementwise/formula.h"

namespace extension {
namespace {

// For mx.nd's operator `name`: its function, its mx.np twin if any, and its backward operator's
// function if it has one.
struct Unary {
  const char *name, *function, *twin, *gradient;
};

// On integers these give integers.
constexpr Unary kClosed[] = {
    {"negative", "negative", "_npi_negative", nullptr},
    {"abs", "abs", "_npi_absolute", "abs'"},
    {"sign", "sign", "_npi_sign", nullptr},
    {"square", "square", "_npi_square", "square'"},
    {"reciprocal", "reciprocal", "_npi_reciprocal", "reciprocal'"},
    {"floor", "floor", "_npi_floor", nullptr},
    {"ceil", "ceil", "_npi_ceil", nullptr},
    {"trunc", "trunc", "_npi_trunc", nullptr},
    {"fix", "trunc", "_npi_fix", nullptr},
    {"round", "round half away", nullptr, nullptr},
    {"rint", "round half down", nullptr, nullptr},
    {"logical_not", "logical_not", "_npi_logical_not", nullptr},
    {"relu", "relu", "_npx_relu", "relu'"},
};

constexpr Unary kFractional[] = {
    {"sqrt", "sqrt", "_npi_sqrt", "sqrt'"},
    {"rsqrt", "rsqrt", nullptr, "rsqrt'"},
    {"cbrt", "cbrt", "_npi_cbrt", "cbrt'"},
    {"rcbrt", "rcbrt", nullptr, "rcbrt'"},
    {"exp", "exp", "_npi_exp", nullptr},
    {"expm1", "expm1", "_npi_expm1", "expm1'"},
    {"log", "log", "_npi_log", "divide"},
    {"log1p", "log1p", "_npi_log1p", "log1p'"},
    {"log2", "log2", "_npi_log2", "log2'"},
    {"log10", "log10", "_npi_log10", "log10'"},
    {"sin", "sin", "_npi_sin", "sin'"},
    {"cos", "cos", "_npi_cos", "cos'"},
    {"tan", "tan", "_npi_tan", "tan'"},
    {"arcsin", "arcsin", "_npi_arcsin", "arcsin'"},
    {"arccos", "arccos", "_npi_arccos", "arccos'"},
    {"arctan", "arctan", "_npi_arctan", "arctan'"},
    {"sinh", "sinh", "_npi_sinh", "sinh'"},
    {"cosh", "cosh", "_npi_cosh", "cosh'"},
    {"tanh", "tanh", "_npi_tanh", "tanh'"},
    {"arcsinh", "arcsinh", "_npi_arcsinh", "arcsinh'"},
    {"arccosh", "arccosh", "_npi_arccosh", "arccosh'"},
    {"arctanh", "arctanh", "_npi_arctanh", "arctanh'"},
    {"degrees", "degrees", "_npi_degrees", nullptr},
    {"radians", "radians", "_npi_radians", nullptr},
    {"erf", "erf", nullptr, "erf'"},
    {"gammaln", "gammaln", nullptr, nullptr},
    {"sigmoid", "sigmoid", "_npx_sigmoid", "sigmoid'"},
    {"softsign", "softsign", nullptr, "softsign'"},
};

void describe(const Unary& unary, bool is_fractional, Operators& all) {
  const Formula formula(unary.function, {0});
  all.push_back(elementwise(unary.name, formula));
  if (unary.twin) {
    all.push_back(elementwise(unary.twin, formula));
    if (is_fractional) all.back().types(infer_floating_result);
  }
  if (unary.gradient) {
    all.push_back(elementwise(std::string("_backward_") + unary.name, {unary.gradient, {0, 1}}));
  }
}

Run by_activation(std::vector<std::pair<std::string_view, Run>> kinds) {
  return [kinds](Call& call) {
    const auto chosen = call.keywords.text("act_type");
    for (const auto& [kind, run] : kinds) {
      if (kind == chosen) return run(call);
    }
    return false;
  };
}

// The stock second derivative has the wrong sign.
GradientGraph::Values with_second_negated(GradientGraph& graph) {
  const GradientGraph::Values stock = graph.stock();
  return {stock[0], graph.apply("negative", {stock[1]})[0]};
}

const Family family([]() -> Operators {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Argument lowest("a_min", -kInfinity), highest("a_max", kInfinity);
  const Argument slope("alpha", 0.2), shift("beta", 0.5);
  Operators all = {
      elementwise("_backward_sign", {"zero", {0}}),
      elementwise("_backward_degrees", {"degrees", {0}}),
      elementwise("_backward_radians", {"radians", {0}}),
      elementwise("_backward_erfinv", {"erfinv'", {0, 1}}),
      elementwise("_npi_rint", {"round half even", {0}}),
      elementwise("_npi_isnan", {"isnan", {0}}),
      elementwise("_npi_isinf", {"isinf", {0}}),
      elementwise("_npi_isfinite", {"isfinite", {0}}),
      elementwise("_npi_isposinf", {"equal", {0, {nullptr, kInfinity}}}),
      elementwise("_npi_isneginf", {"equal", {0, {nullptr, -kInfinity}}}),

      elementwise("clip", {"clip", {0, lowest, highest}}),
      elementwise("_backward_clip", {"clip'", {0, 1, lowest, highest}})
          .gradient(linear_in_gradient("_backward_clip")),
      elementwise("hard_sigmoid", {"hard_sigmoid", {0, slope, shift}}),
      elementwise("_backward_hard_sigmoid", {"hard_sigmoid'", {0, 1, slope, shift}}),
      elementwise("smooth_l1", {"smooth_l1", {0, kScalar}}),
      elementwise("_backward_smooth_l1", {"smooth_l1'", {0, 1, kScalar}}),
      elementwise("Activation", by_activation({{"relu", forward({"relu", {0}})},
                                               {"sigmoid", forward({"sigmoid", {0}})},
                                               {"tanh", forward({"tanh", {0}})},
                                               {"softrelu", forward({"softplus", {0}})},
                                               {"softsign", forward({"softsign", {0}})}})),
      // Its inputs are the gradient, the result and, except for relu, the argument.
      elementwise("_backward_Activation",
                  by_activation({{"relu", forward({"relu'", {0, 1}})},
                                 {"sigmoid", forward({"sigmoid'", {0, 1}})},
                                 {"tanh", forward({"tanh'", {0, 1}})},
                                 {"softrelu", forward({"softplus'", {0, 1}})},
                                 {"softsign", forward({"softsign'", {0, 2}})}})),
  };
  for (const Unary& unary : kClosed) describe(unary, false, all);
  for (const Unary& unary : kFractional) describe(unary, true, all);
  for (Operator& each : all) {
    if (each.name == "_backward_arcsinh" || each.name == "_backward_arccosh") {
      each.gradient(with_second_negated);
    }
  }
  return all;
});

}  // namespace
}  // namespace extension
