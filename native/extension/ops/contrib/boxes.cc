// Matching and coding of bounding boxes.
#include <algorithm>
#include <cmath>

#include "call/operator.h"
#include "call/values.h"

namespace extension {
namespace {

// The stock operator makes one match more than topk, and divides by an empty axis.
bool match(Call& call) {
  const Index most = call.keywords.integer("topk").value_or(-1);
  const Tensor& data = call.in[0];
  if (data.size > 0 && most <= 0) return false;
  std::vector<double> of_rows(call.out[0].size, -1), of_columns(call.out[1].size, -1);
  const double sign = call.keywords.flag("is_ascend") ? -1 : 1;
  const double threshold = sign * float(call.keywords.real("threshold").value());
  const std::vector<double> values = values_of(data);
  const Index rows = data.rows(), columns = data.columns();

  for (Index member = 0; data.size > 0 && member < data.batch(); ++member) {
    const auto score = [&](Index at) { return sign * values[member * rows * columns + at]; };
    std::vector<Index> order;
    for (Index at = 0; at < rows * columns; ++at) {
      if (score(at) > threshold) order.push_back(at);
    }
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return score(a) > score(b); });
    Index made = 0;
    for (Index at : order) {
      double& of_row = of_rows[member * rows + at / columns];
      double& of_column = of_columns[member * columns + at % columns];
      if (of_row >= 0 || of_column >= 0) continue;
      of_row = at % columns;
      of_column = at / columns;
      if (++made == most) break;
    }
  }
  store(call.out[0], of_rows);
  store(call.out[1], of_columns);
  return true;
}

// The stock operator reads the matched box even of an anchor that is not sampled, often box -1.
bool encode(Call& call) {
  const Index boxes = call.in[3].rows();
  require(boxes > 0, "refs must not be empty");
  require(call.in[0].size == call.in[1].size, "samples and matches must have one shape");
  const std::vector<double> samples = values_of(call.in[0]);
  std::vector<double> matches = values_of(call.in[1]);
  for (size_t i = 0; i < matches.size(); ++i) {
    if (!(samples[i] > 0.5)) matches[i] = 0;
    require(matches[i] >= 0 && matches[i] < boxes, "matches must lie in [0, ", boxes, "), not ",
            matches[i]);
  }
  Buffer memory;
  Call safe = call;
  safe.in[1].data = memory.reserve(call.in[1].bytes());
  store({safe.in[1], Request::kWrite}, matches);
  call.engine->run_stock(safe);
  return true;
}

void check_detection(const Call& call) {
  require(call.in[1].size == call.in[0].shape[0] * call.in[2].size,
          "loc_pred must hold four numbers for each anchor of each image in cls_prob");
}

// The stock operator checks this among its threads, where an error ends the process.
void check_image_sizes(const Call& call) {
  const std::vector<double> info = values_of(call.in[2]);
  const double stride = call.keywords.integer("feature_stride").value_or(16);
  require(stride > 0, "feature_stride must be positive");
  for (size_t i = 0; i < info.size(); i += 3) {
    require(
        info[i] / stride < call.in[0].rows() + 1 && info[i + 1] / stride < call.in[0].columns() + 1,
        "im_info gives a larger image than cls_prob and feature_stride cover");
  }
}

const Family family([]() -> Operators {
  return {
      Operator("_contrib_bipartite_matching").wrap(match),
      Operator("_contrib_box_encode").wrap(encode),
      Operator("_contrib_MultiBoxDetection").check(check_detection),
      Operator("_contrib_MultiProposal").check(check_image_sizes),
  };
});

}  // namespace
}  // namespace extension
