// Sparsifying and running models that are given in the text form.
#pragma once

#include "ir/text.h"
#include <openwork/openwork.h>

#include <memory>
#include <string>
#include <vector>

// Each of these throws std::runtime_error with the library's message when it fails.

using Model = std::shared_ptr<OwModel>;
using Tensor = std::shared_ptr<OwTensor>;
using Tensors = std::vector<Tensor>;

Model parse_model(const std::string &text);
Tensor parse_tensor(const std::string &text);
Tensor convert(const Tensor &tensor, OwFormat format);
std::string to_text(const Model &model);
std::string to_text(const Tensor &tensor);

// `formats` has "dense", "csr"... for each argument.
Model sparsify(const Model &model, const std::vector<std::string> &formats, bool strict = false);
Tensors run(const Model &model, const Tensors &inputs, const char *backend, bool strict = false);
size_t count_nodes(const Model &model, OwOpId id);

// Empty if the dense forms agree to within `tolerance`.
std::string difference(const Tensor &actual, const Tensor &expected, double tolerance = 0);
