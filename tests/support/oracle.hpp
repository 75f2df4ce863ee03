// Holding a model against what its own framework computed.
#pragma once

#include "support/models.hpp"

Model load_model(const std::string &path);

// Runs `model` on the tensors in STEM.in.npz, and compares each output with its namesake in
// STEM.out.npz, or `by_place` with the tensor named 0, 1 and so on. Returns a line for each that
// differs.
std::string differences_from_oracle(const Model &model, const std::string &stem,
                                    bool by_place = false);
