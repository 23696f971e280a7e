// Makes every read of a failed result raise. By itself the engine raises an error once, and then
// hands out whatever the memory of the failed and the skipped results happens to hold.
#pragma once

#include <dmlc/logging.h>

#include <string>

#include "feature.h"

namespace extension {

// Only errors of this class last. Those of other operators behave as they always did.
struct LastingError : dmlc::Error {
  explicit LastingError(const std::string& message);
};

Changes prepare_lasting_errors();

}  // namespace extension
