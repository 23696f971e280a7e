// Makes every read of a failed result raise. By itself the engine raises an error once, and then
// hands out whatever the memory of the failed and the skipped results happens to hold.
#pragma once

#include <dmlc/logging.h>

namespace mxnet_linalg {

// Only errors of this class last. Those of other operators behave as they always did.
struct LastingError : dmlc::Error {
  using dmlc::Error::Error;
};

void make_errors_last();

}  // namespace mxnet_linalg
