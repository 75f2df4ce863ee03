// Sparsifying and running models that are given in the text form. A library error is thrown.
#pragma once

#include "support/tensors.hpp"

#include <vector>

using Tensors = std::vector<Tensor>;

uint32_t from_environment(const char *name, uint32_t otherwise);

Tensor convert(const Tensor &tensor, OwFormat format);
std::string to_text(const Model &model);
std::string to_text(const Tensor &tensor);

// `formats` has "dense", "csr"... for the first arguments.
Model sparsify(const Model &model, const std::vector<std::string> &formats, bool strict = false);
Tensors run(const Model &model, const Tensors &inputs, const char *backend, bool strict = false);
// Runs on each sample with one runner, and returns the last outputs.
Tensors run_in_turn(const Model &model, const std::vector<Tensors> &samples, const char *backend,
                    bool strict = false);
size_t count_nodes(const Model &model, OwOpId id);

// Empty if the dense forms agree to within `tolerance`, and `actual` is canonical.
std::string difference(const Tensor &actual, const Tensor &expected, double tolerance = 0);
