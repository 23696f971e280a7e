#include "nn/ctc.h"

#include <cmath>

namespace kernels {

std::optional<float> ctc_loss(const std::vector<Index>& word, Index blank, Index steps,
                              Index stride, float* chances) {
  // Beside these, what underflow has taken does not count.
  constexpr double kLeastTotal = 1e-200, kLeastChance = 1e-30;
  // Blanks stand between the labels and at both ends. Two zeros pad each row of states at each end.
  const Index states = 2 * word.size() + 1, row = states + 4;
  std::vector<Index> labels(states, blank);
  std::vector<double> may_skip(states + 2);
  for (size_t i = 0; i < word.size(); ++i) {
    if (word[i] == blank) return std::nullopt;
    labels[2 * i + 1] = word[i], may_skip[2 * i + 1] = i > 0 && word[i] != word[i - 1];
  }

  std::vector<double> memory((steps + 3) * row);
  const auto forward = [&](Index step) { return memory.data() + (step + 1) * row + 2; };
  forward(-1)[0] = 1;
  double loss = 0, scale = 1;
  for (Index step = 0; step < steps; ++step) {
    const double* before = forward(step - 1);
    double *now = forward(step), total = 0;
    for (Index i = 0; i < states; ++i) {
      const double chance = chances[step * stride + labels[i]];
      if (!(chance > kLeastChance)) return std::nullopt;
      total += now[i] = (before[i] + before[i - 1] + may_skip[i] * before[i - 2]) * scale * chance;
    }
    loss += std::log(scale), scale = 1 / total;
  }
  const double arrived = forward(steps - 1)[states - 1] + forward(steps - 1)[states - 2];
  if (steps == 0 || !(arrived * scale > kLeastTotal)) return std::nullopt;

  double *later = forward(steps), *backward = forward(steps + 1);
  later[states - 1] = scale = 1;
  for (Index step = steps - 1; step >= 0; --step) {
    const double* now = forward(step);
    float* gradient = chances + step * stride;
    double paths = 0, total = 0;
    for (Index i = 0; i < states; ++i) {
      backward[i] = (later[i] + later[i + 1] + may_skip[i + 2] * later[i + 2]) * scale;
      paths += now[i] * backward[i];
    }
    if (!(paths > kLeastTotal)) return std::nullopt;
    for (Index i = 0; i < states; ++i) total += later[i] = backward[i] * gradient[labels[i]];
    double blanks = 0;
    for (Index i = 0; i < states; i += 2) blanks += now[i] * backward[i];
    gradient[blank] -= blanks / paths;
    for (Index i = 1; i < states; i += 2) gradient[labels[i]] -= now[i] * backward[i] / paths;
    scale = 1 / total;
  }
  return loss - std::log(arrived);
}

}  // namespace kernels
