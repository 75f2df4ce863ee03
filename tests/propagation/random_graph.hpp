// Random models, in the text form, of the operators that sparsity passes through.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

struct RandomGraph {
    std::string text;
    // For each argument: its format, and a dense tensor for it.
    std::vector<std::string> formats, inputs;
    // The inputs may hold NaN and infinities, on which only the strict rules agree with it.
    bool strict = false;
    // How far a float of the results may be off through rounding.
    double tolerance = 0;
};

RandomGraph make_random_graph(uint32_t seed);
