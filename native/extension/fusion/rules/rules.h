// Each rule has a file in this folder. fusion/graph.cc gives their order.
#pragma once

#include "fusion/graph.h"

namespace extension::fusion {

void drop_identities(Graph& graph);
Rule alias_view, fold_constant;
Rule pack_convolution, pack_dense, pack_deconvolution, pack_recurrent;
Rule fold_batch_norm, fuse_activation, fuse_sum;
Rule pool_in_layout, join_in_place;
Rule fuse_attention, merge_heads;
Rule chain_elementwise, broadcast_in_layout;

// Whether the node gives its input's elements another shape.
bool is_view(const Node& node);

}  // namespace extension::fusion
