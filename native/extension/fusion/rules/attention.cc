// softmax(queries keys') values, a head at a time, reading and writing the heads where they lie.
#include "fusion/program.h"
#include "fusion/rules/rules.h"
#include "linalg/batched_linalg.h"
#include "nn/softmax.h"

namespace extension::fusion {
namespace {

// Whether it turns (batch, length, heads, width) into (batch, heads, length, width), or back.
bool swaps_heads(const Node& node) {
  return node.is_one_of({"transpose", "_np_transpose"}) &&
         node.keywords().integers("axes") == std::vector<Index>{0, 2, 1, 3};
}

// The nearest node that makes `value` and is no view, if nothing else reads what lies between.
Node* behind_views(Graph& graph, Id value, std::vector<Node*>& passed) {
  Node* node = graph.private_producer(value);
  for (; node && is_view(*node) && node->in.size() == 1;
       node = graph.private_producer(node->in[0])) {
    passed.push_back(node);
  }
  return node;
}

// Matrices of (length, width) that lie as (batch, length, heads, width).
struct Heads {
  Heads(Place whole, const Value& value, Index rows, Index columns)
      : place(whole),
        length(rows),
        width(columns),
        count(value.shape.size() == 4 ? value.shape[2] : 1) {}

  template <class T>
  batched_linalg::Strided<T> at(Frame& frame, Index member, Index row = 0) const {
    const Index first = ((member / count * length + row) * count + member % count) * width;
    return {frame.floats(place) + first, count * width, 0};
  }

  Place place;
  Index length, width, count;
};

// The parts are the two products, and the scaling if there is one.
Step compile(const Node& node, Builder& builder) {
  const std::vector<Index>&scores = builder[node.parts[0].out[0]].shape,
        &mixed = builder[node.parts[1].out[0]].shape;
  const Index members = scores[0], rows = scores[1], keys = scores[2], width = mixed[2];
  const Index depth = builder[node.parts[0].in[0]].shape[2];
  const auto heads = [&](Place place, Index length, Index columns) {
    return Heads(place, builder[place.value], length, columns);
  };
  const Heads q = heads(builder.row_major(node.in[0]), rows, depth);
  const Heads k = heads(builder.row_major(node.in[1]), keys, depth);
  const Heads v = heads(builder.row_major(node.in[2]), keys, width);
  const Heads out = heads(builder.result(node.out[0]), rows, width);
  double scale = 1;
  if (node.parts.size() > 2) {
    const double number = node.parts[2].keywords().real("scalar").value_or(1);
    scale = node.parts[2].op.find("div") == std::string::npos ? number : 1 / number;
  }
  builder.count_work(members * rows * keys * (depth + width) / kProductsPerElement);
  return [=](Frame& frame) {
    constexpr Index kMostRows = 128;
    const Index bands = (rows + kMostRows - 1) / kMostRows, band = (rows + bands - 1) / bands;
    for (const Heads* each : {&q, &k, &v}) frame.floats(each->place);
    parallel_for(members * bands, band * keys * (depth + width) / 32, [&](Index begin, Index end) {
      Buffer scratch;
      float* weights = scratch.reserve<float>(band * keys);
      for (Index item = begin; item < end; ++item) {
        const Index member = item / bands, first = item % bands * band;
        const Index count = std::min(band, rows - first);
        if (count <= 0) continue;
        batched_linalg::gemm<float>(1, count, keys, depth, scale,
                                    q.at<const float>(frame, member, first), false,
                                    k.at<const float>(frame, member), true, 0, {weights, keys, 0});
        kernels::dispatch([&](auto isa) {
          kernels::Softmax<isa, float>::forward({count, keys, 1, 1, false, nullptr}, weights,
                                                weights);
        });
        batched_linalg::gemm<float>(1, count, width, keys, 1, {weights, keys, 0}, false,
                                    v.at<const float>(frame, member), false, 0,
                                    out.at<float>(frame, member, first));
      }
    });
  };
}

bool is_product(Graph& graph, const Node* node, bool transposes_second) {
  return node && node->op == "batch_dot" && graph.has_floats(*node) &&
         graph[node->out[0]].shape.size() == 3 && !node->keywords().flag("transpose_a") &&
         node->keywords().flag("transpose_b") == transposes_second;
}

bool is_plain_softmax(const Node* node) {
  if (!node || node->op != "softmax" || node->in.size() > 1) return false;
  const Keywords keywords = node->keywords();
  const Index axis = keywords.integer("axis").value_or(-1);
  return (axis == -1 || axis == 2) && !keywords.text("temperature") && !keywords.text("dtype");
}

// Whether `swapped` is `matrices` with its first axis split in two.
bool holds_heads(const Value& swapped, const Value& matrices) {
  return swapped.shape[2] == matrices.shape[1] && swapped.shape[3] == matrices.shape[2];
}

}  // namespace

bool fuse_attention(Graph& graph, Node& node) {
  if (!is_product(graph, &node, false)) return false;
  Node* softmax = graph.private_producer(node.in[0]);
  if (!is_plain_softmax(softmax)) return false;
  Node* scaling = graph.private_producer(softmax->in[0]);
  const bool scales = scaling && scaling->parts.size() == 1 &&
                      scaling->is_one_of({"_mul_scalar", "_div_scalar", "_npi_multiply_scalar",
                                          "_npi_true_divide_scalar"});
  Node* scores = scales ? graph.private_producer(scaling->in[0]) : scaling;
  if (!is_product(graph, scores, true)) return false;

  std::vector<Node> parts{*scores, node};
  if (scales) parts.push_back(*scaling);
  node.label = scores->label + " + " + softmax->label + " + " + node.label;
  scores->is_removed = scaling->is_removed = softmax->is_removed = true;
  node.in = {scores->in[0], scores->in[1], node.in[1]}, node.parts = std::move(parts);
  for (Id& in : node.in) {
    std::vector<Node*> views;
    Node* swap = behind_views(graph, in, views);
    if (!swap || !swaps_heads(*swap) || !holds_heads(graph[swap->out[0]], graph[in])) continue;
    for (Node* view : views) view->is_removed = true;
    swap->is_removed = true, in = swap->in[0];
  }
  return node.claim(compile);
}

bool merge_heads(Graph& graph, Node& node) {
  if (!swaps_heads(node)) return false;
  std::vector<Node*> views;
  Node* attention = behind_views(graph, node.in[0], views);
  if (!attention || attention->compile != compile || graph[attention->out[0]].shape.size() != 3 ||
      !holds_heads(graph[node.in[0]], graph[attention->out[0]])) {
    return false;
  }
  for (Node* view : views) view->is_removed = true;
  graph.absorb(*attention, node);
  return true;
}

}  // namespace extension::fusion
