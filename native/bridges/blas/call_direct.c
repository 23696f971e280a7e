#include "call.h"

void call_lapack(int order, routine function, const void* const* arguments) {
  (void)order;
  apply(function, arguments);
}
