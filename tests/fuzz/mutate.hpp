// Small changes to a file that keep its lengths and checksums right, so that they get past the
// outermost checks. libFuzzer's own mutations see to those.
#pragma once

#include "fuzz/dice.hpp"

#include <string>

// `donor` is another file of the format, from which it may take pieces.
using MutatorFunction = std::string(const std::string &file, const std::string &donor, Dice &dice);
using Mutator = MutatorFunction *;

MutatorFunction mutate_text, mutate_binary, mutate_protobuf;
// mutate_text, or new sizes throughout a graph in the text form.
MutatorFunction mutate_graph;
// These open a container, and change what it holds.
MutatorFunction mutate_npy, mutate_safetensors, mutate_npz, mutate_gzip;

// A neighbour of `number`, a small one, or one at the edge of an integer type.
int64_t mutate_number(int64_t number, Dice &dice);
