// softmax, softmin and log_softmax.
#include "nn/softmax.h"

#include <algorithm>

#include "call/operator.h"

namespace extension {
namespace {

enum class Kind { kMax, kMin, kLog };

class Problem : public kernels::SoftmaxProblem {
 public:
  Problem(const Call& call, Kind kind, int lengths_input) {
    const Tensor& data = call.in[0];
    const int ndim = std::max(data.ndim, 1);
    const int axis = checked_axis(call.keywords.integer("axis").value_or(-1), ndim);
    outer = data.extent(0, axis);
    length = data.from_end(ndim - axis);
    inner = data.extent(axis + 1, data.ndim);
    const double temperature = call.keywords.real("temperature").value_or(1);
    require(temperature != 0, "temperature must not be 0");
    scale = (kind == Kind::kMin ? -1 : 1) / temperature;
    logarithm = kind == Kind::kLog;
    lengths = nullptr;
    if (!call.keywords.flag("use_length")) return;
    require(int(call.in.size()) > lengths_input && call.in[lengths_input].size == outer * inner,
            "use_length needs a length for each line of data");
    checked_lengths_ = checked_integers(call.in[lengths_input], 0, length, "length");
    lengths = checked_lengths_.data();
  }

 private:
  std::vector<Index> checked_lengths_;
};

// The kernels work in one type: float64 if any array has it, and otherwise float32.
template <class T>
class Working {
 public:
  const T* read(const Tensor& input) {
    if (input.type == kType) return input.as<T>();
    const Tensor copy = like(input);
    convert_to(copy, input);
    return copy.as<T>();
  }

  template <class Kernel>
  void write(const Tensor& output, Kernel kernel) {
    const Tensor result = output.type == kType ? output : like(output);
    kernels::dispatch([&](auto isa) { kernel(kernels::Softmax<isa, T>(), result.as<T>()); });
    if (output.type != kType) convert_to(output, result);
  }

 private:
  static constexpr Type kType = sizeof(T) == 4 ? Type::kFloat32 : Type::kFloat64;

  Tensor like(Tensor array) {
    array.type = kType;
    array.data = buffers_.emplace_back().reserve(array.bytes());
    return array;
  }

  std::vector<Buffer> buffers_;
};

template <class Body>
bool in_working_type(const Call& call, Body body) {
  const Type from = call.in[0].type, to = call.out[0].type;
  if (!is_floating(from) || !is_floating(to)) return false;
  from == Type::kFloat64 || to == Type::kFloat64 ? body(Working<double>()) : body(Working<float>());
  return true;
}

Run forward(Kind kind) {
  return [kind](Call& call) {
    const Problem problem(call, kind, 1);
    return in_working_type(call, [&](auto working) {
      const auto* data = working.read(call.in[0]);
      working.write(call.out[0],
                    [&](auto family, auto* out) { family.forward(problem, data, out); });
    });
  };
}

// The inputs are the gradient, perhaps the data and the lengths, and last the result.
Run backward(Kind kind) {
  return [kind](Call& call) {
    const Problem problem(call, kind, 2);
    return in_working_type(call, [&](auto working) {
      if (call.out.size() > 1 && call.out[1].wanted()) fill_with_zeros(call.out[1]);
      if (!call.out[0].wanted()) return;
      const auto *gradient = working.read(call.in[0]), *result = working.read(call.in.back());
      working.write(call.out[0], [&](auto family, auto* out) {
        family.backward(problem, gradient, result, out);
      });
    });
  };
}

// The stock inference of the lengths' shape writes out of bounds for an axis below -1.
bool infer_shapes(ShapeInference& shapes) {
  const int ndim = shapes.in(0).ndim;
  if (shapes.inputs() == 1) return shapes.run_stock();
  if (ndim < 0) return false;
  const int axis = checked_axis(shapes.keywords.integer("axis").value_or(-1), ndim);
  return shapes.run_stock({{"axis", std::to_string(axis)}});
}

const Family family([]() -> Operators {
  return {
      Operator("softmax").replace(forward(Kind::kMax)).in_place().shapes(infer_shapes),
      Operator("_backward_softmax").replace(backward(Kind::kMax)).in_place(),
      Operator("softmin").replace(forward(Kind::kMin)).in_place(),
      Operator("_backward_softmin").replace(backward(Kind::kMin)).in_place(),
      Operator("log_softmax").replace(forward(Kind::kLog)).in_place(),
      Operator("_backward_log_softmax").replace(backward(Kind::kLog)).in_place(),
  };
});

}  // namespace
}  // namespace extension
