// Pruning through the command.
#include "support/command.hpp"
#include "support/paths.hpp"

#include <gtest/gtest.h>

namespace
{

TEST(PruneCommand, PrintsWhatThePagesSay)
{
    for (const std::string page : {"docs/pruning.md", "tests/prune/command.md"}) {
        const TempDir folder;
        std::filesystem::create_directory_symlink(source_dir() / "examples",
                                                  folder.path("examples"));
        EXPECT_GT(play_page(read_text(source_dir() / page), folder.path(), true), 0) << page;
    }
}

} // namespace
