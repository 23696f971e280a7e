// A quantised graph is read as the float graph that it was made from, and the ranges that its
// calibration found. The engine's own int8 operators get some patterns wrong.
#include <map>

#include "graph/source_graph.h"

namespace extension {
namespace quantized {

using fusion::Id, fusion::Ids;

// While a graph is read, a quantised array is its float value under this number. The arrays that
// give its range are fusion::kNone.
Id disguised(Id value) { return -2 - value; }
bool is_disguised(Id value) { return value < fusion::kNone; }

const std::map<std::string_view, const char*> kFloatOperators{
    {"_contrib_quantized_act", "Activation"},
    {"_contrib_quantized_batch_norm", "BatchNorm"},
    {"_contrib_quantized_concat", "Concat"},
    {"_contrib_quantized_conv", "Convolution"},
    {"_contrib_quantized_elemwise_add", "elemwise_add"},
    {"_contrib_quantized_elemwise_mul", "elemwise_mul"},
    {"_contrib_quantized_embedding", "Embedding"},
    {"_contrib_quantized_flatten", "Flatten"},
    {"_contrib_quantized_fully_connected", "FullyConnected"},
    {"_contrib_quantized_pooling", "Pooling"},
    {"_sg_mkldnn_selfatt_qk", "_contrib_interleaved_matmul_selfatt_qk"},
    {"_sg_mkldnn_selfatt_valatt", "_contrib_interleaved_matmul_selfatt_valatt"},
};

std::optional<fusion::Range> calibration_of(const Keywords& keywords) {
  // The engine writes six decimals.
  constexpr double kNarrowest = 1e-4;
  const auto lowest = keywords.real("min_calib_range"), highest = keywords.real("max_calib_range");
  if (!lowest || !highest || !(std::max(-*lowest, *highest) >= kNarrowest)) return std::nullopt;
  return fusion::Range{float(*lowest), float(*highest)};
}

KeywordList float_keywords(const Keywords& keywords) {
  KeywordList kept;
  for (const auto& given : keywords.with()) {
    const std::string& name = given.first;
    if (name != "quantized" && name != "enable_float_output" && name.find("_calib_") == name.npos) {
      kept.push_back(given);
    }
  }
  return kept;
}

}  // namespace quantized

fusion::Ids SourceGraph::float_operands(const fusion::Ids& in, size_t count) {
  using namespace quantized;
  Ids operands(in.begin(), in.begin() + std::min(count, in.size()));
  const size_t ranges = in.size() - operands.size();
  for (size_t i = 0; i < operands.size(); ++i) {
    // Either each operand has a range, or only those that were quantised as the graph ran, or only
    // an embedding's table.
    const size_t range = ranges == 2 * count ? count + 2 * i : ranges == 2 && i == 1 ? count : 0;
    if (is_disguised(operands[i])) {
      operands[i] = disguised(operands[i]);
    } else if (range > 0 && in[range] != fusion::kNone) {
      const Ids stored{operands[i], in[range], in[range + 1]};
      for (const Id variable : stored) {
        require(i > 0 && variable >= 0 && variable < Id(variables.size()),
                "its input is quantised");
        is_parameter_[variable] = true;
      }
      operands[i] = add_node(made_node("_contrib_dequantize", {}, "of weights"), stored).at(0);
    }
  }
  return operands;
}

std::optional<fusion::Ids> SourceGraph::read_special(nnvm::Node& node, const fusion::Ids& in) {
  using namespace quantized;
  const std::string& op = node.attrs.op->name;
  const Keywords keywords(&node.attrs);
  auto range = calibration_of(keywords);
  const size_t first_node = nodes_.size();
  Id result;
  if (op == "_contrib_quantize_v2" && in[0] >= 0) {
    must_be_floats_.push_back(result = in[0]);
  } else if ((op == "_contrib_dequantize" || op == "_contrib_requantize") && is_disguised(in[0])) {
    result = disguised(in[0]);
  } else if (op == "_sg_mkldnn_conv" || op == "_sg_mkldnn_fully_connected") {
    // The engine's own fusion holds the nodes that it was made from.
    const nnvm::Symbol& parts = *abi::subgraphs_of(node).at(0);
    result = read(parts, float_operands(in, variables_of(parts).size())).at(0);
  } else if (kFloatOperators.count(op)) {
    const nnvm::Node& plain =
        made_node(kFloatOperators.at(op), float_keywords(keywords), node.attrs.name);
    const Ids operands = float_operands(in, plain.num_inputs());
    result = add_node(plain, operands).at(0);
    // These give some of their inputs' values, or means of them.
    const bool keeps_range =
        plain.attrs.op->name == "Pooling" || plain.attrs.op->name == "Flatten" ||
        plain.attrs.op->name == "Concat" || plain.attrs.op->name == "Activation";
    const auto has_range = [&](Id operand) { return ranges_.count(operand) > 0; };
    if (keeps_range && std::all_of(operands.begin(), operands.end(), has_range)) {
      range = fusion::Range{0, 0};
      for (const Id operand : operands) {
        range->lowest = std::min(range->lowest, ranges_[operand].lowest);
        range->highest = std::max(range->highest, ranges_[operand].highest);
      }
      if (keywords.text("act_type") == "relu") range->lowest = 0;
    }
  } else {
    return std::nullopt;
  }
  if (range) ranges_[result] = *range;
  if (op.substr(0, 3) != "_sg" || keywords.flag("quantized")) {
    require(op == "_contrib_quantize_v2" || std::any_of(in.begin(), in.end(), is_disguised) ||
                op == "_contrib_quantized_embedding",
            "its input is quantised");
    for (size_t i = first_node; i < nodes_.size(); ++i) nodes_[i].is_quantized = true;
  }
  if (abi::output_count(node) == 1) return Ids{result};
  return Ids{disguised(result), fusion::kNone, fusion::kNone};
}

}  // namespace extension
