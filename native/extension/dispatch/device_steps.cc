#include "dispatch/device_steps.h"

namespace extension {
namespace cures {

using abi::Blobs;

// The kernel would write before the start of the array.
bool wrap_negative_indices(DeviceSteps& steps, const Keywords&, Blobs& in, const Blobs& out) {
  const mxnet::TBlob given = in.back();
  if (given.Size() == 0) return false;
  const mxnet::TBlob wrapped = in.back() = steps.scratch(given);
  const Index length = given.Size() / given.shape_[0];
  const auto row = [&](const mxnet::TBlob& rows, int axis) {
    void* first = abi::to_tensor(rows).part(axis * length, length).data;
    return mxnet::TBlob(first, mxnet::TShape(1, length), rows.dev_mask(), rows.type_flag_,
                        rows.dev_id());
  };
  for (int axis = 0; axis < given.shape_[0]; ++axis) {
    steps.run("_mod_scalar", {row(given, axis)}, row(wrapped, axis),
              {{"scalar", std::to_string(out[0].shape_[axis])}});
  }
  return false;
}

// The kernel takes SELU's result for that of the ELU that it scales.
bool unscale_selu(DeviceSteps& steps, const Keywords& keywords, Blobs& in, const Blobs&) {
  if (keywords.text("act_type") != "selu") return false;
  in[2] =
      steps.run("_div_scalar", {in[2]}, steps.scratch(in[2]), {{"scalar", "1.0507009873554805"}});
  return false;
}

// The kernel's search runs off the end of a row whose sum falls short of its random number.
bool normalise_rows(DeviceSteps& steps, const Keywords&, Blobs& in, const Blobs&) {
  mxnet::TShape rows = in[0].shape_;
  rows[rows.ndim() - 1] = 1;
  const auto sums = steps.run("sum", {in[0]}, steps.scratch(rows, in[0].type_flag_),
                              {{"axis", "-1"}, {"keepdims", "True"}});
  // As on the CPU, a sum that is off by rounding alone counts as 1, and so changes no draw.
  const auto is_off = steps.scratch(sums);
  steps.run("_plus_scalar", {sums}, sums, {{"scalar", "-1"}});
  steps.run("_greater_scalar", {steps.run("abs", {sums}, is_off)}, is_off, {{"scalar", "0.02"}});
  steps.run("_plus_scalar", {steps.run("elemwise_mul", {sums, is_off}, sums)}, sums,
            {{"scalar", "1"}});
  in[0] = steps.run("broadcast_div", {in[0], sums}, steps.scratch(in[0]));
  return false;
}

// The kernel rescales the gradient where it lies.
bool spare_gradient(DeviceSteps& steps, const Keywords&, Blobs& in, const Blobs&) {
  in[1] = steps.run("_copy", {in[1]}, steps.scratch(in[1]));
  return false;
}

// The edges of the bins take the data's type.
bool widen_integers(DeviceSteps& steps, const Keywords&, Blobs& in, const Blobs& out) {
  if (in[0].type_flag_ == out[1].type_flag_) return false;
  const auto wide = steps.scratch(in[0].shape_, mshadow::kFloat64);
  in[0] = steps.run("Cast", {in[0]}, wide, {{"dtype", "float64"}});
  return false;
}

// These two update the float32 weight, which comes last, and then round it.
bool update_wide_nag(DeviceSteps& steps, const Keywords& keywords, Blobs& in, const Blobs& out) {
  const auto gradient = steps.run("Cast", {in[1]}, steps.scratch(in[3]), {{"dtype", "float32"}});
  const auto weight = steps.run("_copy", {in[3]}, steps.scratch(in[3]));
  steps.run("nag_mom_update", {weight, gradient, in[2]}, in[3], keywords.with());
  steps.run("Cast", {in[3]}, out[0], {{"dtype", "float16"}});
  return true;
}

bool update_wide_lamb(DeviceSteps& steps, const Keywords& keywords, Blobs& in, const Blobs& out) {
  steps.run("lamb_update_phase2", {in[4], in[1], in[2], in[3]}, in[4], keywords.with());
  steps.run("Cast", {in[4]}, out[0], {{"dtype", "float16"}});
  return true;
}

}  // namespace cures

Cure cure_for(const std::string& name) {
  using namespace cures;
  static const std::map<std::string, Cure> all{{"_backward_gather_nd", wrap_negative_indices},
                                               {"scatter_nd", wrap_negative_indices},
                                               {"_scatter_set_nd", wrap_negative_indices},
                                               {"_backward_LeakyReLU", unscale_selu},
                                               {"_sample_multinomial", normalise_rows},
                                               {"_adamw_update", spare_gradient},
                                               {"mp_nag_mom_update", update_wide_nag},
                                               {"mp_lamb_update_phase2", update_wide_lamb},
                                               {"_histogram", widen_integers}};
  return all.count(name) ? all.at(name) : nullptr;
}

}  // namespace extension
