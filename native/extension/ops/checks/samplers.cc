// The layers that resize, warp or compare images.
#include <cmath>

#include "ops/nn/requirements.h"
#include "ops/nn/windows.h"
#include "ops/nn/wrappers.h"

namespace extension {
namespace {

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
  require_at_least(shapes.keywords, 1,
                   {"num_filter", "num_group", "num_deformable_group", "im2col_step"});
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
      // It puts the gradient of the grid in the grid's place.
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
