// Parameters that describe no distribution. The stock samplers loop for ever on some of them, and
// return numbers for the rest. A refusal comes when the result is read, as the stock ones do.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numeric>

#include "call/operator.h"
#include "call/values.h"

namespace extension {
namespace {

struct Parameter {
  const char* name;
  double lowest = 0, highest = FLT_MAX;

  void check(double value) const {
    require(value >= lowest && value <= highest, name, " must lie in [", lowest, ", ", highest,
            "], not ", value);
  }
};
using Parameters = std::vector<Parameter>;

template <class Test>
bool any_element(const Tensor& values, Test test) {
  return with_elements(values.type, values.data,
                       [&](auto* first) { return std::any_of(first, first + values.size, test); });
}

// A distribution has a sampler that takes arrays, and two that take keywords.
void add_samplers(Operators& operators, const std::string& name, const Parameters& parameters) {
  operators.push_back(Operator("_sample_" + name).check([parameters](const Call& call) {
    for (size_t i = 0; i < parameters.size(); ++i) {
      require_within(call.in[i], parameters[i].lowest, parameters[i].highest, parameters[i].name);
    }
  }));
  for (const char* suffix : {"", "_like"}) {
    operators.push_back(Operator("_random_" + name + suffix).check([parameters](const Call& call) {
      for (const Parameter& parameter : parameters) {
        if (const auto value = call.keywords.real(parameter.name)) parameter.check(*value);
      }
    }));
  }
}

// NaN merely spreads to the samples here.
void check_deviations(const Call& call) {
  require(!any_element(call.in[1], [](auto value) { return double(value) < 0; }),
          "sigma must not be negative");
}

// The stock operator refuses what is not positive, with NumPy's ValueError.
void check_numpy_gamma(const Call& call) {
  const auto is_endless = [](auto value) { return !(double(value) < INFINITY); };
  bool endless = is_endless(call.keywords.real("shape").value_or(1)) ||
                 is_endless(call.keywords.real("scale").value_or(1));
  for (const Tensor& values : call.in) endless = endless || any_element(values, is_endless);
  require(!endless, "shape and scale must be finite");
}

void check_numpy_multinomial(const Call& call) {
  const Index trials = call.keywords.integer("n").value_or(0);
  require(trials >= 0, "n must not be negative, but is ", trials);
  for (const Tensor& values : call.in) require_within(values, 0, INFINITY, "pvals");
  for (double value : call.keywords.reals("pvals").value_or(std::vector<double>())) {
    Parameter{"pvals"}.check(value);
  }
}

// With one thread, the Windows engine puts every trial in the last category. These are its draws.
bool count_trials(Call& call) {
  std::vector<double> bounds =
      call.in.empty() ? *call.keywords.reals("pvals") : values_of(call.in[0]);
  std::partial_sum(bounds.begin(), bounds.end(), bounds.begin());
  require(bounds.back() <= 1 + (call.in.empty() ? 1e-12 : 1e-3), "sum(pvals[:-1]) > 1.0");
  fill_with_zeros(call.out[0]);
  const Index trials = call.keywords.integer("n").value_or(0);
  std::mt19937& generator = call.engine->generator();
  for (Index first = 0; first < call.out[0].size; first += bounds.size()) {
    for (Index trial = 0; trial < trials; ++trial) {
      const double drawn = std::uniform_real_distribution<double>()(generator);
      const auto found = std::upper_bound(bounds.begin(), bounds.end() - 1, drawn);
      ++call.out[0].as<std::int64_t>()[first + (found - bounds.begin())];
    }
  }
  return true;
}

void check_integer_range(const Call& call) {
  require(call.out[0].size == 0 || call.keywords.integer("low") < call.keywords.integer("high"),
          "low must be less than high");
}

void check_zipfian(const Call& call) {
  Parameter{"range_max", 1}.check(call.keywords.integer("range_max").value_or(1));
}

// The stock densities divide by the number of distributions, and by the samples of each.
bool skip_if_empty(Call& call) {
  if (call.in[call.out.size() > 1].size > 0) return false;
  for (const Output& output : call.out) {
    if (output.wanted()) fill_with_zeros(output);
  }
  return true;
}

const Family family([] {
  Operators operators = {
      Operator("_sample_normal").check(check_deviations),
      Operator("_random_randint").check(check_integer_range),
      Operator("_npi_gamma").check(check_numpy_gamma),
      Operator("_npi_multinomial").check(check_numpy_multinomial).replace(count_trials),
      Operator("_sample_unique_zipfian").check(check_zipfian),
  };
  add_samplers(operators, "gamma", {{"alpha"}, {"beta"}});
  add_samplers(operators, "exponential", {{"lam", 0, INFINITY}});
  add_samplers(operators, "poisson", {{"lam"}});
  add_samplers(operators, "negative_binomial", {{"k"}, {"p", FLT_MIN, 1}});
  add_samplers(operators, "generalized_negative_binomial", {{"mu"}, {"alpha"}});
  for (const char* name : {"uniform", "normal", "gamma", "exponential", "poisson", "dirichlet",
                           "negative_binomial", "generalized_negative_binomial"}) {
    operators.push_back(Operator(std::string("_random_pdf_") + name).wrap(skip_if_empty));
    operators.push_back(Operator(std::string("_backward_pdf_") + name).wrap(skip_if_empty));
  }
  return operators;
});

}  // namespace
}  // namespace extension
