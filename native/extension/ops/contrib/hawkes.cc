// The likelihood of a Hawkes process. The stock gradient ignores the returned state, leaves that of
// the given state unwritten, and is wrong unless the background intensity's is written too.
#include <cmath>

#include "call/operator.h"
#include "call/values.h"

namespace extension {
namespace {

enum Argument { kBackground, kAlpha, kBeta, kState, kLags, kMarks, kValidLength, kMaxTime, kCount };

void check_events(const Call& call) {
  const Tensor& marks = call.in[kMarks];
  require(call.in[kBackground].size > 0, "lda must not be empty");
  require_within(call.in[kValidLength], -INFINITY, marks.columns(), "valid_length");
  const std::vector<double> lengths = values_of(call.in[kValidLength]);
  for (Index n = 0; n < Index(lengths.size()); ++n) {
    const Index count = std::ceil(std::fmax(lengths[n], 0));
    require_within(marks.part(n * marks.columns(), count), 0, call.in[kAlpha].size - 1, "marks");
  }
}

// One process of one sample: its memory, and the derivatives of that.
struct Memory {
  double value, by_beta = 0, by_start = 1, time = 0;
};

bool backward(Call& call) {
  for (int i = kLags; i < kCount; ++i) {
    require(!call.out[i].wanted(), "lags, marks, valid_length and max_time take no gradient");
  }
  const auto likelihood_heads = values_of(call.in[0]), state_heads = values_of(call.in[1]);
  std::vector<double> in[kCount], gradient[kLags];
  for (int i = 0; i < kCount; ++i) in[i] = values_of(call.in[2 + i]);
  for (int i = 0; i < kLags; ++i) gradient[i].resize(in[i].size());
  const Index processes = in[kAlpha].size(), steps = call.in[2 + kLags].columns();

  for (Index n = 0; n < Index(likelihood_heads.size()); ++n) {
    const double head = likelihood_heads[n];
    const Index row = n * processes;
    std::vector<Memory> memories;
    for (Index k = 0; k < processes; ++k) memories.push_back({in[kState][row + k]});

    const auto depend_on_memory = [&](Index k, double weight) {
      gradient[kBeta][k] += weight * memories[k].by_beta;
      gradient[kState][row + k] += weight * memories[k].by_start;
    };
    // The likelihood loses the integral of the intensity: alpha times the memory that fades.
    const auto advance = [&](Index k, double time) {
      Memory& memory = memories[k];
      const double gap = time - memory.time, kept = std::exp(-in[kBeta][k] * gap);
      gradient[kBackground][row + k] -= head * gap;
      gradient[kAlpha][k] -= head * memory.value * (1 - kept);
      depend_on_memory(k, -head * in[kAlpha][k]);
      memory = {memory.value * kept, (memory.by_beta - gap * memory.value) * kept,
                memory.by_start * kept, time};
      depend_on_memory(k, head * in[kAlpha][k]);
    };

    double time = 0;
    for (Index j = 0; j < in[kValidLength][n]; ++j) {
      const Index k = in[kMarks][n * steps + j];
      advance(k, time += in[kLags][n * steps + j]);
      // It gains the logarithm of the intensity at each event.
      const double alpha = in[kAlpha][k], beta = in[kBeta][k], memory = memories[k].value;
      const double weight = head / (in[kBackground][row + k] + alpha * beta * memory);
      gradient[kBackground][row + k] += weight;
      gradient[kAlpha][k] += weight * beta * memory;
      gradient[kBeta][k] += weight * alpha * memory;
      depend_on_memory(k, weight * alpha * beta);
      memories[k].value += 1;
    }
    for (Index k = 0; k < processes; ++k) {
      advance(k, in[kMaxTime][n]);
      depend_on_memory(k, state_heads[row + k]);
    }
  }
  for (int i = 0; i < kLags; ++i) store(call.out[i], gradient[i]);
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("_contrib_hawkesll").check(check_events),
      Operator("_contrib_backward_hawkesll").replace(backward),
  };
});

}  // namespace
}  // namespace extension
