// Constants and ranges. The stock operators read their numbers as doubles, which round long
// integers.
#include "ops/tensor/views.h"

namespace extension {
namespace {

Run fill_with(const char* keyword) {
  return [keyword](Call& call) {
    if (!call.out[0].is_known() || !has_scalars(call)) return false;
    View(call.out[0]).assign(Scalar(call.keywords, keyword, call.out[0].type));
    return true;
  };
}

constexpr Index kMostElements = (Index(1) << 31) - 2;

struct IntegerRange {
  Index start, step, count;
};

std::optional<IntegerRange> integer_range(const Keywords& keywords) {
  const auto start = exact_integer(keywords, "start"), stop = exact_integer(keywords, "stop");
  const auto step = keywords.text("step") ? exact_integer(keywords, "step") : 1;
  if (!start || !stop || !step || *step == 0 || keywords.integer("repeat").value_or(1) != 1) {
    return std::nullopt;
  }
  const __int128 span = __int128(*stop) - *start;
  const __int128 count = (span + *step - (*step > 0 ? 1 : -1)) / *step;
  if (count <= 0 || count > kMostElements) return std::nullopt;
  return IntegerRange{*start, *step, Index(count)};
}

bool infer_range(ShapeInference& shapes) {
  if (const auto range = integer_range(shapes.keywords)) {
    shapes.set_out(0, {range->count});
    return true;
  }
  if (const auto stop = shapes.keywords.real("stop")) {
    const double span = *stop - shapes.keywords.real("start").value_or(0);
    const double step = shapes.keywords.real("step").value_or(1);
    require(step == 0 || span / step <= kMostElements,
            "start, stop and step must give fewer than 2^31 values");
  }
  return shapes.run_stock();
}

bool fill_range(Call& call) {
  const auto range = call.out[0].type == Type::kInt64 ? integer_range(call.keywords) : std::nullopt;
  if (!range) return false;
  auto* values = call.out[0].as<std::uint64_t>();
  parallel_for(call.out[0].size, 1, [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) values[i] = range->start + std::uint64_t(i) * range->step;
  });
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("_full").replace(fill_with("value")),
      Operator("_npi_full_like").replace(fill_with("fill_value")),
      Operator("_arange").replace(fill_range).shapes(infer_range),
      Operator("_npi_arange").replace(fill_range).shapes(infer_range),
  };
});

}  // namespace
}  // namespace extension
