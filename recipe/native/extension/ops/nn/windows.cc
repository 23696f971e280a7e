#include "ops/nn/windows.h"

#include "ops/nn/requirements.h"

namespace extension {

void require_windows(const Keywords& keywords) {
  require_at_least(keywords, 1, {"kernel", "stride", "dilate"});
  require_at_least(keywords, 0, {"pad"});
}

bool has_channels_last(const Keywords& keywords) {
  return keywords.text("layout").value_or("NCHW").back() == 'C';
}

}  // namespace extension
