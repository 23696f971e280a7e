#include "call/stock.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace mxnet_linalg {
namespace {

// Narrows an array that starts with the batch axes of `matrices` to one member.
void select_member(Tensor& array, const Tensor& matrices, Index member) {
  const int axes = matrices.ndim - 2;
  if (array.ndim < axes || !std::equal(matrices.shape, matrices.shape + axes, array.shape)) return;
  const Index size = array.size / matrices.batch();
  array = {array.part(member * size, size).data, array.type, array.shape + axes, array.ndim - axes,
           size};
}

batched_linalg::Failure first_failing_member(const Call& call,
                                             const std::function<void(const Call&)>& stock) {
  const Tensor& matrices = call.in[0];
  if (matrices.ndim < 2 || matrices.type > Type::kFloat64) return std::nullopt;
  for (Index member = 0; member < matrices.batch(); ++member) {
    Call single = call;
    for (Tensor& input : single.in) select_member(input, matrices, member);
    for (Output& output : single.out) select_member(output, matrices, member);
    try {
      stock(single);
    } catch (const std::exception&) {
      return member;
    }
  }
  return std::nullopt;
}

}  // namespace

void run_stock(Call& call, StockTrait trait, const std::function<void(const Call&)>& stock) {
  const auto is_empty = [](const Tensor& array) { return array.size == 0; };
  if (trait != StockTrait::kHasPlaceholders &&
      std::any_of(call.in.begin(), call.in.end(), is_empty)) {
    // Whatever the results hold is a sum of no terms.
    for (const Output& output : call.out) {
      if (output.request == Request::kWrite) fill_with_zeros(output);
    }
    return;
  }

  const auto copies = call.separate_inputs();
  Call plain = call;
  std::vector<Buffer> staging;
  for (Output& output : plain.out) {
    if (output.request == Request::kWrite || trait == StockTrait::kHonoursRequests) continue;
    output.data = staging.emplace_back().reserve(output.bytes());
    output.request = Request::kWrite;
    fill_with_zeros(output);
  }

  try {
    stock(plain);
  } catch (const std::exception& error) {
    const auto member =
        trait == StockTrait::kFactorises ? first_failing_member(plain, stock) : std::nullopt;
    for (const Output& output : call.out) {
      if (output.wanted()) fill_with_nan(output);
    }
    if (!member) throw;
    // The engine's stack trace, if any, follows the first line.
    std::string message = error.what();
    message.insert(std::min(message.find('\n'), message.size()),
                   " (at batch index " + std::to_string(*member) + ")");
    throw std::runtime_error(message);
  }

  for (size_t i = 0; i < call.out.size(); ++i) {
    if (call.out[i].request != plain.out[i].request && call.out[i].wanted()) {
      add_to(call.out[i], plain.out[i]);
    }
  }
}

}  // namespace mxnet_linalg
