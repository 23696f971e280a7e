// The layers that pool regions of interest. Their stock kernels trust the boxes.
#include <algorithm>
#include <cmath>

#include "ops/nn/maxima.h"
#include "ops/nn/precision.h"
#include "ops/nn/requirements.h"
#include "ops/nn/values.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

// The stock kernels keep a table of the samples of one box, and count in 32 bits.
constexpr double kMostSamples = 1 << 25, kFarthest = 1e9;

bool has_regions(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"pooled_size"});
  require_finite(shapes.keywords, {"spatial_scale"});
  require_filled(shapes.in(0), 1, "data");
  return has_axes(shapes, 0, 4, "data") && has_axes(shapes, 1, 2, "rois");
}

bool infer_shapes(ShapeInference& shapes) { return has_regions(shapes) && shapes.run_stock(); }

bool infer_sensitive_shapes(ShapeInference& shapes) {
  const Keywords& keywords = shapes.keywords;
  require_at_least(keywords, 1, {"output_dim", "sample_per_part"});
  require_at_least(keywords, 0, {"group_size", "part_size"});
  require_finite(keywords, {"trans_std"});
  if (!has_regions(shapes)) return false;
  const auto or_pooled_size = [&](const char* name) {
    const Index given = keywords.integer(name).value_or(0);
    return given > 0 ? given : *keywords.integer("pooled_size");
  };
  const Index outputs = *keywords.integer("output_dim"), group = or_pooled_size("group_size");
  const Index channels = shapes.in(0).shape[1];
  require(channels < 0 || channels >= double(outputs) * group * group,
          "data needs output_dim * group_size * group_size channels, but has ", channels);
  if (shapes.inputs() > 2 && has_axes(shapes, 2, 4, "trans") && shapes.in(2).is_known()) {
    const Shape trans = shapes.in(2);
    const Index classes = trans.shape[1] / 2, part = or_pooled_size("part_size");
    require(classes > 0 && outputs % classes == 0 && trans.shape[0] >= shapes.in(1).rows() &&
                trans.extent(2, 4) >= part * part,
            "trans has shape ", trans, ", but needs (rois, 2 * classes, part_size, part_size)");
  }
  return shapes.run_stock();
}

bool infer_deformable_shapes(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"group_size"});
  return infer_sensitive_shapes(shapes);
}

// Each box starts with the number of its image. Returns the boxes.
std::vector<double> checked_boxes(const Call& call, bool may_be_padding = false) {
  require_filled_inputs(call);
  const Tensor& rois = call.in[1];
  const std::vector<double> boxes = values_of(rois);
  const double scale = std::abs(real_keyword(call, "spatial_scale", 1));
  for (Index first = 0; first < rois.size; first += rois.columns()) {
    const double image = boxes[first];
    if (may_be_padding && image <= -1) continue;
    require(image > -1 && image < call.in[0].shape[0], "rois name image ", image, " in a batch of ",
            call.in[0].shape[0]);
    for (Index i = first + 1; i < first + rois.columns(); ++i) {
      require(std::abs(boxes[i]) * scale < kFarthest, "rois hold the coordinate ", boxes[i]);
    }
  }
  return boxes;
}

void check_boxes(const Call& call) {
  checked_boxes(call);
  if (call.in.size() > 2) require_within(call.in[2], -kFarthest, kFarthest, "trans");
}

void require_few_samples(const Call& call, const char* ratio_name, double width, double height) {
  const double ratio = call.keywords.integer(ratio_name).value_or(-1);
  const double scale = real_keyword(call, "spatial_scale", 1);
  const auto along = [&](double length, double bins) {
    return bins * (ratio > 0 ? ratio : std::ceil(std::max(length * scale, 1.0) / bins));
  };
  require(along(width, call.out[0].columns()) * along(height, call.out[0].rows()) <= kMostSamples,
          "rois and ", ratio_name, " ask for too many samples of a box of ", width, " by ", height);
}

void check_rotated_boxes(const Call& call) {
  const std::vector<double> boxes = checked_boxes(call);
  for (size_t first = 0; first < boxes.size(); first += 6) {
    require_few_samples(call, "sampling_ratio", boxes[first + 3], boxes[first + 4]);
  }
}

// A box of a negative image is padding, and gives zeros. For it, the stock kernel leaves the result
// unwritten and zeroes a value of another box.
bool align(Call& call) {
  constexpr Index kColumns = 5;
  const std::vector<double> given = checked_boxes(call, /*may_be_padding=*/true);
  const bool is_aligned = call.keywords.flag("aligned");
  const double scale = real_keyword(call, "spatial_scale", 1);
  const Index count = call.in[1].rows(), each = call.out[0].size / count;
  std::vector<double> real;
  std::vector<Index> places;
  for (Index i = 0; i < count; ++i) {
    const double* box = &given[i * kColumns];
    if (box[0] <= -1) continue;
    const double width = box[3] - box[1], height = box[4] - box[2];
    const auto is_after = [&](double end, double start) {
      return float(end) * float(scale) - 0.5f > float(start) * float(scale) - 0.5f;
    };
    require(!is_aligned || (is_after(box[3], box[1]) && is_after(box[4], box[2])),
            "aligned rois need a positive size, not ", width, " by ", height);
    require_few_samples(call, "sample_ratio", width, height);
    real.insert(real.end(), box, box + kColumns);
    places.push_back(i);
  }
  if (Index(places.size()) == count) return run_without_onednn(call);

  write_zeros(call);
  if (places.empty()) return true;
  const Index kept = places.size(), rois_shape[] = {kept, kColumns};
  std::vector<Index> out_shape = call.out[0].lengths();
  out_shape[0] = kept;
  Buffer buffers[2];
  Call dense = call;
  const Type type = call.in[1].type;
  dense.in[1] = array_of(real, {{rois_shape, 2}, nullptr, type, kept * kColumns}, type, buffers[0]);
  dense.out[0].shape = out_shape.data();
  dense.out[0].size = kept * each;
  dense.out[0].data = buffers[1].reserve(dense.out[0].bytes());
  run_without_onednn(dense);
  for (Index i = 0; i < kept; ++i) {
    copy_to(call.out[0].part(places[i] * each, each), dense.out[0].part(i * each, each));
  }
  return true;
}

const Family family([]() -> Operators {
  return {
      Operator("ROIPooling")
          .check(require_filled_inputs)
          .when(may_hold_nan)
          .wrap(pass_on_nan)
          .shapes(infer_shapes),
      Operator("_contrib_ROIAlign").shapes(infer_shapes).wrap(align),
      Operator("_contrib_RROIAlign").shapes(infer_shapes).check(check_rotated_boxes),
      Operator("_contrib_PSROIPooling").shapes(infer_sensitive_shapes).check(check_boxes),
      Operator("_contrib_DeformablePSROIPooling")
          .shapes(infer_deformable_shapes)
          .check(check_boxes),
      zero_when_empty("_backward_ROIPooling"),
      zero_when_empty("_backward_ROIAlign"),
      zero_when_empty("_backward__contrib_PSROIPooling"),
      zero_when_empty("_backward__contrib_DeformablePSROIPooling"),
  };
});

}  // namespace
}  // namespace extension
