#include "support/agreement.hpp"

#include <cmath>

bool elements_agree(const OwView &actual, const OwView &expected, double tolerance)
{
    const OwDtype dtype = expected.type.dtype;
    if (!ow_dtype_is_float(dtype) || !ow_types_equal(&actual.type, &expected.type))
        return ow_views_equal(&actual, &expected);
    for (int64_t i = 0; i < expected.count; i++) {
        const double a = ow_load_float(dtype, actual.data, i);
        const double e = ow_load_float(dtype, expected.data, i);
        const bool near = std::isfinite(e) && std::abs(a - e) <= tolerance * (1 + std::abs(e));
        if (!near && a != e && !(std::isnan(a) && std::isnan(e)))
            return false;
    }
    return true;
}
