// CTCLoss, whose stock kernel trusts its labels and lengths.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/values.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

std::vector<double> rounded(const Tensor& array) {
  std::vector<double> values = values_of(array);
  for (double& value : values) value = std::round(value);
  return values;
}

std::vector<double> checked_lengths(const Tensor& array, Index longest, const char* argument) {
  std::vector<double> lengths = rounded(array);
  require_within({array, lengths.data(), Type::kFloat64, array.size}, 0, longest, argument);
  return lengths;
}

// Refuses bad ones, too. Without `lengths`, each row ends at its first padding.
Index count_labels(const Call& call, const std::vector<double>& lengths) {
  const Index classes = call.in[0].columns(), width = call.in[1].columns();
  const double padding = call.keywords.text("blank_label") == "last" ? -1 : 0;
  const std::vector<double> labels = rounded(call.in[1]);
  Index count = 0;
  for (Index member = 0; member < call.in[1].rows(); ++member) {
    for (Index i = 0; i < (lengths.empty() ? width : lengths[member]); ++i) {
      const double label = labels[member * width + i];
      if (lengths.empty() && label == padding) break;
      require(label >= 0 && label < classes, "label must be between 0 and ", classes - 1,
              ", but holds ", label);
      ++count;
    }
  }
  return count;
}

// The stock kernel does nothing for a batch without any label. Its one path is all blanks.
void score_blanks(const Call& call, const std::vector<double>& lengths) {
  const Index batch = lengths.size(), classes = call.in[0].columns();
  const Index blank = call.keywords.text("blank_label") == "last" ? classes - 1 : 0;
  for (Index member = 0; member < batch; ++member) {
    for (Index step = 0; step < lengths[member]; ++step) {
      const Index first = (step * batch + member) * classes;
      const float* scores = call.in[0].as<float>() + first;
      const double top = *std::max_element(scores, scores + classes);
      double total = 0;
      for (Index i = 0; i < classes; ++i) total += std::exp(scores[i] - top);
      if (call.out[0].wanted())
        call.out[0].as<float>()[member] += std::log(total) + top - scores[blank];
      for (Index i = 0; call.out[1].wanted() && i < classes; ++i) {
        call.out[1].as<float>()[first + i] = std::exp(scores[i] - top) / total - (i == blank);
      }
    }
  }
}

// The gradients of one step sum to 0. If a path is certain, the stock kernel takes its logarithm
// of 0 for "none", and leaves a 1.
void correct_certain_steps(const Tensor& gradient) {
  const Index classes = gradient.columns();
  for (Index first = 0; first < gradient.size; first += classes) {
    float* step = gradient.as<float>() + first;
    float* likeliest = std::max_element(step, step + classes);
    if (*likeliest == 1 && std::accumulate(step, step + classes, 0.f) > 0.5f) *likeliest = 0;
  }
}

bool forward(Call& given) {
  if (given.in[0].type != Type::kFloat32) return false;
  Call call = given;
  Buffer buffers[2];
  const Index batch = call.in[1].rows();
  std::vector<double> label_lengths, data_lengths(batch, call.in[0].shape[0]);
  if (call.keywords.flag("use_label_lengths")) {
    label_lengths = checked_lengths(call.in.back(), call.in[1].columns(), "label_lengths");
    call.in.back() = array_of(label_lengths, call.in.back(), call.in[1].type, buffers[0]);
  }
  const Index labels = count_labels(call, label_lengths);
  if (call.keywords.flag("use_data_lengths")) {
    data_lengths = checked_lengths(call.in[2], call.in[0].shape[0], "data_lengths");
    std::vector<double> nonzero = data_lengths;
    std::replace(nonzero.begin(), nonzero.end(), 0, 1);
    call.in[2] = array_of(nonzero, call.in[2], Type::kFloat32, buffers[1]);
  }
  // The gradient for an impossible label is never written.
  write_zeros(call);
  if (call.in[0].size == 0) return true;
  if (labels == 0) {
    score_blanks(call, data_lengths);
    return true;
  }
  call.engine->run_stock(call);
  const Output& gradient = call.out[1];
  if (gradient.wanted()) correct_certain_steps(gradient);
  for (Index member = 0; member < batch; ++member) {
    if (data_lengths[member] > 0) continue;
    fill_with_zeros(call.out[0].part(member, 1));
    if (gradient.wanted())
      fill_with_zeros(gradient.part(member * gradient.columns(), gradient.columns()));
  }
  return true;
}

const Family family([]() -> Operators {
  return {Operator("CTCLoss").wrap(forward), Operator("_backward_ctc_loss").wrap(run_on_zeros)};
});

}  // namespace
}  // namespace extension
