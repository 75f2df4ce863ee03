// Seeds that are cut out of the text files of other tests.
#pragma once

#include <string>
#include <vector>

// Each graph in the text form, and a graph for each line "CALL => RESULT".
std::vector<std::string> harvest_graphs(const std::string &text);
// A file for each XML rule, with the definitions that it names.
std::vector<std::string> harvest_rules(const std::string &text);
