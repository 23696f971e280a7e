// The record iterators trust their files: a damaged record aborts the process, and an image that
// does not decode is divided by its height of 0. This makes errors of both.
#pragma once

#include "feature.h"

namespace extension {

Changes prepare_record_checks();

}  // namespace extension
