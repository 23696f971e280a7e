// Functions of two arrays, or of an array and a number.
#include <cmath>
#include <sstream>

#include "ops/elementwise/formula.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

// Gives each of the operators in `names`, which spaces divide, the same run.
void describe(Operators& all, const char* names, const Run& run, Layouts layouts) {
  std::istringstream words(names);
  for (std::string name; words >> name;) all.push_back(elementwise(name, run, layouts));
}

// The operators that compute f(a, b), f(a, number) and f(number, a).
struct Binary {
  const char *function, *of_arrays, *number_second, *number_first = "";
};

constexpr Binary kForward[] = {
    {"add", "elemwise_add _grad_add broadcast_add _npi_add", "_plus_scalar _npi_add_scalar"},
    {"subtract", "elemwise_sub broadcast_sub _npi_subtract", "_minus_scalar _npi_subtract_scalar",
     "_rminus_scalar _npi_rsubtract_scalar"},
    {"multiply", "elemwise_mul broadcast_mul _npi_multiply",
     "_mul_scalar _npi_multiply_scalar _backward_mul_scalar"},
    {"divide", "elemwise_div broadcast_div _npi_true_divide",
     "_div_scalar _npi_true_divide_scalar _backward_div_scalar",
     "_rdiv_scalar _npi_rtrue_divide_scalar"},
    {"mod", "_mod broadcast_mod _npi_mod", "_mod_scalar _npi_mod_scalar",
     "_rmod_scalar _npi_rmod_scalar"},
    {"power", "_power broadcast_power _npi_power", "", "_rpower_scalar _npi_rpower_scalar"},
    {"maximum", "_maximum broadcast_maximum", "_maximum_scalar"},
    {"minimum", "_minimum broadcast_minimum", "_minimum_scalar"},
    {"hypot", "_hypot broadcast_hypot _npi_hypot", "_hypot_scalar"},
    {"copysign", "_npi_copysign", ""},
    {"arctan2", "_npi_arctan2", "_npi_arctan2_scalar", "_npi_rarctan2_scalar"},
    {"ldexp", "_npi_ldexp", "_npi_ldexp_scalar", "_npi_rldexp_scalar"},
    {"lcm", "_npi_lcm", "_npi_lcm_scalar"},
    {"bitwise_and", "_npi_bitwise_and", "_npi_bitwise_and_scalar"},
    {"bitwise_or", "_npi_bitwise_or", "_npi_bitwise_or_scalar"},
    {"bitwise_xor", "_npi_bitwise_xor", "_npi_bitwise_xor_scalar"},
    {"equal", "_equal broadcast_equal _npi_equal", "_equal_scalar _npi_equal_scalar"},
    {"not_equal", "_not_equal broadcast_not_equal _npi_not_equal",
     "_not_equal_scalar _npi_not_equal_scalar"},
    {"greater", "_greater broadcast_greater _npi_greater", "_greater_scalar _npi_greater_scalar"},
    {"greater_equal", "_greater_equal broadcast_greater_equal _npi_greater_equal",
     "_greater_equal_scalar _npi_greater_equal_scalar"},
    {"less", "_lesser broadcast_lesser _npi_less", "_lesser_scalar _npi_less_scalar"},
    {"less_equal", "_lesser_equal broadcast_lesser_equal _npi_less_equal",
     "_lesser_equal_scalar _npi_less_equal_scalar"},
    {"logical_and", "_logical_and broadcast_logical_and", "_logical_and_scalar"},
    {"logical_or", "_logical_or broadcast_logical_or", "_logical_or_scalar"},
    {"logical_xor", "_logical_xor broadcast_logical_xor", "_logical_xor_scalar"},
};

// The backward operators of the same three forms, and the functions of (gradient, a, b) that give
// the gradients of a and b. Those that need only the gradient take only that.
struct Gradients {
  const char *of_a, *of_b, *of_arrays, *number_second = "", *number_first = "";
};

constexpr Gradients kBackward[] = {
    {"copy", "copy", "_backward_add _backward_broadcast_add _backward_npi_broadcast_add"},
    {"copy", "negative", "_backward_sub _backward_broadcast_sub _backward_npi_broadcast_sub"},
    {"multiply'a", "multiply", "_backward_mul _backward_broadcast_mul _backward_npi_broadcast_mul"},
    {"divide'a", "divide'b", "_backward_div _backward_broadcast_div _backward_npi_broadcast_div",
     "", "_backward_rdiv_scalar"},
    {"copy", "mod'b", "_backward_mod _backward_broadcast_mod _backward_npi_broadcast_mod",
     "_backward_mod_scalar", "_backward_rmod_scalar"},
    {"power'a", "power'b",
     "_backward_power _backward_broadcast_power _backward_npi_broadcast_power"},
    {"maximum'a", "maximum'b", "_backward_maximum _backward_broadcast_maximum",
     "_backward_maximum_scalar"},
    {"minimum'a", "minimum'b", "_backward_minimum _backward_broadcast_minimum",
     "_backward_minimum_scalar"},
    {"hypot'a", "hypot'b", "_backward_hypot _backward_broadcast_hypot _backward_npi_hypot",
     "_backward_hypot_scalar"},
    {"copysign'a", "zero", "_backward_npi_copysign"},
    {"arctan2'a", "arctan2'b", "_backward_npi_arctan2", "_backward_npi_arctan2_scalar",
     "_backward_npi_rarctan2_scalar"},
    {"ldexp'a", "ldexp'b", "_backward_npi_ldexp", "_backward_npi_ldexp_scalar",
     "_backward_npi_rldexp_scalar"},
};

Formula gradient(std::string_view function, Argument a, Argument b) {
  if (function == "multiply") return {function, {0, a}};
  if (function.find('\'') == function.npos) return {function, {0}};
  return {function, {0, a, b}};
}

// The remainder of integers keeps its stock gradient, which is zero.
Run of_fractions(Run run) {
  return [run](Call& call) { return !is_integer(call.in[0].type) && run(call); };
}

// For a power with a number as its exponent, or for its gradient. Two need no general function.
Run by_exponent(Formula general, Formula square, Formula cube) {
  return [general = forward(general), square = forward(square), cube = forward(cube)](Call& call) {
    const bool is_plain = is_floating(call.out[0].type) && has_one_type(call);
    const auto exponent = is_plain ? call.keywords.real("scalar") : std::nullopt;
    return (exponent == 2 ? square : exponent == 3 ? cube : general)(call);
  };
}

// Up to four terms are added in each pass.
bool add_all(Call& call) {
  static const Function sums[] = {kernels::identity(), function_named("add"),
                                  function_named("add 3"), function_named("add 4")};
  const Output& sum = call.out[0];
  const size_t count = call.in.size();
  const bool is_one_pass = count <= kernels::kMostOperands;
  const auto copies = is_one_pass ? std::vector<Buffer>() : call.separate_inputs();
  kernels::Target total = target(sum);
  for (size_t first = 0; first < count; first += kernels::kMostOperands, total.adds = true) {
    const size_t terms = std::min<size_t>(kernels::kMostOperands, count - first);
    Expression expression(sums[terms - 1], exact_type(sum.type), lengths_of(sum));
    for (size_t i = first; i < first + terms; ++i) expression.add(operand(call.in[i]));
    evaluate(expression, total);
  }
  return true;
}

// The engine declares the backward operators of copysign with a number wrongly, so they cannot run.
GradientGraph::Values gradient_of_magnitude(GradientGraph& graph) {
  const char* sign = std::signbit(graph.keywords.real("scalar").value_or(1)) ? "-1" : "1";
  const auto signs = graph.apply("_npi_rcopysign_scalar", {graph.input(0)}, {{"scalar", "1"}});
  const auto heads = graph.apply("_mul_scalar", {graph.gradient_of_output(0)}, {{"scalar", sign}});
  return graph.apply("_npi_multiply", {heads[0], signs[0]});
}

GradientGraph::Values no_gradient(GradientGraph& graph) {
  return graph.apply("zeros_like", {graph.input(0)});
}

// The stock inference of mx.np's comparisons wants both arrays of one type.
bool infer_comparison(TypeInference& types) {
  if (types.in(0) == Type::kUnknown || types.in(1) == Type::kUnknown) return types.run_stock();
  if (types.out(0) != Type::kUnknown && types.out(0) != Type::kBool) return types.run_stock();
  types.set_out(0, Type::kBool);
  return true;
}

// The stock operator takes the first of no values.
bool all_of_none(Call& call) {
  with_elements(call.out[0].type, call.out[0].data, [](auto* result) { *result = 1; });
  return true;
}

const Family family([]() -> Operators {
  Operators all = {
      elementwise("add_n", add_all),
      Operator("_contrib_allclose").when(has_empty_input).wrap(all_of_none),
      elementwise("_npi_copysign_scalar", {"copysign", {0, kScalar}})
          .gradient(gradient_of_magnitude),
      elementwise("_npi_rcopysign_scalar", {"copysign", {kScalar, 0}}).gradient(no_gradient),
      elementwise("_backward_rpower_scalar", {"power'b from result", {0, 1, kScalar}}),
  };
  constexpr Layouts kAny = Layouts::kElementwise;
  describe(all, "_power_scalar _npi_power_scalar",
           by_exponent({"power", {0, kScalar}}, {"square", {0}}, {"cube", {0}}), kAny);
  describe(all, "_backward_power_scalar",
           by_exponent({"power'a", {0, 1, kScalar}}, {"square'", {0, 1}}, {"cube'", {0, 1}}), kAny);
  for (const Binary& binary : kForward) {
    describe(all, binary.of_arrays, forward({binary.function, {0, 1}}), Layouts::kByChannel);
    if (is_comparison(binary.function)) all.back().types(infer_comparison);
    describe(all, binary.number_second, forward({binary.function, {0, kScalar}}), kAny);
    describe(all, binary.number_first, forward({binary.function, {kScalar, 0}}), kAny);
  }
  for (const Gradients& of : kBackward) {
    const auto add = [&](const char* names, const Run& run, Layouts layouts) {
      describe(all, names, of.of_b == std::string_view("mod'b") ? of_fractions(run) : run, layouts);
    };
    add(of.of_arrays, backward({gradient(of.of_a, 1, 2), gradient(of.of_b, 1, 2)}),
        Layouts::kByChannel);
    add(of.number_second, forward(gradient(of.of_a, 1, kScalar)), kAny);
    add(of.number_first, forward(gradient(of.of_b, kScalar, 1)), kAny);
  }
  return all;
});

}  // namespace
}  // namespace extension
