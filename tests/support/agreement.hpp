// Comparing dense tensors.
#pragma once

#include "ir/tensor.h"

// Types and integers must be equal, and floats within `tolerance`, relative to 1 or to their size.
bool elements_agree(const OwView &actual, const OwView &expected, double tolerance);
