// A feature is installed in two steps, so that a failure leaves nothing half-patched. Preparing may
// throw and changes nothing that the engine acts on. It returns the changes, which cannot fail.
#pragma once

#include <functional>
#include <vector>

namespace extension {

using Change = std::function<void()>;
using Changes = std::vector<Change>;

}  // namespace extension
