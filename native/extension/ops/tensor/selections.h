// Reading and writing the rows that indices select, in arrays of any type.
#pragma once

#include "ops/tensor/views.h"
#include "tensor/indexed_rows.h"

namespace extension {

using kernels::Selection;

// Indices of any type, cut to whole numbers. NaN becomes the lowest Index.
Integers whole_numbers(const Tensor& indices);

Selection along_axis(const Shape& table, int axis, Integers indices);

void gather(const Selection& selection, const Tensor& table, const Tensor& selected);
void scatter(const Selection& selection, const Tensor& selected, const Tensor& table);
// The gradient of gather. It honours the table's request, and sums float16 in float32.
void accumulate(const Selection& selection, const Tensor& selected, const Output& table);

}  // namespace extension
