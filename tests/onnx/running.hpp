// Loading, saving and running models, and comparing their results.
#pragma once

#include "frontends/load.h"
#include "support/tensors.hpp"

#include <gmock/gmock.h>
#include <map>

using Tensors = std::map<std::string, Tensor>;

Model load(const std::string &path, const OwLoadOptions &options = {}, OwLoadInfo *info = nullptr);
// Saves a model as .onnx, and loads that.
Model through_onnx(const OwModel *model);

// The outputs, made dense, on the reference backend. An input that `inputs` lacks has its default.
Tensors run(const OwModel *model, const Tensors &inputs);

// Integers must be equal, and floats within `tolerance`, relative to 1 or to their size.
testing::AssertionResult agree(const Tensor &actual, const Tensor &expected, double tolerance);
