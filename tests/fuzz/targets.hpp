// The fuzz targets: one for each parser.
#pragma once

#include "fuzz/exercise.hpp"
#include "fuzz/mutate.hpp"

#include <filesystem>
#include <vector>

// One of the files that a target's input holds.
struct Part {
    std::string name;
    Mutator mutate;
    // Its seeds are the files whose paths end so. For a later part, this takes the place of the
    // first part's ending, and may hold a '*'.
    std::string ending;
};

struct Target {
    std::string name;
    std::vector<Part> parts;
    Exercise exercise;
    // Optional: cuts further seeds out of a text file, such as the graphs of a test.
    std::vector<std::string> (*harvest)(const std::string &text);

    // Writes the input's files and exercises the first. Returns whether that went to its end.
    bool run(const std::string &input, Effort effort) const;
    // `donor` is any input of this target, and lends pieces.
    std::string mutate(const std::string &input, const std::string &donor, Dice &dice) const;
    // The small inputs that the files under `folder` make, in a fixed order.
    std::vector<std::string> find_seeds(const std::filesystem::path &folder) const;
    // Those that the source tree makes.
    std::vector<std::string> find_seeds() const;
};

const std::vector<Target> &fuzz_targets();
