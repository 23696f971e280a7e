// Elementwise operators keep their inputs' layout, and neighbours pass over the memory together.
#include <algorithm>

#include "fusion/program.h"
#include "fusion/rules/rules.h"

namespace extension::fusion {
namespace {

bool is_ours_in_any_layout(Graph& graph, const Node& node) {
  const Operator* ours = node.descriptor;
  if (!ours->is_pointwise || node.out.size() > 1 || !graph.has_floats(node)) return false;
  // Ours must also take these keywords.
  static constexpr Index kOne = 1;
  float given = 1, result;
  const Tensors in(node.in.size(), {{&kOne, 1}, &given, Type::kFloat32, 1});
  const Output out{{{&kOne, 1}, &result, Type::kFloat32, 1}, Request::kWrite};
  Call probe{in, {out}, node.keywords(), nullptr, false, false, nullptr};
  return (!ours->suits || ours->suits(probe)) && ours->run(probe);
}

Step compile_chain(const Node& node, Builder& builder) {
  // As many as stay in the nearest cache, beside some others.
  static constexpr Index kTile = 2048;
  const Value& result = builder[node.out[0]];
  // A value without a place lives in a tile of its own.
  std::map<Id, Place> places;
  for (const Node& part : node.parts) {
    for (const Id in : part.in) {
      if (places.count(in)) continue;
      places[in] =
          result.has_channels_last ? builder.channels_last(in, true) : builder.row_major(in);
    }
    places[part.out[0]] = {};
  }
  places[node.out[0]] = builder.result(node.out[0]);
  builder.count_work(result.size() * node.parts.size());
  return [places, &parts = node.parts, size = result.size()](Frame& frame) {
    for (const auto& [id, place] : places) frame.floats(place);
    parallel_for(size, 2 * parts.size(), kTile, [&](Index begin, Index end) {
      const Index tile = parts.size() > 1 ? std::min(kTile, end - begin) : end - begin;
      Buffer scratch;
      float* tiles = parts.size() > 1 ? scratch.reserve<float>(places.size() * tile) : nullptr;
      Call call{{}, {}, parts[0].keywords(), nullptr, false, false, nullptr};
      for (Index first = begin; first < end; first += tile) {
        const Index count = std::min(tile, end - first);
        const auto piece = [&](Id id) {
          const auto found = places.find(id);
          float* data = found->second ? frame.floats(found->second) + first
                                      : tiles + std::distance(places.begin(), found) * tile;
          return Tensor{{&count, 1}, data, Type::kFloat32, count};
        };
        for (const Node& part : parts) {
          call.keywords = part.keywords();
          call.in.clear();
          for (const Id in : part.in) call.in.push_back(piece(in));
          call.out.assign(1, {piece(part.out[0]), Request::kWrite});
          part.descriptor->run(call);
        }
      }
    });
  };
}

Step compile_broadcast(const Node& node, Builder& builder) {
  std::vector<Place> places;
  for (const Id in : node.in) places.push_back(builder.channels_last(in, true));
  places.push_back(builder.result(node.out[0]));
  std::vector<std::vector<Index>> shapes;
  for (const Place& place : places) {
    std::vector<Index>& shape = shapes.emplace_back(builder[place.value].shape);
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  }
  return [=, run = node.prepare()](Frame& frame) {
    Tensors arrays;
    for (size_t i = 0; i < places.size(); ++i) {
      arrays.emplace_back(frame.tensor(places[i])).shape = shapes[i].data();
    }
    run({arrays.begin(), arrays.end() - 1}, {arrays.back()});
  };
}

bool any_has_channels_last(Graph& graph, const Ids& values) {
  return std::any_of(values.begin(), values.end(),
                     [&](Id id) { return graph[id].has_channels_last; });
}

}  // namespace

bool chain_elementwise(Graph& graph, Node& node) {
  constexpr size_t kMostParts = 16;
  Value& result = graph[node.out[0]];
  const auto has_its_shape = [&](Id in) { return graph[in].shape == result.shape; };
  if (!is_ours_in_any_layout(graph, node) ||
      !std::all_of(node.in.begin(), node.in.end(), has_its_shape)) {
    return false;
  }
  result.has_channels_last = any_has_channels_last(graph, node.in);
  std::vector<Node> parts;
  std::string labels;
  for (const Id in : node.in) {
    Node* earlier = graph.private_producer(in);
    if (!earlier || earlier->compile != compile_chain ||
        parts.size() + earlier->parts.size() >= kMostParts) {
      continue;
    }
    parts.insert(parts.end(), earlier->parts.begin(), earlier->parts.end());
    labels += earlier->label + " + ";
    earlier->is_removed = true;
  }
  parts.push_back(node);
  node.parts = std::move(parts), node.label = labels + node.label;
  return node.claim(compile_chain);
}

bool broadcast_in_layout(Graph& graph, Node& node) {
  Value& result = graph[node.out[0]];
  const auto has_its_axes = [&](Id in) { return graph[in].shape.size() == result.shape.size(); };
  if (!is_ours_in_any_layout(graph, node) || !any_has_channels_last(graph, node.in) ||
      !std::all_of(node.in.begin(), node.in.end(), has_its_axes)) {
    return false;
  }
  result.has_channels_last = true;
  return node.claim(compile_broadcast);
}

}  // namespace extension::fusion
