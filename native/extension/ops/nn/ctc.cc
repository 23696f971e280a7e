// CTCLoss, whose stock kernel trusts its labels and lengths.
#include "nn/ctc.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "nn/softmax.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/values.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

using Words = std::vector<std::vector<Index>>;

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
Words words_of(const Call& call, const std::vector<double>& lengths) {
  const Index classes = call.in[0].columns(), width = call.in[1].columns();
  const double padding = call.keywords.text("blank_label") == "last" ? -1 : 0;
  const std::vector<double> labels = rounded(call.in[1]);
  Words words(call.in[1].rows());
  for (Index member = 0; member < call.in[1].rows(); ++member) {
    for (Index i = 0; i < (lengths.empty() ? width : lengths[member]); ++i) {
      const double label = labels[member * width + i];
      if (lengths.empty() && label == padding) break;
      require(label >= 0 && label < classes, "label must be between 0 and ", classes - 1,
              ", but holds ", label);
      words[member].push_back(label);
    }
  }
  return words;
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

// Returns false unless every sequence could do without logarithms.
bool score_quickly(const Call& call, const Words& words, const std::vector<double>& lengths) {
  const Tensor& scores = call.in[0];
  const Index batch = words.size(), classes = scores.columns();
  const Index blank = call.keywords.text("blank_label") == "last" ? classes - 1 : 0;
  Buffer scratch[2];
  float* losses = wanted_or<float>(call.out[0], scratch[0]);
  float* chances = wanted_or<float>(call.out[1], scratch[1]);
  kernels::dispatch([&](auto isa) {
    kernels::Softmax<isa, float>::forward({scores.size / classes, classes, 1, 1, false, nullptr},
                                          scores.as<float>(), chances);
  });
  std::atomic<bool> is_done{true};
  parallel_for(
      batch, scores.shape[0] * (classes + 16 * call.in[1].columns()), [&](Index begin, Index end) {
        for (Index member = begin; member < end && is_done; ++member) {
          const Index steps = lengths[member];
          float* first = chances + member * classes;
          const auto loss = kernels::ctc_loss(words[member], blank, steps, batch * classes, first);
          if (!loss) is_done = false;
          losses[member] = loss.value_or(0);
          for (Index step = steps; step < scores.shape[0]; ++step) {
            std::fill_n(first + step * batch * classes, classes, 0.f);
          }
        }
      });
  return is_done;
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
  const Words words = words_of(call, label_lengths);
  if (call.keywords.flag("use_data_lengths")) {
    data_lengths = checked_lengths(call.in[2], call.in[0].shape[0], "data_lengths");
    std::vector<double> nonzero = data_lengths;
    std::replace(nonzero.begin(), nonzero.end(), 0, 1);
    call.in[2] = array_of(nonzero, call.in[2], Type::kFloat32, buffers[1]);
  }
  // The gradient for an impossible label is never written.
  write_zeros(call);
  if (call.in[0].size == 0) return true;
  if (score_quickly(call, words, data_lengths)) return true;
  write_zeros(call);
  if (std::all_of(words.begin(), words.end(), [](const auto& word) { return word.empty(); })) {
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
