#include "registry/copies.h"

#include "abi/arrays.h"
#include "abi/copying.h"
#include "abi/loaded_binary.h"
#include "abi/nodes.h"

namespace extension {
namespace {

// The engine refuses a view of an array that is in oneDNN's layout.
void copy_with_views(const mxnet::NDArray& from, const mxnet::NDArray& to,
                     mxnet::RunContext context) {
  if (abi::is_blocked(to) && to.IsView()) abi::reorder_in_place(to);
  if (abi::is_blocked(from) && from.IsView()) {
    return abi::copy_dense(from.Reorder2Default(), to, context);
  }
  abi::copy_dense(from, to, context);
}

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

void prepare_copies(Changes& changes) {
  changes.push_back(abi::redirect(ENGINE_COPY_DENSE, abi::copy_dense, copy_with_views));
  // The first ignores 'add', and the others hand on the gradient that they are given.
  for (const char* name : {"_copyto", "elemwise_add", "_contrib_round_ste", "_contrib_sign_ste"}) {
    changes.push_back(give_variables_own_nodes(name));
  }
}

}  // namespace extension
