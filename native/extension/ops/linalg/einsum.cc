// The gradient of an einsum that takes a diagonal or broadcasts an axis. The stock one leaves the
// elements off the diagonal unwritten, and keeps one term of the sum over a broadcast axis.
#include <algorithm>
#include <cctype>
#include <map>

#include "call/values.h"
#include "ops/linalg/stock.h"

namespace extension {
namespace {

// A letter, or for an axis under "..." its place from the end of those, as -1, -2 and so on.
using Labels = std::vector<int>;

Labels labels_of(std::string_view term, int ndim) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  int unnamed = ndim - std::count_if(term.begin(), term.end(), is_letter);
  Labels labels;
  for (char c : term) {
    if (is_letter(c)) labels.push_back(c);
    for (; c == '.' && unnamed > 0; --unnamed) labels.push_back(-unnamed);
  }
  return labels;
}

// The labels of the result's gradient and then of each operand, as the call's inputs lie.
std::vector<Labels> parse(const Call& call) {
  std::string_view rest = call.keywords.text("subscripts").value();
  const size_t arrow = rest.find("->");
  std::vector<Labels> labels(1);
  if (arrow != rest.npos) labels[0] = labels_of(rest.substr(arrow), call.in[0].ndim);
  rest = rest.substr(0, arrow);
  std::map<int, int> uses;
  for (size_t i = 1; i < call.in.size(); ++i) {
    labels.push_back(labels_of(rest.substr(0, rest.find(',')), call.in[i].ndim));
    rest.remove_prefix(rest.find(',') + 1);
    for (int label : labels.back()) ++uses[label];
  }
  for (const auto& [label, count] : uses) {
    if (arrow == rest.npos && (label < 0 || count == 1)) labels[0].push_back(label);
  }
  return labels;
}

// The length of each label. Empty if the stock gradient is right.
std::map<int, Index> irregular_lengths(const Call& call, const std::vector<Labels>& labels) {
  const size_t arrays = labels.size();
  std::map<int, Index> lengths;
  bool is_irregular = false;
  for (size_t i = 1; i < arrays; ++i) {
    if (call.in[i].size == 0) return {};
    for (int axis = 0; axis < call.in[i].ndim; ++axis) {
      const Index length = call.in[i].shape[axis];
      Index& known = lengths.try_emplace(labels[i][axis], length).first->second;
      is_irregular |=
          known != length || std::count(labels[i].begin(), labels[i].end(), labels[i][axis]) > 1;
      known = std::max(known, length);
    }
  }
  return is_irregular ? lengths : std::map<int, Index>();
}

bool irregular_gradient(Call& call) {
  const std::vector<Labels> labels = parse(call);
  const size_t arrays = labels.size();
  const std::map<int, Index> lengths = irregular_lengths(call, labels);
  if (lengths.empty()) return false;

  struct Loop {
    Index length, at;
    std::vector<Index> strides;
  };
  std::vector<Loop> loops;
  for (const auto& [label, length] : lengths) {
    Loop& loop = loops.emplace_back(Loop{length, 0, std::vector<Index>(arrays)});
    for (size_t i = 0; i < arrays; ++i) {
      const Tensor& array = call.in[i];
      for (int axis = 0; axis < array.ndim; ++axis) {
        if (labels[i][axis] != label || array.shape[axis] == 1) continue;
        loop.strides[i] += array.extent(axis + 1, array.ndim);
      }
    }
  }

  std::vector<std::vector<double>> values, sums;
  for (const Tensor& array : call.in) {
    values.push_back(values_of(array));
    sums.emplace_back(array.size);
  }
  std::vector<Index> offsets(arrays);
  const auto advance = [&] {
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      const Index next = loop->at + 1 < loop->length ? loop->at + 1 : 0;
      for (size_t i = 0; i < arrays; ++i) offsets[i] += (next - loop->at) * loop->strides[i];
      if ((loop->at = next) != 0) return true;
    }
    return false;
  };
  do {
    for (size_t i = 1; i < arrays; ++i) {
      double term = 1;
      for (size_t j = 0; j < arrays; ++j) term *= j == i ? 1 : values[j][offsets[j]];
      sums[i][offsets[i]] += term;
    }
  } while (advance());
  for (size_t i = 1; i < arrays; ++i) store(call.out[i - 1], sums[i]);
  return true;
}

const Family family([]() -> Operators {
  return {guarded_linalg("_npi_einsum"),
          trying_first(irregular_gradient, guarded_linalg("_backward_npi_einsum"))};
});

}  // namespace

bool is_irregular_einsum(const Call& call) { return !irregular_lengths(call, parse(call)).empty(); }

}  // namespace extension
