#include "ops/elementwise/formula.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

namespace extension {
namespace {

constexpr double kIntegerLimit = 0x1p63;

double real_value(const Call& call, const Argument& argument) {
  if (!argument.keyword) return argument.value;
  return call.keywords.real(argument.keyword).value_or(argument.value);
}

// Exact if it was written as an integer, and otherwise cut to the nearest one towards zero.
Index integer_value(const Call& call, const Argument& argument) {
  if (const auto text = argument.keyword ? call.keywords.text(argument.keyword) : std::nullopt) {
    Index exact;
    const auto parsed = std::from_chars(text->begin(), text->end(), exact);
    if (parsed.ec == std::errc() && parsed.ptr == text->end()) return exact;
  }
  const double value = real_value(call, argument);
  using Limits = std::numeric_limits<Index>;
  return std::abs(value) < kIntegerLimit ? Index(value) : value > 0 ? Limits::max() : Limits::min();
}

bool broadcasts_to(const Shape& shape, const Shape& full) {
  for (int place = 1; place <= shape.ndim; ++place) {
    if (shape.from_end(place) != 1 && shape.from_end(place) != full.from_end(place)) return false;
  }
  return true;
}

bool has_zero(const Operand& divisors) {
  return with_elements(Type(divisors.type), const_cast<void*>(divisors.data), [&](auto* first) {
    return std::count(first, first + divisors.shape.size(), 0) > 0;
  });
}

// With Call::channel_block, arrays are (batch, channels / block, other axes as one, block).
class BlockedShapes {
 public:
  BlockedShapes(const Call& call, const Shape& full) : block_(call.channel_block), full_(full) {}

  // A row-major array fits if it has just one value for each channel, or the same for all.
  bool fits(const Shape& shape) const {
    if (block_ == 1 || shape.has_shape_of(full_)) return true;
    const Index places = places_of(shape);
    return places == 1 || (places == places_of(full_) && shape.from_end(full_.ndim - 1) == 1);
  }

  Lengths operator()(const Shape& shape) {
    if (block_ == 1) return lengths_of(shape);
    Index* lengths = storage_[used_++];
    const Index channels = shape.from_end(full_.ndim - 1);
    lengths[0] = shape.from_end(full_.ndim);
    lengths[1] = channels == 1 ? 1 : channels / block_;
    lengths[2] = places_of(shape);
    lengths[3] = channels == 1 ? 1 : block_;
    return {lengths, 4};
  }

 private:
  Index places_of(const Shape& shape) const {
    return shape.extent(std::max(0, shape.ndim - full_.ndim + 2), shape.ndim);
  }

  Index block_;
  const Shape& full_;
  Index storage_[kernels::kMostOperands + 2][4];
  int used_ = 0;
};

bool layouts_fit(const Call& call, const Shape& full) {
  const BlockedShapes blocked(call, full);
  const auto fits = [&](const Shape& shape) { return blocked.fits(shape); };
  return call.channel_block == 1 || (std::all_of(call.in.begin(), call.in.end(), fits) &&
                                     std::all_of(call.out.begin(), call.out.end(), fits));
}

bool is_an_input(const Call& call, const Output& output) {
  return output.wanted() && std::any_of(call.in.begin(), call.in.end(), [&](const Tensor& input) {
           return overlap(input, output);
         });
}

bool has_no_bfloat16(const Call& call) {
  const auto suits = [](const Tensor& array) { return array.type != Type::kBfloat16; };
  return std::all_of(call.in.begin(), call.in.end(), suits) && suits(call.out[0]);
}

}  // namespace

bool is_comparison(std::string_view function) {
  const auto has = [&](std::string_view part) { return function.find(part) != function.npos; };
  return has("equal") || has("greater") || has("less");
}

Formula::Formula(std::string_view function, std::vector<Argument> arguments)
    : function_(function_named(function)), arguments_(std::move(arguments)) {
  compares_ = is_comparison(function);
  divides_ = function == "divide";
  selects_ = function == "where";
  subtracts_ = function == "subtract" || function == "negative";
}

Element Formula::working_type(const Call& call, const Output& output) const {
  bool is_exact = function_.int64 && is_integer(output.type);
  bool is_wide = floating_type(output.type, output.type) == Element::kFloat64;
  for (size_t k = selects_; k < arguments_.size(); ++k) {
    if (arguments_[k].input < 0) continue;
    const Type type = call.in[arguments_[k].input].type;
    is_exact &= is_integer(type);
    is_wide |= floating_type(type, type) == Element::kFloat64;
  }
  if (is_exact && compares_ && arguments_[1].input < 0) {
    const double bound = real_value(call, arguments_[1]);
    if (bound != std::trunc(bound) || std::abs(bound) > kIntegerLimit) return Element::kFloat64;
  }
  return is_exact ? Element::kInt64 : is_wide ? Element::kFloat64 : Element::kFloat32;
}

bool Formula::suits(const Call& call, const Output& output) const {
  if (!output.wanted()) return true;
  // Like NumPy, the stock operators refuse to subtract Booleans.
  if (subtracts_ && output.type == Type::kBool) return false;
  return function_.float32 || working_type(call, output) == Element::kInt64;
}

// Calls use(the expression, the output's lengths as the expression sees them).
template <class Use>
void Formula::with_expression(const Call& call, const Shape& full, const Output& output,
                              const Use& use) const {
  BlockedShapes shapes(call, full);
  Expression expression(function_, working_type(call, output), shapes(full));
  const bool is_exact = expression.working == Element::kInt64;
  double reals[kernels::kMostOperands];
  Index integers[kernels::kMostOperands];
  for (const Argument& argument : arguments_) {
    const int k = expression.count;
    if (argument.input >= 0) {
      const Tensor& input = call.in[argument.input];
      require(broadcasts_to(input, full), "input ", argument.input, " has shape ", input,
              ", which does not broadcast to ", full);
      expression.add(operand(input, shapes(input)));
    } else if (is_exact) {
      integers[k] = integer_value(call, argument);
      expression.add({integers + k, Element::kInt64, {nullptr, 0}});
    } else {
      reals[k] = real_value(call, argument);
      // As in NumPy, a number takes the array's type.
      if (call.in.back().type == Type::kFloat16 && !selects_) reals[k] = _Float16(reals[k]);
      expression.add(number(reals[k]));
    }
  }
  require(!(divides_ && is_exact && has_zero(expression.operands[1])),
          "integer division by zero: the divisor is or holds 0");

  Buffer truths;
  Operand& condition = expression.operands[0];
  if (selects_ && condition.type != expression.working && condition.type != Element::kBool) {
    // Conversion to the working type might turn a small value into zero.
    static const Function nonzero = function_named("nonzero");
    void* data = truths.reserve(condition.shape.size());
    evaluate(
        {nonzero, floating_type(Type(condition.type), Type::kBool), condition.shape, {condition}},
        {data, Element::kBool});
    condition = {data, Element::kBool, condition.shape};
  }

  require(output.size == expression.shape.size() || broadcasts_to(output, full),
          "a gradient of shape ", full, " does not fit ", output);
  use(expression, shapes(output));
}

void Formula::write(const Call& call, const Shape& full, const Output& output) const {
  if (!output.wanted() || output.size == 0) return;
  with_expression(call, full, output, [&](const Expression& expression, Lengths kept) {
    if (output.size == expression.shape.size()) return evaluate(expression, target(output));
    reduce(Fold::kQuickSum, expression, kept, target(output));
  });
}

bool Formula::write_with(const Call& call, const Shape& full, const Output& whole,
                         const Formula& summing, const Output& sums) const {
  if (whole.request != Request::kWrite || !sums.wanted() || sums.size == 0 ||
      sums.size >= whole.size || whole.size != full.extent(0, full.ndim)) {
    return false;
  }
  const Element working = working_type(call, whole);
  if (working != element_of(whole.type) || working != summing.working_type(call, sums))
    return false;
  with_expression(call, full, whole, [&](const Expression& values, Lengths) {
    summing.with_expression(call, full, sums, [&](const Expression& terms, Lengths kept) {
      reduce_and_evaluate(Fold::kQuickSum, terms, kept, target(sums), values, whole.data);
    });
  });
  return true;
}

Operator elementwise(const std::string& name, Run run, Layouts layouts) {
  return Operator(name)
      .replace(run)
      .when(has_no_bfloat16)
      .in_place()
      .adds()
      .layouts(layouts)
      .pointwise();
}

Run forward(Formula formula) {
  return [formula](Call& call) {
    const Output& output = call.out[0];
    if (!formula.suits(call, output) || !layouts_fit(call, output)) return false;
    formula.write(call, output, output);
    return true;
  };
}

Run backward(std::vector<Formula> formulas) {
  return [formulas](Call& call) {
    const Tensor full = call.in[0];
    if (!layouts_fit(call, full)) return false;
    // An output that is also an input has to be written last, and value for value.
    const int count = call.out.size();
    int last = count - 1, shared = 0;
    bool needs_copies = false;
    for (int i = 0; i < count; ++i) {
      if (!formulas[i].suits(call, call.out[i])) return false;
      if (!is_an_input(call, call.out[i])) continue;
      last = i;
      needs_copies |= ++shared > 1 || call.out[i].size != full.size;
    }
    for (int i = 0; count == 2 && shared == 0 && i < 2; ++i) {
      if (formulas[i].write_with(call, full, call.out[i], formulas[1 - i], call.out[1 - i])) {
        return true;
      }
    }
    const auto copies = needs_copies ? call.separate_inputs() : std::vector<Buffer>();
    for (int turn = 1; turn <= count; ++turn) {
      const int i = (last + turn) % count;
      formulas[i].write(call, full, call.out[i]);
    }
    return true;
  };
}

}  // namespace extension
