#include "ops/stock_faults.h"

#include <algorithm>
#include <cmath>

#include "ops/linalg/stock.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

bool always(const Call&) { return true; }
bool has_halves(const Call& call) { return call.in[0].type == Type::kFloat16; }
bool has_doubles(const Call& call) { return call.in[0].type == Type::kFloat64; }
bool has_integers(const Call& call) { return !is_floating(call.in[0].type); }
bool has_long_integers(const Call& call) { return call.out[0].type == Type::kInt64; }
bool has_zero_scalar(const Call& call) { return call.keywords.real("scalar") == 0; }

bool has_negative_axis(const Call& call) {
  const auto axes = call.keywords.optional_integers("axis");
  return std::any_of(axes.begin(), axes.end(), [](auto axis) { return axis.value_or(0) < 0; });
}

bool has_two_types(const Call& call) { return call.in[0].type != call.in[1].type; }

// Our inference gives fractions for integers, and a double cannot hold every int64.
bool outgrows_integers(const Call& call) {
  if (call.in.empty() || is_floating(call.in.back().type)) return false;
  const std::optional<double> number = call.keywords.real("scalar");
  if (number) return *number != std::trunc(*number) || std::abs(*number) >= 0x1p53;
  return call.in.size() == 1 && is_floating(call.out[0].type);
}

bool rectifies_wrongly(const Call& call) {
  if (call.keywords.text("act_type") == "rrelu") {
    require(!call.is_training, "a GPU cannot train with act_type='rrelu'");
    return true;
  }
  return has_doubles(call) || call.keywords.real("slope").value_or(0) < 0;
}

bool keeps_order(const Call& call) {
  require(call.keywords.flag("replace", true) || call.keywords.flag("weighted"),
          "a GPU would leave the picks in order; take the start of a permutation instead");
  return false;
}

bool is_not_in_place(const Call& call) { return !identical(call.in[0], call.out[0]); }
bool has_no_lengths(const Call& call) { return !call.keywords.flag("use_sequence_length"); }
bool has_head_gradient(const Call& call) { return call.in.size() > 2; }
bool is_not_4d_float32(const Call& call) {
  return call.in[0].ndim != 4 || call.in[0].type != Type::kFloat32;
}
bool has_negative_temperature(const Call& call) {
  return call.keywords.real("temperature").value_or(1) < 0;
}
bool overflows_halves(const Call& call) { return has_halves(call) && call.in[0].size > 256; }

bool broadcasts_batches(const Call& call) {
  const Tensor &a = call.in[1], &b = call.in[2];
  return a.ndim > 2 && b.ndim > 2 &&
         !std::equal(a.shape, a.shape + a.ndim - 2, b.shape, b.shape + b.ndim - 2);
}

bool is_strided_and_dilated(const Call& call) {
  return !are_all(1, call.keywords, "stride") && !are_all(1, call.keywords, "dilate");
}

struct Faults {
  StockFault condition;
  std::string_view names;
};

constexpr Faults kShared[] = {
    {always,
     "_backward_npi_arctan2_scalar _backward_npi_rarctan2_scalar _backward_np_where_lscalar "
     "_backward_np_where_rscalar _backward_np_where _backward_power _backward_broadcast_power "
     "_backward_npi_broadcast_power _backward_prod _backward_nanprod _backward_np_prod "
     "_backward_norm _backward_npi_norm _npi_norm _backward_npi_solve "
     "_npi_pad "
     "_backward_npi_pad _npi_insert_scalar _npi_insert_slice _npi_insert_tensor _npi_percentile "
     "_npi_mod _npi_rmod_scalar _npi_rint sign _npi_sign softmax_cross_entropy "
     "_contrib_bipartite_matching _contrib_backward_hawkesll"},
    {has_integers,
     "_npi_power _npi_power_scalar _npi_rpower_scalar _power_scalar _rpower_scalar _npi_mod_scalar "
     "_rdiv_scalar _npi_average _npi_var _npi_std _npi_argmax _npi_argmin"},
    {has_long_integers,
     "_npi_arange _arange abs _npi_absolute floor ceil round rint trunc fix _npi_floor _npi_ceil "
     "_npi_trunc _npi_fix clip"},
    {has_doubles,
     "degrees radians _npi_degrees _npi_radians _backward_degrees _backward_radians InstanceNorm "
     "_backward_InstanceNorm"},
    {has_halves, "_np_cumsum InstanceNorm _backward_InstanceNorm"},
    {overflows_halves, "mean"},
    {has_zero_scalar, "_backward_power_scalar _backward_rpower_scalar _npi_mod_scalar"},
    {has_two_types,
     "_npi_equal _npi_not_equal _npi_less _npi_less_equal _npi_greater _npi_greater_equal"},
    {has_negative_axis,
     "reverse _backward_reverse _npi_flip _backward_npi_flip broadcast_axis _broadcast_backward "
     "_np_cumsum _backward_np_cumsum"},
    {has_empty_input, "_np_prod _npi_mean _backward_repeat"},
    {has_negative_temperature, "softmax softmin log_softmax"},
    {rectifies_wrongly, "LeakyReLU _backward_LeakyReLU"},
    {is_irregular_einsum, "_backward_npi_einsum"},
    {has_no_lengths, "_backward_SequenceLast"},
    {keeps_order, "_npi_choice"},
    {is_not_in_place, "_scatter_set_nd"},
    {has_head_gradient, "_backward_SoftmaxOutput"},
    {is_not_4d_float32, "LRN _backward_LRN"},
    {broadcasts_batches, "_backward_np_matmul"},
    {is_strided_and_dilated, "Deconvolution _backward_Deconvolution"},
};

constexpr Faults kOnlyOnCpu[] = {
    // A GPU has cuDNN, cuBLAS, CUB or a kernel of its own.
    {always,
     "RNN _backward_RNN CTCLoss _backward_ctc_loss sort argsort topk take _contrib_ROIAlign "
     "_backward_ROIAlign _backward_contrib_BilinearResize2D"},
    {has_halves,
     "FullyConnected _backward_FullyConnected Convolution _backward_Convolution Deconvolution "
     "_backward_Deconvolution LayerNorm"},
    // It has none.
    {always,
     "_image_flip_left_right _image_flip_top_bottom _image_adjust_lighting "
     "_image_random_flip_left_right _image_random_flip_top_bottom _image_random_saturation "
     "_image_random_hue _image_random_color_jitter _image_random_lighting"},
};

bool lists(std::string_view names, std::string_view name) {
  return (" " + std::string(names) + " ").find(" " + std::string(name) + " ") != std::string::npos;
}

}  // namespace

std::vector<StockFault> shared_faults(std::string_view name, bool is_pointwise) {
  std::vector<StockFault> found;
  if (is_pointwise && !lists("Cast amp_cast _backward_cast _backward_amp_cast", name))
    found.push_back(outgrows_integers);
  for (const Faults& faults : kShared) {
    if (lists(faults.names, name)) found.push_back(faults.condition);
  }
  return found;
}

StockFault cpu_fault(std::string_view name) {
  for (const Faults& faults : kOnlyOnCpu) {
    if (lists(faults.names, name)) return faults.condition;
  }
  return nullptr;
}

bool stock_spoils_in_place(std::string_view name) {
  return lists("_backward_LeakyReLU nag_mom_update", name);
}

bool stock_adds(std::string_view name) {
  return lists("_backward_FullyConnected _backward_Embedding _copy", name);
}

}  // namespace extension
