// What a fuzz target does with a file: all that a user could, within small bounds. The library may
// refuse any step with an error. A broken promise aborts, as a sanitizer's report does.
#pragma once

#include "fuzz/dice.hpp"

#include <string>

enum class Effort {
    some, // The costly steps are each taken for a share of the inputs.
    all,
};

struct Session {
    std::string path; // In a folder of its own.
    Effort effort;
    Dice dice;

    // Whether to take a step that is worth its time for one input in `count`.
    bool affords(uint64_t count)
    {
        return dice.one_in(count) || effort == Effort::all;
    }
};

// Returns whether the file was accepted, and a model also ran.
using ExerciseFunction = bool(Session &session);
using Exercise = ExerciseFunction *;

ExerciseFunction exercise_model, exercise_tensors, exercise_edges, exercise_rules,
    exercise_manifest;
