#include "ops/nn/moving_statistics.h"

#include <algorithm>

namespace extension {
namespace {

template <class T>
void move(const Call& call, Spread spread) {
  const T momentum = float(call.keywords.real("momentum").value_or(0.9));
  const double epsilon = call.keywords.real("eps").value_or(1e-3f);
  T *mean = call.in[3].as<T>(), *variance = call.in[4].as<T>();
  for (Index c = 0; c < call.in[3].size; ++c) {
    T found = call.out[2].as<T>()[c];
    if (spread == Spread::kInverseDeviation) {
      found = found == 0 ? 0 : std::max<T>(1. / (found * found) - epsilon, 0);
    }
    mean[c] = mean[c] * momentum + call.out[1].as<T>()[c] * (1 - momentum);
    variance[c] = variance[c] * momentum + found * (1 - momentum);
  }
}

}  // namespace

bool uses_batch_statistics(const Call& call) {
  return call.is_training && !call.keywords.flag("use_global_stats");
}

Around moving_statistics(Spread spread) {
  return [spread](const Call& call, const std::function<void()>& run) {
    run();
    if (!uses_batch_statistics(call) || call.in[0].size == 0 || call.keywords.are_of_mirror())
      return;
    call.in[3].type == Type::kFloat64 ? move<double>(call, spread) : move<float>(call, spread);
  };
}

}  // namespace extension
