// Corrected graphs of gradients. They serve every device.
#include "open_engine.h"

namespace extension {
namespace {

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

// A variable's grad_req applies to the node that makes its gradient. That must therefore be a node
// which nothing else reads, and which knows 'add'.
Change give_variables_own_nodes(const char* name) {
  const abi::AttributeTable<abi::Gradient> table("FGradient");
  const nnvm::Op *op = nnvm::Op::Get(name), *copy = nnvm::Op::Get("_copy");
  const auto build = [copy, stock = table.get(op)](const nnvm::ObjectPtr& node,
                                                   const abi::Entries& heads) {
    abi::Entries gradients = stock(node, heads);
    // With null heads the engine only inspects the gradient, and looks for the stock nodes.
    if (!heads.at(0).node) return gradients;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!abi::inputs_of(*node)[i].node->is_variable()) continue;
      const nnvm::ObjectPtr own = abi::make_node(copy, {});
      own->attrs.name = node->attrs.name + "_backward_copy" + std::to_string(i);
      abi::inputs_of(*own).push_back(gradients[i]);
      gradients[i] = {own, 0, 0};
    }
    return gradients;
  };
  return table.prepare(op, abi::Gradient::of(build));
}

}  // namespace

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

Changes prepare_own_gradient_nodes() {
  Changes changes;
  // The first ignores 'add', and the others hand on the gradient that they are given.
  for (const char* name : {"_copyto", "elemwise_add", "_contrib_round_ste", "_contrib_sign_ste"}) {
    changes.push_back(give_variables_own_nodes(name));
  }
  return changes;
}

}  // namespace extension
