// What a GPU needs to know of the stock kernels. Most are one template for both kinds of device.
#pragma once

#include <string_view>

#include "call/call.h"

namespace extension {

// Says whether a stock kernel would get a call wrong, from its shapes, types and keywords.
using StockFault = bool (*)(const Call&);

// Those of the kernels that a GPU shares with the CPU.
std::vector<StockFault> shared_faults(std::string_view name, bool is_pointwise);
// Those of the CPU's alone, since a GPU has other code, or none. Null if there is none.
StockFault cpu_fault(std::string_view name);

// Whether it reads what it has overwritten, though it says that it works in place.
bool stock_spoils_in_place(std::string_view name);
// Whether a GPU's kernel can be trusted with grad_req='add'.
bool stock_adds(std::string_view name);

}  // namespace extension
