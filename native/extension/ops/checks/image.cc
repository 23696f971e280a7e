// Arguments of the image operators that would lead outside the image.
#include "call/operator.h"

namespace extension {
namespace {

bool infer_crop(ShapeInference& shapes) {
  for (const char* name : {"x", "y"}) {
    require(shapes.keywords.integer(name).value_or(0) >= 0, name, " must not be negative");
  }
  return shapes.run_stock();
}

const Family family([]() -> Operators { return {Operator("_image_crop").shapes(infer_crop)}; });

}  // namespace
}  // namespace extension
