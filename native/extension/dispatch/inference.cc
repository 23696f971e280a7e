// Leads the engine's inference of shapes and types to a descriptor.
#include "dispatch/treated.h"

namespace extension {
namespace {

template <class Interface, class Function, class Facts>
class EngineInference : public Interface {
 public:
  using Stock = Function;

  EngineInference(const Stock& stock, const abi::Attributes& attributes, Facts* inputs,
                  Facts* outputs)
      : Interface(Keywords(&attributes)),
        stock_(stock),
        attributes_(attributes),
        inputs_(inputs),
        outputs_(outputs) {}

  int inputs() const override { return inputs_->size(); }
  int outputs() const override { return outputs_->size(); }

 protected:
  const Stock& stock_;
  const abi::Attributes& attributes_;
  Facts *const inputs_, *const outputs_;
};

struct EngineShapes final : EngineInference<ShapeInference, abi::InferShapes, abi::Shapes> {
  using EngineInference::EngineInference;

  Shape in(int which) const override { return abi::view_of(inputs_->at(which)); }
  Shape out(int which) const override { return abi::view_of(outputs_->at(which)); }
  void set_in(int which, const std::vector<Index>& lengths) override {
    abi::assign(inputs_->at(which), merged(in(which), lengths, "input ", which));
  }
  void set_out(int which, const std::vector<Index>& lengths) override {
    abi::assign(outputs_->at(which), merged(out(which), lengths, "output ", which));
  }
  bool run_stock(const KeywordList& changes) override {
    if (changes.empty()) return stock_(attributes_, inputs_, outputs_);
    return stock_(abi::make_node(attributes_.op, keywords.with(changes))->attrs, inputs_, outputs_);
  }

  static std::vector<Index> merged(Shape known, std::vector<Index> lengths, const char* kind,
                                   int which) {
    bool agrees = known.ndim < 0 || known.ndim == int(lengths.size());
    for (int axis = 0; agrees && axis < known.ndim; ++axis) {
      if (lengths[axis] < 0) lengths[axis] = known.shape[axis];
      agrees = known.shape[axis] < 0 || known.shape[axis] == lengths[axis];
    }
    if (!agrees) refuse(kind, which, " has shape ", known, ", but needs ", tuple_text(lengths));
    return lengths;
  }
};

struct EngineTypes final : EngineInference<TypeInference, abi::InferTypes, abi::Types> {
  using EngineInference::EngineInference;

  Type in(int which) const override { return Type(inputs_->at(which)); }
  Type out(int which) const override { return Type(outputs_->at(which)); }
  void set_in(int which, Type type) override { inputs_->at(which) = int(type); }
  void set_out(int which, Type type) override { outputs_->at(which) = int(type); }
  bool run_stock() override { return stock_(attributes_, inputs_, outputs_); }
};

template <class Inference, class Infer>
Change prepare_with(const Treated& treated, const char* attribute, const Infer& ours) {
  using Stock = typename Inference::Stock;
  const abi::AttributeTable<Stock> table(attribute);
  if (!table.has(treated.op)) throw std::runtime_error(treated.name + " has no " + attribute);
  const auto infer = [&, stock = table.get(treated.op)](const abi::Attributes& attributes,
                                                        auto* inputs, auto* outputs) {
    Inference inference(stock, attributes, inputs, outputs);
    return treated.naming_errors([&] { return ours(inference); });
  };
  return table.prepare(treated.op, Stock::of(infer));
}

}  // namespace

void prepare_inference(const Treated& treated, Changes& changes) {
  const Operator& ours = treated.ours;
  if (ours.infer_shapes) {
    changes.push_back(prepare_with<EngineShapes>(treated, "FInferShape", ours.infer_shapes));
  }
  if (ours.infer_types) {
    changes.push_back(prepare_with<EngineTypes>(treated, "FInferType", ours.infer_types));
  }
}

}  // namespace extension
