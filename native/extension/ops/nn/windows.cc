#include "ops/nn/windows.h"

#include <algorithm>

#include "ops/nn/requirements.h"

namespace extension {

void require_windows(const Keywords& keywords) {
  require_at_least(keywords, 1, {"kernel", "stride", "dilate"});
  require_at_least(keywords, 0, {"pad"});
}

bool has_channels_last(const Keywords& keywords) {
  return keywords.text("layout").value_or("NCHW").back() == 'C';
}

bool are_all(Index value, const Keywords& keywords, const char* name) {
  const auto values = keywords.integers(name).value_or(std::vector<Index>());
  return std::all_of(values.begin(), values.end(), [=](Index given) { return given == value; });
}

}  // namespace extension
