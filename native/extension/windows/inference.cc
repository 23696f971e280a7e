// Shapes and types.
#include "windows/treated.h"

namespace extension {
namespace {

template <class Fact>
struct Arguments {
  static Fact& at(const abi::Vector<Fact>* facts, int which) {
    if (size_t(which) >= facts->size()) throw std::out_of_range("the operator has fewer arrays");
    return (*facts)[which];
  }

  const abi::Infer<Fact>& stock;
  const abi::Attributes& attributes;
  abi::Vector<Fact>*inputs, *outputs;
};

class EngineShapes final : public ShapeInference {
 public:
  using Fact = abi::Lengths;

  EngineShapes(Keywords keywords, Arguments<Fact> given)
      : ShapeInference(keywords), given_(given) {}

  int inputs() const override { return given_.inputs->size(); }
  int outputs() const override { return given_.outputs->size(); }
  Shape in(int which) const override { return given_.at(given_.inputs, which).view(); }
  Shape out(int which) const override { return given_.at(given_.outputs, which).view(); }
  void set_in(int which, const std::vector<Index>& lengths) override {
    assign(given_.at(given_.inputs, which), lengths, "input ", which);
  }
  void set_out(int which, const std::vector<Index>& lengths) override {
    assign(given_.at(given_.outputs, which), lengths, "output ", which);
  }
  bool run_stock(const KeywordList& changes) override {
    if (changes.empty()) return given_.stock(given_.attributes, given_.inputs, given_.outputs);
    const abi::Node changed(given_.attributes.op, keywords.with(changes));
    return given_.stock(changed.attributes(), given_.inputs, given_.outputs);
  }

 private:
  static void assign(Fact& target, std::vector<Index> lengths, const char* kind, int which) {
    const Shape known = target.view();
    bool agrees = known.ndim < 0 || known.ndim == int(lengths.size());
    for (int axis = 0; agrees && axis < known.ndim; ++axis) {
      if (lengths[axis] < 0) lengths[axis] = known.shape[axis];
      agrees = known.shape[axis] < 0 || known.shape[axis] == lengths[axis];
    }
    if (!agrees) refuse(kind, which, " has shape ", known, ", but needs ", tuple_text(lengths));
    target.assign({lengths.data(), int(lengths.size())});
  }

  const Arguments<Fact> given_;
};

class EngineTypes final : public TypeInference {
 public:
  using Fact = Type;

  EngineTypes(Keywords keywords, Arguments<Fact> given) : TypeInference(keywords), given_(given) {}

  int inputs() const override { return given_.inputs->size(); }
  int outputs() const override { return given_.outputs->size(); }
  Type in(int which) const override { return given_.at(given_.inputs, which); }
  Type out(int which) const override { return given_.at(given_.outputs, which); }
  void set_in(int which, Type type) override { given_.at(given_.inputs, which) = type; }
  void set_out(int which, Type type) override { given_.at(given_.outputs, which) = type; }
  bool run_stock() override {
    return given_.stock(given_.attributes, given_.inputs, given_.outputs);
  }

 private:
  const Arguments<Fact> given_;
};

template <class Inference, class Ours>
Change prepare(const Treated& treated, const char* attribute, const Ours& ours) {
  using Infer = abi::Infer<typename Inference::Fact>;
  const Infer* stock = treated.stock<Infer>(attribute);
  if (!stock) throw std::runtime_error(treated.name + " has no " + attribute);
  return treated.replacing<Infer>(
      attribute, [&, stock](const abi::Attributes& attributes, auto* inputs, auto* outputs) {
        const KeywordList keywords = attributes.keywords();
        Inference inference(Keywords(&keywords), {*stock, attributes, inputs, outputs});
        return treated.naming_errors([&] { return ours(inference); });
      });
}

}  // namespace

void prepare_inference(const Treated& treated, Changes& changes) {
  const Operator& ours = treated.ours;
  if (ours.infer_shapes) {
    changes.push_back(prepare<EngineShapes>(treated, "FInferShape", ours.infer_shapes));
  }
  if (ours.infer_types) {
    changes.push_back(prepare<EngineTypes>(treated, "FInferType", ours.infer_types));
  }
}

}  // namespace extension
