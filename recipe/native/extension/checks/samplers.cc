// The layers that resize, warp or compare images.
#include <cmath>

#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

bool has_images(ShapeInference& shapes, int input = 0, const char* argument = "data") {
  require_filled(shapes.in(input), 1, argument);
  return has_axes(shapes, input, 4, argument);
}

void require_same_batch(const Shape& data, const Shape& other, const char* argument) {
  if (!data.is_known() || !other.is_known() || other.ndim == 0) return;
  require(data.shape[0] == other.shape[0], argument, " of shape ", other,
          " does not have the batch of data, of shape ", data);
}

bool infer_sampler(ShapeInference& shapes) {
  require_same_batch(shapes.in(0), shapes.in(1), "the second input");
  return has_images(shapes) && shapes.run_stock();
}

bool infer_adaptive_pooling(ShapeInference& shapes) {
  require_at_least(shapes.keywords, 1, {"output_size"});
  return has_images(shapes) && shapes.run_stock();
}

// The stock inference counts in 16 bits.
bool infer_resize(ShapeInference& shapes) {
  constexpr double kLongest = 32767;
  const Keywords& keywords = shapes.keywords;
  if (!has_images(shapes) || (shapes.inputs() > 1 && !has_images(shapes, 1, "like"))) return false;
  const bool is_scaled = keywords.real("scale_height").has_value();
  require(is_scaled == keywords.real("scale_width").has_value() || shapes.inputs() > 1,
          "scale_height and scale_width must be given together");
  const Shape model = shapes.in(shapes.inputs() - 1);
  if (!model.is_known()) return shapes.run_stock();
  const bool is_simple = keywords.text("mode").value_or("size") == "size";
  const auto require_length = [&](const char* name, const char* scale, double length) {
    if (is_scaled && shapes.inputs() == 1) {
      length *= float(*keywords.real(scale));
    } else if (is_simple) {
      length = keywords.integer(name).value_or(1);
    }
    require(length > 0 && length < kLongest, "the result's ", name, " must be between 1 and ",
            kLongest - 1, ", not ", length);
  };
  require_length("height", "scale_height", model.rows());
  require_length("width", "scale_width", model.columns());
  const bool is_complete = shapes.run_stock();
  require_filled(shapes.out(0), 2, "the result");
  return is_complete;
}

bool infer_correlation(ShapeInference& shapes) {
  const Keywords& keywords = shapes.keywords;
  require_at_least(keywords, 1, {"kernel_size", "stride1", "stride2"});
  require_at_least(keywords, 0, {"max_displacement", "pad_size"});
  if (!has_images(shapes, 0, "data1") || !has_images(shapes, 1, "data2")) return false;
  const Shape first = shapes.in(0), second = shapes.in(1);
  if (!first.is_known() || !second.is_known()) return false;
  require(first.has_shape_of(second), "data1 has shape ", first, ", but data2 ", second);
  const Index kernel = keywords.integer("kernel_size").value_or(1);
  require(kernel % 2 == 1, "kernel_size must be odd");
  const Index needed = kernel + 2 * (keywords.integer("max_displacement").value_or(1) -
                                     keywords.integer("pad_size").value_or(0));
  require(first.rows() >= needed && first.columns() >= needed,
          "kernel_size and max_displacement do not fit in data of shape ", first);
  return shapes.run_stock();
}

bool infer_deformable_convolution(ShapeInference& shapes) {
  require_windows(shapes.keywords);
  require_at_least(shapes.keywords, 1, {"num_filter", "num_group", "num_deformable_group"});
  require_same_batch(shapes.in(0), shapes.in(1), "offset");
  return has_images(shapes) && shapes.run_stock();
}

bool infer_patches(ShapeInference& shapes) {
  require_windows(shapes.keywords);
  require_at_least(shapes.keywords, 1, {"output_size"});
  require_filled(shapes.in(0), 1, "data");
  return shapes.run_stock();
}

Operator checked(const char* name, bool (*infer)(ShapeInference&)) {
  return Operator(name).shapes(infer).check(require_filled_inputs);
}

const Family family([]() -> Operators {
  return {
      checked("BilinearSampler", infer_sampler),
      checked("SpatialTransformer", infer_sampler),
      checked("_contrib_AdaptiveAvgPooling2D", infer_adaptive_pooling),
      checked("_contrib_BilinearResize2D", infer_resize),
      // These leave the gradient of `like` unwritten, and put that of the grid in the grid's place.
      Operator("_backward_contrib_BilinearResize2D").wrap(run_on_zeros),
      Operator("_backward_SpatialTransformer").wrap(on_copy_of_input(2)),
      checked("Correlation", infer_correlation),
      checked("_contrib_DeformableConvolution", infer_deformable_convolution),
      checked("_contrib_ModulatedDeformableConvolution", infer_deformable_convolution),
      checked("im2col", infer_patches),
      checked("col2im", infer_patches),
  };
});

}  // namespace
}  // namespace extension
