// Pruning a model that is given as text, and reading what came of it.
#pragma once

#include "support/tensors.hpp"

#include <gmock/gmock.h>
#include <json.h>
#include <openwork/prune.h>
#include <vector>

using Numbers = std::vector<double>;
using Sample = std::vector<Tensor>;

inline const char *const everything[] = {"*", nullptr};

struct Pruned {
    Model model;
    std::shared_ptr<json_object> description;

    // The elements of the constant of that name.
    Numbers weight(const std::string &name = "w") const;
    // A part of the description, by its JSON pointer.
    std::string text(const std::string &pointer) const;
    double number(const std::string &pointer) const;
    // "name: method" or "name: reason" for each weight.
    std::vector<std::string> fates() const;
};

Model load_text(const std::string &text);
Pruned prune(const std::string &text, OwPruneOptions options,
             const std::vector<Sample> &calibration = {}, const std::vector<Sample> &samples = {});

Numbers numbers_of(const OwTensor *tensor);
// `type` and then the numbers, in the text form.
std::string literal(const std::string &type, const Numbers &numbers);
// A literal of multiples of 1/1024 between -1 and 1, none of them 0.
std::string random_literal(const std::string &type, uint32_t seed);
