#include "ops/tensor/views.h"

#include <algorithm>
#include <charconv>

namespace extension {

View::View(const Tensor& array, const Shape& shape)
    : data_(array.as<char>()), element_bytes_(element_bytes(array.type)), axes_(shape.ndim) {
  Index stride = element_bytes_;
  for (int axis = shape.ndim; axis-- > 0; stride *= shape.shape[axis]) {
    axes_[axis] = {shape.shape[axis], stride};
  }
}

View& View::narrow(int axis, Index first, Index count, Index step) {
  offset_ += first * axes_[axis].stride;
  axes_[axis] = {count, count > 1 ? axes_[axis].stride * step : 0};
  return *this;
}

View& View::swap(int a, int b) {
  std::swap(axes_[a], axes_[b]);
  return *this;
}

View& View::permute(const Integers& order) {
  const std::vector<Axis> old = axes_;
  for (int axis = 0; axis < ndim(); ++axis) axes_[axis] = old[order[axis]];
  return *this;
}

void View::assign(const View& source) const {
  if (is_empty()) return;
  kernels::Copy copy = copy_from(source);
  kernels::copy_strided(copy.target, copy.source, element_bytes_, std::move(copy.axes));
}

kernels::Copy View::copy_from(const View& source) const {
  std::vector<kernels::CopyAxis> axes(ndim());
  for (int axis = 0; axis < ndim(); ++axis) {
    const int theirs = axis + source.ndim() - ndim();
    const Axis from = theirs < 0 ? Axis{1, 0} : source.axes_[theirs];
    require(from.length == 1 || from.length == length(axis), "cannot broadcast a length of ",
            from.length, " to ", length(axis));
    axes[axis] = {length(axis), axes_[axis].stride, from.length == 1 ? 0 : from.stride};
  }
  return {data_ + offset_, source.data_ + source.offset_, std::move(axes)};
}

Range::Range(Index length, std::optional<Index> begin, std::optional<Index> end, Index given_step)
    : step(given_step) {
  require(step != 0, "step must not be 0");
  const Index lowest = step > 0 ? 0 : -1, highest = lowest + length;
  const auto place = [&](Index at) {
    return std::clamp(at < 0 ? at + length : at, lowest, highest);
  };
  first = begin ? place(*begin) : step > 0 ? lowest : highest;
  const Index last = end ? place(*end) : step > 0 ? highest : lowest;
  const Index span = step > 0 ? last - first : first - last;
  count = span > 0 ? (span - 1) / std::abs(step) + 1 : 0;
}

std::optional<Index> exact_integer(const Keywords& keywords, const char* name) {
  const std::string_view text = keywords.text(name).value_or("");
  Index value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

Scalar::Scalar(const Keywords& keywords, const char* name, Type type, double otherwise)
    : type_(type) {
  const Tensor self{{nullptr, 0}, bits_, type, 1};
  if (auto integer = exact_integer(keywords, name)) {
    convert_to(self, {{nullptr, 0}, &*integer, Type::kInt64, 1});
  } else {
    double real = keywords.real(name).value_or(otherwise);
    convert_to(self, {{nullptr, 0}, &real, Type::kFloat64, 1});
  }
}

Run moving(std::function<void(Call&)> move, int source) {
  return [move = std::move(move), source](Call& call) {
    for (const Tensor& input : call.in) {
      if (!input.is_known()) return false;
    }
    for (const Output& output : call.out) {
      if (!output.is_known()) return false;
      if (output.wanted() && output.type != call.in[source].type) return false;
    }
    move(call);
    return true;
  };
}

std::vector<Buffer> start_update(Call& call) {
  const Tensor old = call.in[0];
  call.in[0] = old.part(0, 0);
  std::vector<Buffer> copies = call.separate_inputs();
  if (!identical(old, call.out[0])) copy_to(call.out[0], old);
  return copies;
}

std::function<bool(ShapeInference&)> checking(void (*check)(const Keywords&, const Shape&)) {
  return [check](ShapeInference& shapes) {
    if (shapes.in(0).ndim >= 0) check(shapes.keywords, shapes.in(0));
    return shapes.run_stock();
  };
}

}  // namespace extension
