// Corrected graphs of gradients. They serve every device.
#include "dispatch/treated.h"

namespace extension {
namespace {

std::string name_after(const abi::NodePointer& node, const char* suffix, size_t number) {
  return std::string(std::string_view(node->attrs.name)) + suffix + std::to_string(number);
}

class EngineGradient final : public GradientGraph {
 public:
  EngineGradient(const abi::Gradient& stock, const abi::NodePointer& node,
                 const abi::Entries& heads)
      : GradientGraph(Keywords(&node->attrs)), stock_(stock), node_(node), heads_(heads) {}

  int inputs() const override { return abi::inputs_of(*node_).size(); }
  Value input(int which) override { return add(abi::inputs_of(*node_).at(which)); }
  Value output(int which) override { return add({node_, unsigned(which), 0}); }
  Value gradient_of_output(int which) override { return add(heads_.at(which)); }

  Values apply(const char* name, const Values& arguments, const KeywordList& given) override {
    const abi::NodePointer made = abi::make_node(abi::find_operator(name), given);
    abi::connect(*made, name_after(node_, "_backward", entries_.size()), to_entries(arguments),
                 node_);
    Values results;
    for (unsigned i = 0; i < abi::output_count(*made); ++i) results.push_back(add({made, i, 0}));
    return results;
  }

  Values stock() override {
    require(bool(stock_), "has no gradient");
    Values results;
    for (const abi::Entry& entry : stock_(node_, heads_)) results.push_back(add(entry));
    return results;
  }

  abi::Entries to_entries(const Values& values) const {
    abi::Entries entries;
    for (const Value value : values) entries.push_back(entries_.at(int(value)));
    return entries;
  }

 private:
  Value add(const abi::Entry& entry) {
    entries_.push_back(entry);
    return Value(entries_.size() - 1);
  }

  const abi::Gradient& stock_;
  const abi::NodePointer& node_;
  const abi::Entries& heads_;
  abi::Entries entries_;
};

// A variable's grad_req applies to the node that makes its gradient. That must therefore be a node
// which nothing else reads, and which knows 'add'.
Change give_variables_own_nodes(const char* name) {
  const abi::AttributeTable<abi::Gradient> table("FGradient");
  const abi::Op *op = abi::find_operator(name), *copy = abi::find_operator("_copy");
  const auto build = [copy, stock = table.get(op)](const abi::NodePointer& node,
                                                   const abi::Entries& heads) {
    abi::Entries gradients = stock(node, heads);
    // With null heads the engine only inspects the gradient, and looks for the stock nodes.
    if (!heads.at(0).node) return gradients;
    for (size_t i = 0; i < gradients.size(); ++i) {
      const bool is_variable = !abi::inputs_of(*node)[i].node->attrs.op;
      if (!is_variable) continue;
      const abi::NodePointer own = abi::make_node(copy, {});
      abi::connect(*own, name_after(node, "_backward_copy", i), {gradients[i]}, {});
      gradients[i] = {own, 0, 0};
    }
    return gradients;
  };
  return table.prepare(op, abi::Gradient::of(build));
}

}  // namespace

Change prepare_gradient(const Treated& treated) {
  const abi::AttributeTable<abi::Gradient> table("FGradient");
  const auto build = [&, stock = table.get(treated.op)](const abi::NodePointer& node,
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
