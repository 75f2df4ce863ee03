// Pruning through the command.
#include "support/command.hpp"
#include "support/paths.hpp"

#include <gtest/gtest.h>

namespace
{

TEST(PruneCommand, PrintsWhatThePageSays)
{
    EXPECT_GT(play_file("tests/prune/command.md"), 0);
}

} // namespace
