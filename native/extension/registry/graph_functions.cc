#include "registry/graph_functions.h"

#include <algorithm>

#include "abi/nodes.h"

namespace extension {
namespace {

class EngineShapes final : public ShapeInference {
 public:
  using Stock = abi::InferShapes;

  EngineShapes(const Stock& stock, const abi::Attributes& attributes, mxnet::ShapeVector* inputs,
               mxnet::ShapeVector* outputs)
      : ShapeInference(Keywords(&attributes)),
        stock_(stock),
        attributes_(attributes),
        inputs_(inputs),
        outputs_(outputs) {}

  int inputs() const override { return inputs_->size(); }
  int outputs() const override { return outputs_->size(); }
  Shape in(int which) const override { return view(inputs_->at(which)); }
  Shape out(int which) const override { return view(outputs_->at(which)); }
  void set_in(int which, const std::vector<Index>& lengths) override {
    assign(inputs_->at(which), lengths, "input ", which);
  }
  void set_out(int which, const std::vector<Index>& lengths) override {
    assign(outputs_->at(which), lengths, "output ", which);
  }
  bool run_stock(const KeywordList& changes) override {
    if (changes.empty()) return stock_(attributes_, inputs_, outputs_);
    return stock_(abi::make_node(attributes_.op, keywords.with(changes))->attrs, inputs_, outputs_);
  }

 private:
  static Shape view(const mxnet::TShape& shape) { return {shape.begin(), shape.ndim()}; }

  static void assign(mxnet::TShape& shape, std::vector<Index> lengths, const char* kind,
                     int which) {
    bool agrees = shape.ndim() < 0 || shape.ndim() == int(lengths.size());
    for (int axis = 0; agrees && axis < shape.ndim(); ++axis) {
      if (lengths[axis] < 0) lengths[axis] = shape[axis];
      agrees = shape[axis] < 0 || shape[axis] == lengths[axis];
    }
    if (!agrees)
      refuse(kind, which, " has shape ", view(shape), ", but needs ", tuple_text(lengths));
    shape = mxnet::TShape(lengths.begin(), lengths.end());
  }

  const Stock& stock_;
  const abi::Attributes& attributes_;
  mxnet::ShapeVector *inputs_, *outputs_;
};

class EngineTypes final : public TypeInference {
 public:
  using Stock = abi::InferTypes;

  EngineTypes(const Stock& stock, const abi::Attributes& attributes, std::vector<int>* inputs,
              std::vector<int>* outputs)
      : TypeInference(Keywords(&attributes)),
        stock_(stock),
        attributes_(attributes),
        inputs_(inputs),
        outputs_(outputs) {}

  int inputs() const override { return inputs_->size(); }
  int outputs() const override { return outputs_->size(); }
  Type in(int which) const override { return Type(inputs_->at(which)); }
  Type out(int which) const override { return Type(outputs_->at(which)); }
  void set_in(int which, Type type) override { inputs_->at(which) = int(type); }
  void set_out(int which, Type type) override { outputs_->at(which) = int(type); }
  bool run_stock() override { return stock_(attributes_, inputs_, outputs_); }

 private:
  const Stock& stock_;
  const abi::Attributes& attributes_;
  std::vector<int>*inputs_, *outputs_;
};

class EngineGradient final : public GradientGraph {
 public:
  EngineGradient(const abi::Gradient& stock, const nnvm::ObjectPtr& node, const abi::Entries& heads)
      : GradientGraph(Keywords(&node->attrs)), stock_(stock), node_(node), heads_(heads) {}

  int inputs() const override { return abi::inputs_of(*node_).size(); }
  Value input(int which) override { return add(abi::inputs_of(*node_).at(which)); }
  Value output(int which) override { return add({node_, unsigned(which), 0}); }
  Value gradient_of_output(int which) override { return add(heads_.at(which)); }

  Values apply(const char* name, const Values& arguments, const KeywordList& given) override {
    const nnvm::ObjectPtr made = abi::make_node(nnvm::Op::Get(name), given);
    made->attrs.name = node_->attrs.name + "_backward" + std::to_string(entries_.size());
    abi::inputs_of(*made) = to_entries(arguments);
    abi::control_dependencies_of(*made).push_back(node_);
    Values results;
    for (unsigned i = 0; i < abi::output_count(*made); ++i) results.push_back(add({made, i, 0}));
    return results;
  }

  Values stock() override {
    require(bool(stock_), "has no gradient");
    Values results;
    for (const nnvm::NodeEntry& entry : stock_(node_, heads_)) results.push_back(add(entry));
    return results;
  }

  abi::Entries to_entries(const Values& values) const {
    abi::Entries entries;
    for (const Value value : values) entries.push_back(entries_.at(int(value)));
    return entries;
  }

 private:
  Value add(const nnvm::NodeEntry& entry) {
    entries_.push_back(entry);
    return Value(entries_.size() - 1);
  }

  const abi::Gradient& stock_;
  const nnvm::ObjectPtr& node_;
  const abi::Entries& heads_;
  abi::Entries entries_;
};

template <class Inference, class Infer>
Change prepare_inference(const Treated& treated, const char* attribute, const Infer& ours) {
  using Stock = typename Inference::Stock;
  const abi::AttributeTable<Stock> table(attribute);
  if (!table.has(treated.op)) throw std::runtime_error(treated.op->name + " has no " + attribute);
  const auto infer = [&, stock = table.get(treated.op)](const abi::Attributes& attributes,
                                                        auto* inputs, auto* outputs) {
    Inference inference(stock, attributes, inputs, outputs);
    return treated.naming_errors([&] { return ours(inference); });
  };
  return table.prepare(treated.op, Stock::of(infer));
}

Change prepare_gradient(const Treated& treated) {
  const abi::AttributeTable<abi::Gradient> table("FGradient");
  const auto build = [&, stock = table.get(treated.op)](const nnvm::ObjectPtr& node,
                                                        const abi::Entries& heads) {
    EngineGradient graph(stock, node, heads);
    return graph.to_entries(
        treated.naming_errors([&] { return treated.ours.build_gradient(graph); }));
  };
  return table.prepare(treated.op, abi::Gradient::of(build));
}

}  // namespace

void prepare_graph_functions(const Treated& treated, Changes& changes) {
  const Operator& ours = treated.ours;
  if (ours.infer_shapes) {
    changes.push_back(prepare_inference<EngineShapes>(treated, "FInferShape", ours.infer_shapes));
  }
  if (ours.infer_types) {
    changes.push_back(prepare_inference<EngineTypes>(treated, "FInferType", ours.infer_types));
  }
  if (ours.build_gradient) changes.push_back(prepare_gradient(treated));
}

}  // namespace extension
