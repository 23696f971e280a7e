// sort, argsort and topk. NaN is the largest value, and in both directions the lower index wins a
// tie.
#include <algorithm>

#include "ops/reduce/axes.h"
#include "tensor/order.h"

namespace extension {
namespace {

// An axis that is left out is the last, but None means the flattened array.
std::optional<Index> sorted_axis(const Keywords& keywords) {
  if (const auto axis = keywords.integer("axis")) return axis;
  const KeywordList given = keywords.with();
  const auto is_axis = [](const auto& keyword) { return keyword.first == "axis"; };
  return std::any_of(given.begin(), given.end(), is_axis) ? std::nullopt : std::optional<Index>(-1);
}

// Where a line starts in an array that has `length` values in each.
Index start_of(kernels::Lines lines, Index line, Index length) {
  return line / lines.inner * length * lines.inner + line % lines.inner;
}

// Any of these may be null.
struct Wanted {
  const Output *values, *indices, *mask;
};

void write_indices(const Output& indices, Index start, Index stride, Index count,
                   const std::uint32_t* places, Index length) {
  if (length > largest_exact_index(indices.type)) {
    for (Index i = 0; i < count; ++i) require_exact_index(places[i], indices.type);
  }
  with_elements(indices.type, indices.data, [&](auto* out) {
    for (Index i = 0; i < count; ++i) out[start + i * stride] = std::int32_t(places[i]);
  });
}

template <class T>
void order_lines(const T* data, kernels::Lines lines, Index count, bool ascends, Wanted wanted) {
  using Key = kernels::KeyOf<T>;
  const Key flip = ascends ? 0 : ~Key(0);
  const Index length = lines.length, stride = lines.inner;
  parallel_for(lines.outer * stride, 2 * length + 16 * count, [&](Index begin, Index end) {
    kernels::Sorter<Key> sorter(length);
    Key* keys = sorter.keys();
    for (Index line = begin; line < end; ++line) {
      const Index from = start_of(lines, line, length), to = start_of(lines, line, count);
      const T* in = data + from;
      if (stride == 1) {
#pragma omp simd
        for (Index i = 0; i < length; ++i) keys[i] = kernels::key_of(in[i]) ^ flip;
      } else {
        for (Index i = 0; i < length; ++i) keys[i] = kernels::key_of(in[i * stride]) ^ flip;
      }
      const std::uint32_t* places = sorter.smallest(count);
      if (wanted.values) {
        T* out = wanted.values->as<T>() + to;
        for (Index i = 0; i < count; ++i) out[i * stride] = in[places[i] * stride];
      }
      if (wanted.indices) write_indices(*wanted.indices, to, stride, count, places, length);
      if (wanted.mask) {
        for (Index i = 0; i < count; ++i) wanted.mask->as<T>()[from + places[i] * stride] = 1;
      }
    }
  });
}

bool order(const Call& call, Index count, bool ascends, Wanted wanted) {
  const Tensor& data = call.in[0];
  if (!is_arithmetic(data.type)) return false;
  const auto lines = lines_of(data, sorted_axis(call.keywords));
  with_elements(data.type, data.data, [&](const auto* values) {
    order_lines(values, lines, count > 0 ? count : lines.length, ascends, wanted);
  });
  return true;
}

const Output* output(const Call& call, int which) {
  return call.out[which].wanted() ? &call.out[which] : nullptr;
}

bool sort(Call& call) {
  return order(call, 0, call.keywords.flag("is_ascend", true),
               {output(call, 0), output(call, 1), nullptr});
}

bool argsort(Call& call) {
  return order(call, 0, call.keywords.flag("is_ascend", true), {nullptr, output(call, 0), nullptr});
}

bool topk(Call& call) {
  Wanted wanted{};
  if (call.out.size() == 2) {
    wanted = {output(call, 0), output(call, 1), nullptr};
  } else if (call.keywords.text("ret_typ") == "mask") {
    wanted.mask = output(call, 0);
    fill_with_zeros(call.out[0]);
  } else {
    wanted.indices = output(call, 0);
  }
  return order(call, call.keywords.integer("k").value_or(1), call.keywords.flag("is_ascend"),
               wanted);
}

// The inputs are the gradient, the values and their indices.
bool topk_backward(Call& call) {
  const Tensor &gradient = call.in[0], &indices = call.in[2];
  const Output& result = call.out[0];
  const auto lines = lines_of(result, sorted_axis(call.keywords));
  const Index count = gradient.size / (lines.outer * lines.inner);
  fill_with_zeros(result);
  parallel_for(lines.outer, 4 * count * lines.inner, [&](Index begin, Index end) {
    const Index slab = count * lines.inner;
    const auto places = checked_integers(indices.part(begin * slab, (end - begin) * slab), 0,
                                         lines.length - 1, "indices");
    with_elements(result.type, result.data, [&](auto* out) {
      const auto* in = static_cast<decltype(out)>(gradient.data) + begin * slab;
      const Index* place = places.data();
      for (Index outer = begin; outer < end; ++outer) {
        for (Index i = 0; i < count; ++i) {
          for (Index column = 0; column < lines.inner; ++column) {
            out[(outer * lines.length + *place++) * lines.inner + column] = *in++;
          }
        }
      }
    });
  });
  return true;
}

// The stock gradient fails if the axis was left out.
GradientGraph::Values sort_gradient(GradientGraph& graph) {
  const auto axis = sorted_axis(graph.keywords);
  return graph.apply(
      "_backward_topk", {graph.gradient_of_output(0), graph.output(0), graph.output(1)},
      {{"axis", axis ? std::to_string(*axis) : "None"}, {"k", "0"}, {"ret_typ", "value"}});
}

const Family family([]() -> Operators {
  return {
      Operator("sort").replace(sort).costs(cost_of_sorting).gradient(sort_gradient),
      Operator("argsort").replace(argsort).costs(cost_of_sorting),
      Operator("topk").replace(topk).costs(cost_of_sorting),
      Operator("_backward_topk").replace(topk_backward),
  };
});

}  // namespace
}  // namespace extension
