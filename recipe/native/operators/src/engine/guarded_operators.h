// The linear-algebra operators that keep their stock arithmetic, and run through run_stock.
#pragma once

#include "call/stock.h"

namespace mxnet_linalg {

struct GuardedOperator {
  const char* name;
  StockTrait trait = StockTrait::kNone;
};

inline constexpr GuardedOperator kGuardedOperators[] = {
    {"_linalg_extractdiag"},
    {"_backward_linalg_extractdiag"},
    {"_linalg_extracttrian"},
    {"_backward_linalg_extracttrian"},
    {"_linalg_makediag"},
    {"_backward_linalg_makediag"},
    {"_linalg_maketrian"},
    {"_backward_linalg_maketrian"},
    {"diag"},
    {"_backward_diag"},
    {"dot"},
    {"_backward_dot", StockTrait::kHonoursRequests},
    {"khatri_rao"},
    {"norm"},
    {"_backward_norm"},
    {"_contrib_interleaved_matmul_encdec_qk"},
    {"_backward_interleaved_matmul_encdec_qk"},
    {"_contrib_interleaved_matmul_encdec_valatt"},
    {"_backward_interleaved_matmul_encdec_valatt"},
    {"_contrib_interleaved_matmul_selfatt_qk"},
    {"_backward_interleaved_matmul_selfatt_qk"},
    {"_contrib_interleaved_matmul_selfatt_valatt"},
    {"_backward_interleaved_matmul_selfatt_valatt"},
    {"_np_diag"},
    {"_backward_np_diag"},
    {"_np_diagflat"},
    {"_backward_np_diagflat"},
    {"_np_diagonal"},
    {"_backward_np_diagonal"},
    {"_np_dot"},
    {"_backward_np_dot"},
    {"_np_trace"},
    {"_backward_np_trace"},
    {"_npi_eig", StockTrait::kFactorises},
    {"_npi_eigh", StockTrait::kFactorises},
    {"_npi_eigvals", StockTrait::kFactorises},
    {"_npi_eigvalsh", StockTrait::kFactorises},
    {"_backward_npi_norm", StockTrait::kHasPlaceholders},
    {"_npi_pinv", StockTrait::kFactorises},
    {"_npi_pinv_scalar_rcond", StockTrait::kFactorises},
    {"_npi_svd", StockTrait::kFactorises},
    {"_backward_npi_svd"},
    {"_npi_tensordot"},
    {"_backward_npi_tensordot"},
    {"_npi_tensordot_int_axes"},
    {"_backward_npi_tensordot_int_axes"},
    {"_npi_tensorinv"},
    {"_backward_npi_tensorinv"},
    {"_npi_tensorsolve"},
    {"_backward_npi_tensorsolve"},
    {"_npi_tril"},
    {"_backward_tril"},
};

// These keep state between their forward and backward runs.
inline constexpr const char* kGuardedStatefulOperators[] = {"_npi_einsum", "_backward_npi_einsum"};

}  // namespace mxnet_linalg
