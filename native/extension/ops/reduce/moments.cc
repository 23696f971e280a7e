// Variances and standard deviations, from the differences to the mean.
#include <algorithm>

#include "ops/reduce/axes.h"

namespace extension {
namespace {

class Moments {
 public:
  Moments(const Call& call, const Tensor& data, Dialect dialect)
      : reduction_(call.keywords, data, dialect, dialect == Dialect::kNumpy ? "axis" : "axes"),
        working_(floating_type(data.type, call.out[0].type)),
        data_(operand(data)),
        freedom_(std::max<Index>(0, reduction_.terms - call.keywords.integer("ddof").value_or(0))),
        means_(reduction_, working_) {
    reduce(Fold::kSum, values_of(data, working_), reduction_.kept(), means_.target(),
           {double(reduction_.terms)});
  }

  void write_means(const Output& output) const {
    if (!output.wanted()) return;
    evaluate({kernels::identity(), working_, reduction_.kept(), {means_.values()}}, target(output));
  }

  void write_spread(const kernels::Target& output, bool takes_root) const {
    static const Function squares = function_named("squared difference");
    reduce(Fold::kSum, {squares, working_, reduction_.full, {data_, means_.values()}},
           reduction_.kept(), output, {freedom_, takes_root});
  }

  // The data's gradient, from that of the spread and perhaps that of the mean.
  void write_gradient(const Output& output, const Tensor& of_spread, bool takes_root,
                      const Tensor* of_mean = nullptr) const {
    static const Function divide = function_named("divide"), by_norm = function_named("norm'"),
                          gradient = function_named("moments'");
    const Lengths kept = reduction_.kept();
    const Results slopes(reduction_, working_), shifts(reduction_, working_);
    const Operand head = reduction_.spread(of_spread);
    const double zero = 0, terms = reduction_.terms;
    const double half_freedom = freedom_ / 2, share = 1 / freedom_;
    if (takes_root) {
      write_spread(slopes.target(), true);
      evaluate({by_norm, working_, kept, {head, number(share), slopes.values()}}, slopes.target());
    } else {
      evaluate({divide, working_, kept, {head, number(half_freedom)}}, slopes.target());
    }
    if (of_mean) {
      evaluate({divide, working_, kept, {reduction_.spread(*of_mean), number(terms)}},
               shifts.target());
    }
    evaluate({gradient,
              working_,
              reduction_.full,
              {slopes.values(), data_, means_.values(), of_mean ? shifts.values() : number(zero)}},
             target(output));
  }

 private:
  Reduction reduction_;
  Element working_;
  Operand data_;
  double freedom_;
  Results means_;
};

// `spread` says which output that is. The other is the mean.
Run moments(Dialect dialect, int spread, bool takes_root) {
  return [=](Call& call) {
    const Moments moments(call, call.in[0], dialect);
    moments.write_means(call.out[1 - spread]);
    if (call.out[spread].wanted()) moments.write_spread(target(call.out[spread]), takes_root);
    return true;
  };
}

// The inputs are the gradients of the mean and the variance, and the data.
bool moments_backward(Call& call) {
  Moments(call, call.in[2], Dialect::kLegacy)
      .write_gradient(call.out[0], call.in[1], false, &call.in[0]);
  return true;
}

// The engine gives mx.np's two a gradient of zero.
void describe_spread(const char* name, const char* backward, bool takes_root, Operators& all) {
  const auto gradient = [=](GradientGraph& graph) {
    return graph.apply(backward, {graph.gradient_of_output(0), graph.input(0)},
                       graph.keywords.with());
  };
  const auto run_backward = [=](Call& call) {
    Moments(call, call.in[1], Dialect::kNumpy).write_gradient(call.out[0], call.in[0], takes_root);
    return true;
  };
  all.push_back(Operator(name)
                    .replace(moments(Dialect::kNumpy, 0, takes_root))
                    .types(infer_floating_result)
                    .gradient(gradient));
  all.push_back(Operator(backward).new_backward(2, 1).replace(run_backward).adds());
}

const Family family([]() -> Operators {
  Operators all = {
      Operator("moments").replace(moments(Dialect::kLegacy, 1, false)),
      Operator("_backward_moments").replace(moments_backward).adds(),
  };
  describe_spread("_npi_var", "_backward_npi_var", false, all);
  describe_spread("_npi_std", "_backward_npi_std", true, all);
  return all;
});

}  // namespace
}  // namespace extension
