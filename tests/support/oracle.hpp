// Holding a model against what its own framework computed.
#pragma once

#include "support/models.hpp"

Model load_model(const std::string &path);

// Runs `model` on the tensors in STEM.in.npz, and compares each output with its namesake in
// STEM.out.npz. Returns a line for each that differs.
std::string differences_from_oracle(const Model &model, const std::string &stem);
