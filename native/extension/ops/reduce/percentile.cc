// Percentiles, and so quantiles and medians. The engine gives them a gradient of zero.
#include <cmath>

#include "ops/reduce/axes.h"
#include "tensor/order.h"

namespace extension {
namespace {

// A percentile lies between two of the sorted values.
struct Position {
  Index below, above;
  double weight;
};

Position position_of(double percent, Index count, std::string_view method) {
  const double exact = percent / 100 * (count - 1);
  const Index below = std::floor(exact), above = std::ceil(exact), nearest = std::nearbyint(exact);
  if (method == "lower") return {below, below, 0};
  if (method == "higher") return {above, above, 0};
  if (method == "nearest") return {nearest, nearest, 0};
  return {below, above, method == "midpoint" ? 0.5 : exact - below};
}

std::vector<double> as_doubles(const Tensor& array) {
  std::vector<double> values(array.size);
  evaluate(values_of(array, Element::kFloat64), {values.data(), Element::kFloat64});
  return values;
}

void write(const std::vector<double>& values, const Output& output) {
  if (output.wanted() && output.size > 0) target(output).store(0, output.size, values.data());
}

class Percentiles {
 public:
  // The data is input `first`. The percentages follow it, unless there is one in the keywords.
  Percentiles(const Call& call, int first)
      : values(as_doubles(call.in[first])),
        method(call.keywords.text("interpolation").value_or("linear")) {
    const auto lone = call.keywords.real("q_scalar");
    percents_ = lone ? std::vector<double>{*lone} : as_doubles(call.in[first + 1]);
    for (const double percent : percents_) {
      require(percent >= 0 && percent <= 100, "q is out of range: percentiles lie in [0, 100]");
    }
    const Tensor& data = call.in[first];
    const Reduction reduction(call.keywords, data, Dialect::kNumpy);
    for (int axis = 0; axis < data.ndim; ++axis) {
      std::vector<Index>& offsets = reduction.is_folded[axis] ? members_ : starts_;
      std::vector<Index> longer;
      longer.reserve(offsets.size() * data.shape[axis]);
      const Index stride = data.extent(axis + 1, data.ndim);
      for (const Index offset : offsets) {
        for (Index i = 0; i < data.shape[axis]; ++i) longer.push_back(offset + i * stride);
      }
      offsets = std::move(longer);
    }
  }

  Index terms() const { return members_.size(); }
  Index lines() const { return starts_.size(); }

  // Calls visit(result's index, position), where the position is among `values`. A line that holds
  // NaN has that for every percentile.
  template <class Visit>
  void for_each(const Visit& visit) const {
    const Index count = terms();
    if (count == 0) return;
    parallel_for(lines(), 16 * count, [&](Index begin, Index end) {
      kernels::Sorter<std::uint64_t> sorter(count);
      for (Index line = begin; line < end; ++line) {
        const auto offset = [&](Index member) { return starts_[line] + members_[member]; };
        for (Index i = 0; i < count; ++i) sorter.keys()[i] = kernels::key_of(values[offset(i)]);
        const std::uint32_t* order = sorter.smallest(count);
        const bool has_nan = std::isnan(values[offset(order[count - 1])]);
        for (size_t q = 0; q < percents_.size(); ++q) {
          const Position at = position_of(has_nan ? 100 : percents_[q], count, method);
          visit(q * lines() + line,
                Position{offset(order[at.below]), offset(order[at.above]), at.weight});
        }
      }
    });
  }

  const std::vector<double> values;
  const std::string_view method;

 private:
  std::vector<double> percents_;
  std::vector<Index> starts_{0}, members_{0};
};

bool percentile(Call& call) {
  const Percentiles problem(call, 0);
  std::vector<double> results(call.out[0].size, NAN);
  problem.for_each([&](Index result, Position at) {
    const double below = problem.values[at.below], above = problem.values[at.above];
    results[result] = below == above ? below : below * (1 - at.weight) + above * at.weight;
  });
  write(results, call.out[0]);
  return true;
}

bool percentile_backward(Call& call) {
  const Percentiles problem(call, 1);
  const std::vector<double> heads = as_doubles(call.in[0]);
  std::vector<double> of_data(call.out[0].size), slopes(heads.size());
  const double step = problem.method == "linear" ? (problem.terms() - 1) / 100. : 0;
  problem.for_each([&](Index result, Position at) {
    of_data[at.below] += heads[result] * (1 - at.weight);
    of_data[at.above] += heads[result] * at.weight;
    slopes[result] = heads[result] * step * (problem.values[at.above] - problem.values[at.below]);
  });
  write(of_data, call.out[0]);
  if (call.out.size() == 1) return true;
  std::vector<double> of_percents(call.out[1].size);
  for (size_t i = 0; i < slopes.size(); ++i) of_percents[i / problem.lines()] += slopes[i];
  write(of_percents, call.out[1]);
  return true;
}

GradientGraph::Values gradient(GradientGraph& graph) {
  GradientGraph::Values arguments{graph.gradient_of_output(0), graph.input(0)};
  if (graph.inputs() == 2) arguments.push_back(graph.input(1));
  return graph.apply(graph.inputs() == 2 ? "_backward_npi_percentiles" : "_backward_npi_percentile",
                     arguments, graph.keywords.with());
}

const Family family([]() -> Operators {
  return {
      Operator("_npi_percentile").replace(percentile).costs(cost_of_sorting).gradient(gradient),
      Operator("_backward_npi_percentile")
          .new_backward(2, 1)
          .replace(percentile_backward)
          .costs(cost_of_sorting),
      Operator("_backward_npi_percentiles")
          .new_backward(3, 2)
          .replace(percentile_backward)
          .costs(cost_of_sorting),
  };
});

}  // namespace
}  // namespace extension
