// What docs/limits.md promises of the command, through the pages of pages/.
#include "support/command.hpp"
#include "support/paths.hpp"

#include <gtest/gtest.h>

namespace
{

using Promises = testing::TestWithParam<std::string>;

TEST_P(Promises, HoldAsThePageSays)
{
    EXPECT_GT(play_file("tests/limits/pages/" + GetParam() + ".md"), 0);
}

INSTANTIATE_TEST_SUITE_P(Limits, Promises, testing::Values("stopping", "reading", "writing"),
                         [](const auto &page) { return page.param; });

TEST(Memory, ThatRunsOutIsAnErrorAndLeavesNoFile)
{
#ifdef OW_SANITIZED
    GTEST_SKIP() << "A sanitizer cannot start under a cap on the address space.";
#endif
    const TempDir folder;
    std::string results;
    for (int i = 0; i < 60000; i++)
        results += "_,";
    std::string text = "graph(x: f32[2]) {\n";
    for (int i = 0; i < 15; i++)
        text += results + "y" + std::to_string(i) + " = my.Op(x)\n";
    folder.write("values.owt", text + "return y0 }");
    folder.write("tensor.owt", "graph() { return ConstantOfShape([10000, 10000]) }");
    EXPECT_EQ(play_page(R"(```
$ ulimit -v 250000; openwork sparsify values.owt -o m.ow
openwork: out of memory
[exit 1]
$ ulimit -v 250000; openwork run tensor.owt --threads 1 --output-dir out
openwork: tensor.owt: ...out of memory: cannot allocate ...
[exit 1]
$ find . -mindepth 1 | sort
./out
./tensor.owt
./values.owt
```)",
                        folder.path(), true),
              3);
}

} // namespace
