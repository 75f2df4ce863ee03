// What docs/limits.md promises of the command, through the pages of pages/.
#include "support/command.hpp"
#include "support/paths.hpp"

#include <gtest/gtest.h>

namespace
{

using Promises = testing::TestWithParam<std::string>;

TEST_P(Promises, HoldAsThePageSays)
{
    const TempDir folder;
    std::filesystem::create_directory_symlink(source_dir() / "examples", folder.path("examples"));
    std::filesystem::create_directory_symlink(source_dir() / "tests/data", folder.path("data"));
    const auto page = source_dir() / "tests/limits/pages" / (GetParam() + ".md");
    EXPECT_GT(play_page(read_text(page), folder.path(), true), 0);
}

INSTANTIATE_TEST_SUITE_P(Limits, Promises, testing::Values("stopping", "reading", "writing"),
                         [](const auto &page) { return page.param; });

TEST(LimitsPage, ShowsWhatTheCommandPrints)
{
    EXPECT_GT(play_page(read_text(source_dir() / "docs/limits.md"), TempDir().path()), 0);
}

} // namespace
