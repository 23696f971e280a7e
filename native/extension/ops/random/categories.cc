// Draws from a finite set. The stock operators do the drawing, so seeded results stay.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "call/operator.h"
#include "ops/nn/values.h"

namespace extension {
namespace {

// Enough for rounding, even in float16, and too little for weights that were never normalised.
constexpr double kSumTolerance = 0.02;

void require_sum_of_one(const double* first, Index count, const char* argument) {
  const double sum = std::accumulate(first, first + count, 0.0);
  require(std::abs(sum - 1) <= kSumTolerance, argument, " must sum to 1, not ", sum);
}

// Where rounding leaves the sum short of the random number, the stock search runs off the end. And
// a random number of 0 stops it at the first category, even an impossible one.
Index nearest_possible(const double* probabilities, Index count, Index pick) {
  if (pick >= count) {
    for (pick = count - 1; probabilities[pick] == 0;) --pick;
  }
  while (probabilities[pick] == 0 && pick + 1 < count) ++pick;
  return pick;
}

bool choose(Call& call) {
  const auto given = call.keywords.integer("a");
  const Index population = given ? *given : call.in[0].size;
  const bool replaces = call.keywords.flag("replace", true);
  const Index count = call.out[0].size;
  require(given || call.in[0].ndim == 1, "a must have one axis");
  require(population > 0, "a must not be empty");
  require(replaces || count <= population, "without replacement, size cannot exceed the ",
          population, " elements of a");
  auto* const picks = call.out[0].as<std::int64_t>();

  if (!call.keywords.flag("weighted")) {
    call.engine->run_stock(call);
    // The stock reservoir leaves most picks in ascending order.
    if (!replaces) std::shuffle(picks, picks + count, call.engine->generator());
    return true;
  }

  const Tensor& weights = call.in.back();
  require(weights.size == population, "p has ", weights.size, " elements, but a has ", population);
  require_within(weights, 0, INFINITY, "p");
  const std::vector<double> p = values_of(weights);
  if (replaces) require_sum_of_one(p.data(), population, "p");
  require(replaces || count <= population - std::count(p.begin(), p.end(), 0.0),
          "p has fewer non-zero elements than size");
  call.engine->run_stock(call);
  for (Index i = 0; i < count; ++i) picks[i] = nearest_possible(p.data(), population, picks[i]);
  return true;
}

bool multinomial(Call& call) {
  const Tensor& data = call.in[0];
  require(data.size > 0, "data must not be empty");
  require_within(data, 0, INFINITY, "data");
  std::vector<double> p = values_of(data);
  const Index categories = data.columns(), rows = data.size / categories;
  for (Index row = 0; row < rows; ++row) {
    double* const first = &p[row * categories];
    const double sum = std::accumulate(first, first + categories, 0.0);
    require(sum > 0 && sum < INFINITY, "each row of data needs a positive, finite sum");
    // The stock operator would give the last category whatever is missing.
    if (std::abs(sum - 1) <= kSumTolerance) continue;
    std::transform(first, first + categories, first, [&](double weight) { return weight / sum; });
  }

  // The picks are drawn as int32, and without the logarithms, which would read past the end.
  std::vector<std::int32_t> picks(call.out[0].size);
  Call drawing = call;
  Buffer normalised;
  drawing.in[0] = array_of(p, data, data.type, normalised);
  drawing.out.resize(1);
  drawing.out[0] = {{call.out[0], picks.data(), Type::kInt32, call.out[0].size}, Request::kWrite};
  call.engine->run_stock(drawing, {{"get_prob", "False"}});

  const Index each = picks.size() / rows;
  std::vector<double> logarithms;
  for (size_t i = 0; i < picks.size(); ++i) {
    const double* const row = &p[i / each * categories];
    picks[i] = nearest_possible(row, categories, picks[i]);
    if (call.out.size() > 1) logarithms.push_back(std::log(row[picks[i]]));
  }
  if (call.out[0].wanted()) convert_to(call.out[0], drawing.out[0]);
  if (call.out.size() > 1) store(call.out[1], logarithms);
  return true;
}

// The stock gradient divides by the number of rows.
bool skip_if_empty(Call& call) {
  if (call.in[0].size > 0) return false;
  fill_with_zeros(call.out[0]);
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("_npi_choice").wrap(choose),
      Operator("_sample_multinomial").wrap(multinomial),
      Operator("_backward_sample_multinomial").wrap(skip_if_empty),
  };
});

}  // namespace
}  // namespace extension
