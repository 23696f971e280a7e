// The updates of dense arrays.
#include "nn/updates.h"

#include "ops/nn/precision.h"
#include "ops/optimizer/several.h"

namespace extension {
namespace {

kernels::Step step_of(const Call& call) {
  return {real_keyword(call, "lr", 0), real_keyword(call, "wd", 0),
          real_keyword(call, "rescale_grad", 1), real_keyword(call, "clip_gradient", -1)};
}

// Each output has a weight, a gradient and perhaps a velocity.
template <class T>
bool sgd(Call& call) {
  const size_t each = call.in.size() / call.out.size();
  const auto rates = call.keywords.reals("lrs"), decays = call.keywords.reals("wds");
  const T momentum = real_keyword(call, "momentum", 0);
  kernels::Step step = step_of(call);
  for (size_t i = 0; i < call.out.size(); ++i) {
    if (rates && decays) step.rate = rates->at(i), step.decay = decays->at(i);
    const Tensor* arrays = &call.in[i * each];
    Buffer scratch;
    kernels::dispatch([&](auto isa) {
      kernels::Updates<isa, T>::sgd(arrays[0].size, step, momentum, arrays[0].as<T>(),
                                    arrays[1].as<T>(), each > 2 ? arrays[2].as<T>() : nullptr,
                                    wanted_or<T>(call.out[i], scratch));
    });
  }
  return true;
}

using Adaptive = kernels::AdaptiveStep;

template <class T>
bool adapt(Call& call, Adaptive::Rule rule, const char* beta1, double usual_beta1) {
  const auto real = [&](const char* name, double otherwise = 0) {
    return call.keywords.real(name).value_or(otherwise);
  };
  const Adaptive step{rule,
                      real("lr"),
                      real("wd"),
                      real("rescale_grad", 1),
                      real("clip_gradient", -1),
                      real(beta1, usual_beta1),
                      real("beta2"),
                      real("epsilon", 1e-8),
                      real("__of_gradient__"),
                      real("__of_mean__"),
                      real("__of_variance__")};
  Buffer scratch;
  kernels::dispatch([&](auto isa) {
    kernels::Updates<isa, T>::adaptive(call.in[0].size, step, call.in[0].as<T>(),
                                       call.in[1].as<T>(), call.in[2].as<T>(),
                                       call.in.back().as<T>(), wanted_or<T>(call.out[0], scratch));
  });
  return true;
}

template <class T>
bool rmsprop(Call& call) {
  return real_keyword(call, "clip_weights", -1) < 0 &&
         adapt<T>(call, Adaptive::kRmsProp, "gamma1", 0.95);
}

template <class T>
bool adam(Call& call) {
  // mxnet/_corrections/fused_updates.py gives the hidden keyword.
  if (const auto rule = call.keywords.integer("__rule__")) {
    return adapt<T>(call, Adaptive::Rule(*rule), "beta1", 0);
  }
  const kernels::AdamStep step{step_of(call), real_keyword(call, "beta1", 0.9f),
                               real_keyword(call, "beta2", 0.999f),
                               real_keyword(call, "epsilon", 1e-8f)};
  Buffer scratch;
  kernels::dispatch([&](auto isa) {
    kernels::Updates<isa, T>::adam(call.in[0].size, step, call.in[0].as<T>(), call.in[1].as<T>(),
                                   call.in[2].as<T>(), call.in[3].as<T>(),
                                   wanted_or<T>(call.out[0], scratch));
  });
  return true;
}

Operator update(Operator described, Run run) {
  return described.when(has_one_type).replace(run).in_place();
}

const Family family([]() -> Operators {
  const Run descend = by_type(sgd<float>, sgd<double>);
  return {
      update(Operator("sgd_update"), descend),
      update(Operator("sgd_mom_update"), descend),
      update(update_of_several("multi_sgd_update", 2), descend),
      update(update_of_several("multi_sgd_mom_update", 3), descend),
      update(Operator("adam_update"), by_type(adam<float>, adam<double>)),
      update(Operator("rmsprop_update"), by_type(rmsprop<float>, rmsprop<double>)),
  };
});

}  // namespace
}  // namespace extension
