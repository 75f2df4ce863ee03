// The fuzz targets without libFuzzer: on their seeds, on what once broke them, and on mutations.
#include "fuzz/targets.hpp"
#include "support/paths.hpp"

#include <fstream>
#include <glib.h>
#include <gtest/gtest.h>

namespace
{

class Fuzz : public testing::TestWithParam<size_t>
{
  protected:
    const Target &target = fuzz_targets()[GetParam()];
};

// A target whose seeds are all refused would fuzz nothing but the refusal.
TEST_P(Fuzz, GetsToTheEndWithASeed)
{
    const std::vector<std::string> seeds = target.find_seeds();
    EXPECT_TRUE(std::any_of(seeds.begin(), seeds.end(), [&](const std::string &seed) {
        return target.run(seed, Effort::all);
    }));
}

TEST_P(Fuzz, SurvivesItsFindings)
{
    std::error_code none;
    const auto folder = source_dir() / "tests/fuzz/findings" / target.name;
    for (const auto &entry : std::filesystem::directory_iterator(folder, none)) {
        std::cout << entry.path().filename() << std::endl;
        target.run(read_text(entry.path()), Effort::all);
    }
}

// No coverage guides these, so a build always makes the same ones.
TEST_P(Fuzz, SurvivesSeededMutations)
{
    const char *wanted = g_getenv("OPENWORK_FUZZ_RUNS");
    const std::vector<std::string> seeds = target.find_seeds();
    ASSERT_FALSE(seeds.empty());
    for (int run = 0; run < (wanted ? std::stoi(wanted) : 100); run++) {
        Dice dice(run);
        std::string input = dice.pick(seeds);
        for (uint64_t changes = dice.below(2) + 1; changes > 0; changes--)
            input = target.mutate(input, dice.one_in(2) ? input : dice.pick(seeds), dice);
        // It stays behind after a crash.
        const auto kept = binary_dir() / ("crash-" + target.name);
        std::ofstream(kept, std::ios::binary) << input;
        target.run(input, Effort::some);
        std::filesystem::remove(kept);
    }
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzz, testing::Range<size_t>(0, fuzz_targets().size()),
                         [](const auto &info) { return fuzz_targets()[info.param].name; });

} // namespace
