// Sums, means, products, extremes and norms over any axes.
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "ops/reduce/axes.h"

namespace extension {
namespace {

// The stock operators of mx.np add floats in double precision, and those of mx.nd if asked to.
Fold as_accurate_as_stock(Fold fold, Dialect dialect) {
  if (fold != Fold::kSum || dialect == Dialect::kNumpy) return fold;
  const char* is_safe = std::getenv("MXNET_SAFE_ACCUMULATION");
  return is_safe && is_safe != std::string_view("0") ? fold : Fold::kQuickSum;
}

Run total(Dialect dialect, Fold fold, const char* term = "copy") {
  return [=, function = function_named(term)](Call& call) {
    // The stock operators refuse this.
    if (call.keywords.text("initial")) return false;
    const Tensor& data = call.in[0];
    const Output& result = call.out[0];
    const Reduction reduction(call.keywords, data, dialect);
    // As in NumPy, each term is first given the result's kind.
    const bool is_exact = is_integer(result.type) && result.type != Type::kBool && function.int64;
    const Element working = is_exact ? Element::kInt64 : floating_type(data.type, data.type);
    reduce(as_accurate_as_stock(fold, dialect),
           {function, working, reduction.full, {operand(data)}}, reduction.kept(), target(result));
    return true;
  };
}

Run mean(Dialect dialect) {
  return [=](Call& call) {
    if (call.keywords.text("initial")) return false;
    const Tensor& data = call.in[0];
    const Output& result = call.out[0];
    // Asked for a type of one byte, NumPy lets the sum overflow, and so does the stock operator.
    if (dialect == Dialect::kNumpy && element_bytes(result.type) == 1 && data.size > 0)
      return false;
    const Reduction reduction(call.keywords, data, dialect);
    const Element working =
        is_integer(result.type) ? exact_type(data.type) : floating_type(data.type, data.type);
    reduce(as_accurate_as_stock(Fold::kSum, dialect), values_of(data, working), reduction.kept(),
           target(result), {double(reduction.terms)});
    return true;
  };
}

// The second output is the sum of the weights. They have the data's shape, or lie along one axis.
bool average(Call& call) {
  static const Function times = function_named("multiply"), divide = function_named("divide");
  const Tensor& data = call.in[0];
  const Reduction reduction(call.keywords, data, Dialect::kNumpy);
  const Element working = floating_type(data.type, call.in.back().type);
  const Lengths kept = reduction.kept();
  const Results sums(reduction, working);
  const double terms = reduction.terms;
  Operand total = number(terms);
  Buffer totals;
  if (call.in.size() == 1) {
    reduce(Fold::kSum, values_of(data, working), kept, sums.target());
  } else {
    const Tensor& weights = call.in[1];
    std::vector<Index> lengths = data.lengths();
    for (int axis = 0; weights.ndim != data.ndim && axis < data.ndim; ++axis) {
      if (!reduction.is_folded[axis]) lengths[axis] = 1;
    }
    const Operand spread = operand(weights, lengths_of(lengths));
    void* memory = totals.reserve<double>(call.out[1].size);
    total = {memory, working, weights.ndim == data.ndim ? kept : total.shape};
    reduce(Fold::kSum, {kernels::identity(), working, spread.shape, {spread}}, total.shape,
           {memory, working});
    reduce(Fold::kSum, {times, working, reduction.full, {operand(data), spread}}, kept,
           sums.target());
  }
  if (call.out[0].wanted())
    evaluate({divide, working, kept, {sums.values(), total}}, target(call.out[0]));
  if (call.out[1].wanted())
    evaluate({kernels::identity(), working, total.shape, {total}}, target(call.out[1]));
  return true;
}

// Whether squaring in the working type may have overflowed, or lost small values.
bool is_out_of_range(const Tensor& norms, Element working) {
  const double limit = working == Element::kFloat32 ? 1e14 : 1e140;
  return with_elements(norms.type, norms.data, [&](auto* first) {
    return std::any_of(first, first + norms.size,
                       [&](double norm) { return !(norm < limit && norm > 1 / limit); });
  });
}

bool norm(Call& call) {
  static const Function abs = function_named("abs"), square = function_named("square");
  const Index order = call.keywords.integer("ord").value_or(2);
  if (order != 1 && order != 2) return false;
  const Tensor& data = call.in[0];
  const Reduction reduction(call.keywords, data, Dialect::kLegacy);
  const auto compute = [&](Element working) {
    reduce(as_accurate_as_stock(Fold::kSum, Dialect::kLegacy),
           {order == 1 ? abs : square, working, reduction.full, {operand(data)}}, reduction.kept(),
           target(call.out[0]), {1, order == 2});
  };
  const Element working = floating_type(data.type, data.type);
  compute(working);
  if (order == 1 || data.size == 0 || is_integer(data.type)) return true;
  if (!is_out_of_range(call.out[0], working)) return true;
  if (working == Element::kFloat32) {
    compute(Element::kFloat64);
  } else if (call.out[0].type == Type::kFloat64) {
    // The stock operator scales its terms.
    call.engine->run_stock(call);
  }
  return true;
}

// The backward operators take the gradient and, except for sums and means, the data and the result.
Element gradient_type(const Call& call) { return floating_type(call.in[0].type, call.out[0].type); }

Run spread_evenly(Dialect dialect, bool is_mean) {
  return [=, divide = function_named("divide")](Call& call) {
    if (call.out[0].type == Type::kBool) return false;
    const Reduction reduction(call.keywords, call.out[0], dialect);
    const Element working = gradient_type(call);
    Operand shares = reduction.spread(call.in[0]);
    const Results quotients(reduction, working);
    if (is_mean) {
      const double terms = reduction.terms;
      evaluate({divide, working, shares.shape, {shares, number(terms)}}, quotients.target());
      shares = quotients.values();
    }
    evaluate({kernels::identity(), working, reduction.full, {shares}}, target(call.out[0]));
    return true;
  };
}

Run spread_by(Dialect dialect, const char* name) {
  return [=, function = function_named(name)](Call& call) {
    const Reduction reduction(call.keywords, call.out[0], dialect);
    // The function ignores the operands that it does not take.
    evaluate({function,
              gradient_type(call),
              reduction.full,
              {reduction.spread(call.in[0]), operand(call.in[1]), reduction.spread(call.in[2])}},
             target(call.out[0]));
    return true;
  };
}

Run norm_backward() {
  return [first = spread_by(Dialect::kLegacy, "abs'"),
          second = spread_by(Dialect::kLegacy, "norm'")](Call& call) {
    return call.keywords.integer("ord") == 1 ? first(call) : second(call);
  };
}

// Dividing the product by each factor would fail at a zero.
Run product_backward(Dialect dialect, const char* factor_name, const char* gradient_name) {
  return [=, factor = function_named(factor_name),
          gradient = function_named(gradient_name)](Call& call) {
    static const Function is_zero = function_named("logical_not"),
                          times = function_named("multiply");
    constexpr Element kWorking = Element::kFloat64;
    const Reduction reduction(call.keywords, call.out[0], dialect);
    const Operand data = operand(call.in[1]);
    const Lengths full = reduction.full, kept = reduction.kept();
    const Results rest(reduction, kWorking), zeros(reduction, kWorking);
    reduce(Fold::kProduct, {factor, kWorking, full, {data}}, kept, rest.target());
    reduce(Fold::kSum, {is_zero, kWorking, full, {data}}, kept, zeros.target());
    evaluate({times, kWorking, kept, {rest.values(), reduction.spread(call.in[0])}}, rest.target());
    evaluate({gradient, kWorking, full, {rest.values(), zeros.values(), data}},
             target(call.out[0]));
    return true;
  };
}

// The stock check misses negative axes, and reads past the shape for large ones.
bool refuse_empty_lines(ShapeInference& shapes) {
  if (!shapes.in(0).is_known()) return false;
  require(Reduction(shapes.keywords, shapes.in(0), Dialect::kNumpy).terms > 0,
          "zero-size array to reduction operation maximum or minimum, which has no identity");
  return shapes.run_stock();
}

Operator reducing(const char* name, Run run) { return Operator(name).replace(run).adds(); }

const Family family([]() -> Operators {
  constexpr Dialect nd = Dialect::kLegacy, np = Dialect::kNumpy;
  return {
      reducing("sum", total(nd, Fold::kSum)),
      reducing("_backward_sum", spread_evenly(nd, false)),
      reducing("_np_sum", total(np, Fold::kSum)).types(infer_total),
      reducing("_backward_np_sum", spread_evenly(np, false)),
      reducing("mean", mean(nd)),
      reducing("_backward_mean", spread_evenly(nd, true)),
      reducing("_npi_mean", mean(np)),
      reducing("_backward_np_mean", spread_evenly(np, true)),
      reducing("_npi_average", average).types(infer_floating_result),
      // The stock one divides the gradient that it is given in place.
      reducing("_backward_np_average", spread_evenly(np, true)).when([](const Call& call) {
        return call.out.size() == 1;
      }),
      reducing("nansum", total(nd, Fold::kSum, "nan to 0")),
      reducing("_backward_nansum", spread_by(nd, "nansum'")),

      reducing("prod", total(nd, Fold::kProduct)),
      reducing("_backward_prod", product_backward(nd, "0 to 1", "prod'")),
      reducing("_np_prod", total(np, Fold::kProduct)).types(infer_total),
      reducing("_backward_np_prod", product_backward(np, "0 to 1", "prod'")),
      reducing("nanprod", total(nd, Fold::kProduct, "nan to 1")),
      reducing("_backward_nanprod", product_backward(nd, "0 and nan to 1", "nanprod'")),

      reducing("max", total(nd, Fold::kMax)),
      reducing("_backward_max", spread_by(nd, "extreme'")),
      reducing("_np_max", total(np, Fold::kMax)).shapes(refuse_empty_lines),
      reducing("_backward_np_max", spread_by(np, "extreme'")),
      reducing("min", total(nd, Fold::kMin)),
      reducing("_backward_min", spread_by(nd, "extreme'")),
      reducing("_np_min", total(np, Fold::kMin)).shapes(refuse_empty_lines),
      reducing("_backward_np_min", spread_by(np, "extreme'")),

      Operator("_np_any").replace(total(np, Fold::kSum, "nonzero")),
      Operator("_np_all").replace(total(np, Fold::kProduct, "nonzero")),
      Operator("norm").replace(norm),
      reducing("_backward_norm", norm_backward()),
  };
});

}  // namespace
}  // namespace extension
