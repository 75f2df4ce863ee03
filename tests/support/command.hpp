// Running the openwork command, and pages that show it at work.
#pragma once

#include "support/paths.hpp"

#include <string>

struct Outcome {
    int status;       // -1 if a signal ended it.
    std::string text; // Standard error, and then standard output.
};

// Runs a shell command in `folder`, with this build's openwork first on the PATH.
Outcome run_in(const std::string &folder, const std::string &line);

// Plays a Markdown page in `folder`, and returns the number of its commands. A fenced block whose
// opening has file=NAME is written to that file. A line that starts with "$ " is run, and has to
// print the lines that follow it, in which "..." stands for any text. With `statuses`, a command
// that fails prints "[exit N]" last.
int play_page(const std::string &page, const std::string &folder, bool statuses = false);

// The same with statuses, for a file of the source tree, in a folder that it gives the links
// `examples` and `data`, to tests/data.
int play_file(const std::filesystem::path &page, const TempDir &folder = {});
