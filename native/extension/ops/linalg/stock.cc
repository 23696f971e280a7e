#include "ops/linalg/stock.h"

#include <algorithm>
#include <stdexcept>
#include <string>

#include "call/shield.h"

namespace extension {
namespace {

// Narrows an array that starts with the batch axes of `matrices` to one member.
void select_member(Tensor& array, const Tensor& matrices, Index member) {
  const int axes = matrices.ndim - 2;
  if (array.ndim < axes || !std::equal(matrices.shape, matrices.shape + axes, array.shape)) return;
  const Index size = array.size / matrices.batch();
  array = {{array.shape + axes, array.ndim - axes},
           array.part(member * size, size).data,
           array.type,
           size};
}

std::optional<Index> first_failing_member(const Call& call) {
  const Tensor& matrices = call.in[0];
  if (matrices.ndim < 2 || matrices.type > Type::kFloat64) return std::nullopt;
  for (Index member = 0; member < matrices.batch(); ++member) {
    Call single = call;
    for (Tensor& input : single.in) select_member(input, matrices, member);
    for (Output& output : single.out) select_member(output, matrices, member);
    try {
      call.engine->run_stock_without_onednn(single);
    } catch (const std::exception&) {
      return member;
    }
  }
  return std::nullopt;
}

bool is_supported(const Tensor& array) { return is_arithmetic(array.type); }

bool run_guarded(Call& call, StockTrait trait) {
  if (!std::all_of(call.out.begin(), call.out.end(), is_supported)) return false;
  const auto is_empty = [](const Tensor& array) { return array.size == 0; };
  if (trait != StockTrait::kHasPlaceholders &&
      std::any_of(call.in.begin(), call.in.end(), is_empty)) {
    // Whatever the results hold is a sum of no terms.
    for (const Output& output : call.out) {
      if (output.request == Request::kWrite) fill_with_zeros(output);
    }
    return true;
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
    call.engine->run_stock_without_onednn(plain);
  } catch (const std::exception& error) {
    const auto member =
        trait == StockTrait::kFactorises ? first_failing_member(plain) : std::nullopt;
    for (const Output& output : call.out) {
      if (output.wanted()) fill_with_nan(output);
    }
    if (!member) throw FailedBatch{error.what()};
    // The engine's stack trace, if any, follows the first line.
    std::string message = error.what();
    message.insert(std::min(message.find('\n'), message.size()),
                   " (at batch index " + std::to_string(*member) + ")");
    throw FailedBatch{message};
  }

  for (size_t i = 0; i < call.out.size(); ++i) {
    if (call.out[i].request != plain.out[i].request && call.out[i].wanted()) {
      add_to(call.out[i], plain.out[i]);
    }
  }
  return true;
}

// At least the products of a product of matrices, or of a factorisation.
double work(const Call& call) {
  Index size = 0, order = 0;
  const auto count = [&](const Tensor& array) {
    size = std::max(size, array.size);
    order = std::max(order, std::min(array.rows(), array.columns()));
  };
  std::for_each(call.in.begin(), call.in.end(), count);
  std::for_each(call.out.begin(), call.out.end(), count);
  const bool has_kernels = call.in[0].type == Type::kFloat32 || call.in[0].type == Type::kFloat64;
  return double(size) * order / (has_kernels ? kProductsPerElement : 1);
}

Operator on_matrices(const char* name) { return Operator(name).unshielded().costs(work); }

}  // namespace

Operator guarded_linalg(const char* name, StockTrait trait) {
  return on_matrices(name).wrap([trait](Call& call) { return run_guarded(call, trait); });
}

Operator linalg(const char* name, TypedRun float32, TypedRun float64) {
  return on_matrices(name).replace([ours = by_type(float32, float64)](Call& call) {
    return ours(call) || run_guarded(call, StockTrait::kNone);
  });
}

Operator trying_first(Run special, Operator general) {
  general.run = [special, rest = general.run](Call& call) {
    return Shield{true, false}.run(call, special) || rest(call);
  };
  return general;
}

Operator linalg_only(const char* name, TypedRun float32, TypedRun float64) {
  return on_matrices(name).self_contained().replace([ours = by_type(float32, float64)](Call& call) {
    require(ours(call), "needs float32 or float64 arrays of matching shapes");
    return true;
  });
}

}  // namespace extension
