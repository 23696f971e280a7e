#include "graph/source_graph.h"

#include <mxnet/imperative.h>

#include <unordered_map>

#include "dispatch/engine_tables.h"

namespace extension {
namespace source {

using fusion::Id, fusion::Ids;

// Each node after its inputs, as the engine lists them. Unrolled graphs are too deep to recurse.
std::vector<nnvm::Node*> in_order(const nnvm::Symbol& symbol) {
  std::vector<nnvm::Node*> order;
  std::unordered_map<nnvm::Node*, size_t> inputs_seen;
  for (const nnvm::NodeEntry& output : symbol.outputs) {
    if (!inputs_seen.insert({output.node.get(), 0}).second) continue;
    for (std::vector path{output.node.get()}; !path.empty();) {
      const abi::Entries& inputs = abi::inputs_of(*path.back());
      const size_t next = inputs_seen[path.back()]++;
      if (next == inputs.size()) {
        order.push_back(path.back());
        path.pop_back();
      } else if (inputs_seen.insert({inputs[next].node.get(), 0}).second) {
        path.push_back(inputs[next].node.get());
      }
    }
  }
  return order;
}

bool has_part(std::string_view name, std::string_view part) { return name.find(part) != name.npos; }

void require_runnable(const abi::Attributes& attributes) {
  const EngineTables& all = engine_tables();
  const nnvm::Op* op = attributes.op;
  const bool computes = all.dense.has(op) || (all.stateful.has(op) && all.states.has(op));
  // BatchNorm changes its statistics only in training.
  const bool changes_inputs = all.changes_inputs(attributes) && !has_part(op->name, "BatchNorm");
  require(computes && !all.is_asynchronous(attributes) && !changes_inputs && all.shapes.has(op) &&
              !has_part(op->name, "quantize") && find_treated(op),
          op->name, " ", attributes.name, " needs the engine");
}

// A wrong guess only costs time, since whatever is made from a parameter follows its changes.
bool looks_like_parameter(const nnvm::Node& variable) {
  const std::string_view name = variable.attrs.name, last = name.substr(name.rfind('_') + 1);
  return Keywords(&variable.attrs).text("__lr_mult__") || last == "weight" || last == "bias" ||
         last == "parameters" || last == "gamma" || last == "beta";
}

fusion::EngineRun engine_run(const abi::Attributes& attributes, const abi::Shapes& shapes,
                             const abi::Types& types, std::vector<size_t> resources,
                             const mxnet::OpContext* shared) {
  const auto stateless = engine_tables().dense.get(attributes.op);
  const auto stateful = engine_tables().stateful.get(attributes.op);
  mxnet::OpStatePtr state;
  if (!stateless) {
    state =
        engine_tables().states.get(attributes.op)(attributes, mxnet::Context::CPU(), shapes, types);
  }
  return [=, &attributes](const fusion::Tensors& in, const fusion::Tensors& out) {
    mxnet::OpContext context{false, false, shared->run_ctx, {}, {}};
    for (const size_t which : resources) context.requested.push_back(shared->requested[which]);
    const abi::Requests requests(out.size(), mxnet::kWriteTo);
    stateless ? stateless(attributes, context, abi::to_blobs(in), requests, abi::to_blobs(out))
              : stateful(state, context, abi::to_blobs(in), requests, abi::to_blobs(out));
  };
}

// The places of a node's resources among those of the graph, which has one of each kind.
std::vector<size_t> share_resources(const abi::Attributes& attributes,
                                    std::vector<mxnet::ResourceRequest>& shared) {
  const nnvm::Op* op = attributes.op;
  const auto wanted = engine_tables().requests(attributes, mxnet::DispatchMode::kFCompute);
  std::vector<size_t> places;
  for (const mxnet::ResourceRequest& request : wanted) {
    const auto is_alike = [&](const auto& other) { return other.type == request.type; };
    const size_t place = std::find_if(shared.begin(), shared.end(), is_alike) - shared.begin();
    require(std::count(places.begin(), places.end(), place) == 0, op->name, " needs the engine");
    if (place == shared.size()) shared.push_back(request);
    places.push_back(place);
  }
  return places;
}

}  // namespace source

SourceGraph::SourceGraph(nnvm::Symbol symbol)
    : variables(variables_of(symbol)), symbol_(std::move(symbol)) {
  fusion::Ids arguments;
  for (const nnvm::Node* variable : variables) {
    arguments.push_back(values_++);
    is_parameter_.push_back(source::looks_like_parameter(*variable));
  }
  outputs_ = read(symbol_, arguments);
  for (const fusion::Id output : outputs_) require(output >= 0, "an output is quantised");
}

std::vector<const nnvm::Node*> SourceGraph::variables_of(const nnvm::Symbol& symbol) {
  std::vector<const nnvm::Node*> found;
  for (const nnvm::Node* node : source::in_order(symbol)) {
    if (!node->attrs.op) found.push_back(node);
  }
  return found;
}

fusion::Ids SourceGraph::read(const nnvm::Symbol& symbol, const fusion::Ids& arguments) {
  std::unordered_map<const nnvm::Node*, fusion::Ids> results;
  const auto values_of = [&](const abi::Entries& entries) {
    fusion::Ids values;
    for (const auto& entry : entries)
      values.push_back(results.at(entry.node.get()).at(entry.index));
    return values;
  };
  size_t taken = 0;
  for (nnvm::Node* node : source::in_order(symbol)) {
    require(abi::control_dependencies_of(*node).empty(), node->attrs.name, " needs the engine");
    const fusion::Ids in = values_of(abi::inputs_of(*node));
    if (!node->attrs.op) {
      results[node] = {arguments.at(taken++)};
    } else if (const auto special = read_special(*node, in)) {
      results[node] = *special;
    } else {
      source::require_runnable(node->attrs);
      results[node] = add_node(*node, in);
    }
  }
  return values_of(symbol.outputs);
}

fusion::Ids SourceGraph::add_node(const nnvm::Node& node, const fusion::Ids& in) {
  for (const fusion::Id value : in)
    require(value >= 0, node.attrs.name, " reads a quantised array");
  fusion::Ids out;
  for (unsigned i = 0; i < abi::output_count(node); ++i) out.push_back(values_++);
  nodes_.push_back({&node.attrs, in, out});
  const std::string& op = node.attrs.op->name;
  const bool has_weights =
      op == "Convolution" || op == "Deconvolution" || op == "FullyConnected" || op == "RNN";
  if (has_weights && in[1] < fusion::Id(variables.size())) is_parameter_[in[1]] = true;
  return out;
}

const nnvm::Node& SourceGraph::made_node(const char* op, const KeywordList& keywords,
                                         const std::string& name) {
  made_.push_back(abi::make_node(nnvm::Op::Get(op), keywords));
  made_.back()->attrs.name = name;
  return *made_.back();
}

// Some shapes, such as those of a recurrent layer's first states, come from later nodes.
void SourceGraph::infer(abi::Shapes& shapes, abi::Types& types) const {
  const bool is_numpy = mxnet::Imperative::Get()->is_np_shape();
  const auto through = [](const Node& node, auto& facts, const auto& function) {
    std::decay_t<decltype(facts)> in, out;
    for (const fusion::Id value : node.in) in.push_back(facts[value]);
    for (const fusion::Id value : node.out) out.push_back(facts[value]);
    function(*node.attributes, &in, &out);
    for (size_t i = 0; i < node.in.size(); ++i) facts[node.in[i]] = in.at(i);
    for (size_t i = 0; i < node.out.size(); ++i) facts[node.out[i]] = out.at(i);
  };
  const auto is_known = [&](fusion::Id value) {
    return abi::view_of(shapes[value]).is_known() && types[value] >= 0;
  };
  std::vector<const Node*> open;
  for (const Node& node : nodes_) open.push_back(&node);
  // Each pass goes the other way. A few that finish no node may still pass parts of shapes on.
  for (int idle = 0; idle < 4 && !open.empty(); ++idle, std::reverse(open.begin(), open.end())) {
    for (const Node* node : std::exchange(open, {})) {
      const nnvm::Op* op = node->attributes->op;
      require(engine_tables().types.has(op), op->name, " needs the engine");
      through(*node, shapes, engine_tables().shapes.get(op));
      through(*node, types, engine_tables().types.get(op));
      for (const fusion::Id value : node->out) {
        mxnet::TShape& shape = shapes[value];
        if (!is_numpy && shape.ndim() > 0) std::replace(shape.begin(), shape.end(), 0, -1);
      }
      if (std::all_of(node->in.begin(), node->in.end(), is_known) &&
          std::all_of(node->out.begin(), node->out.end(), is_known)) {
        idle = 0;
      } else {
        open.push_back(node);
      }
    }
  }
  if (!open.empty()) refuse("the shapes of ", open[0]->attributes->name, " are not known");
}

fusion::Graph SourceGraph::at_shapes(const abi::ArrayPointers& inputs,
                                     const mxnet::OpContext* context,
                                     std::vector<mxnet::ResourceRequest>& requests) const {
  abi::Shapes shapes(values_);
  abi::Types types(values_, -1);
  for (size_t i = 0; i < inputs.size(); ++i)
    shapes[i] = inputs[i]->shape(), types[i] = inputs[i]->dtype();
  infer(shapes, types);

  fusion::Graph graph{{}, int(inputs.size()), {}, outputs_};
  for (fusion::Id id = 0; id < values_; ++id) {
    const bool is_input = id < graph.inputs;
    graph.values.push_back(
        {abi::view_of(shapes[id]).lengths(), Type(types[id]), is_input && is_parameter_[id]});
    require(!is_input || (shapes[id] == inputs[id]->shape() && types[id] == inputs[id]->dtype()),
            "an input does not suit the graph");
    require(graph[id].size() > 0, "an array is empty");
    require(is_arithmetic(graph[id].type), "bfloat16 is left to oneDNN");
  }
  for (const fusion::Id value : must_be_floats_) {
    require(graph[value].type == Type::kFloat32, "its input is quantised");
  }
  for (const fusion::Id output : outputs_) ++graph[output].readers;
  for (const Node& node : nodes_) {
    const fusion::Id number = graph.nodes.size();
    abi::Shapes in_shapes;
    abi::Types in_types;
    for (const fusion::Id in : node.in) {
      ++graph[in].readers;
      in_shapes.push_back(shapes[in]), in_types.push_back(types[in]);
    }
    for (const fusion::Id out : node.out) graph[out].producer = number;
    const abi::Attributes* attributes = node.attributes;
    const std::string& op = attributes->op->name;
    // Most layers never run as the engine's, and so need none of what they ask for.
    std::vector<mxnet::ResourceRequest> own;
    source::share_resources(*attributes, own);
    const bool draws = std::any_of(own.begin(), own.end(), [](const auto& request) {
      return request.type != mxnet::ResourceRequest::kTempSpace;
    });
    const auto prepare = [=, &requests] {
      return source::engine_run(*attributes, in_shapes, in_types,
                                source::share_resources(*attributes, requests), context);
    };
    graph.nodes.push_back({op,
                           attributes,
                           number,
                           node.in,
                           node.out,
                           &find_treated(attributes->op)->ours,
                           draws,
                           prepare,
                           op + " " + attributes->name,
                           {}});
    if (node.is_quantized && ranges_.count(node.in[0]))
      graph.nodes.back().range = ranges_.at(node.in[0]);
  }
  return graph;
}

}  // namespace extension
