// openwork batch: the pages of pages/ and docs/batch.md, and mishaps at every step.
#include "support/command.hpp"
#include "support/paths.hpp"

#include <fstream>
#include <gmock/gmock.h>
#include <map>

namespace
{

namespace fs = std::filesystem;
using std::string;
using testing::HasSubstr;

using Batch = testing::TestWithParam<string>;

TEST_P(Batch, DoesWhatThePageSays)
{
    const TempDir folder;
    fs::copy_file(binary_dir() / "tests/libbatch_plugin.so", folder.path("unruly.so"));
    EXPECT_GT(play_file("tests/batch/pages/" + GetParam() + ".md", folder), 0);
}

INSTANTIATE_TEST_SUITE_P(Pages, Batch,
                         testing::Values("folders", "manifests", "resuming", "workers",
                                         "summaries"),
                         [](const auto &page) { return page.param; });

// From each path below `folder` to its bytes.
using Tree = std::map<string, string>;

Tree read_tree(const fs::path &folder)
{
    Tree tree;
    for (const auto &entry : fs::recursive_directory_iterator(folder))
        tree[fs::relative(entry, folder)] = entry.is_directory() ? "" : read_text(entry);
    return tree;
}

// A batch whose folder has an older result for one model, and none for the other.
class BatchMishap : public testing::Test
{
  protected:
    void SetUp() override
    {
        fs::create_directory(folder.path("in"));
        write_model("a", "1.0");
        ASSERT_EQ(run("").status, 0);
        fs::copy(folder.path("out"), folder.path("older"), fs::copy_options::recursive);
        older = read_tree(folder.path("out"));
        write_model("a", "2.0");
        write_model("b", "3.0");
        fs::remove_all(folder.path("out"));
        ASSERT_EQ(run("").status, 0);
        undisturbed = read_tree(folder.path("out"));
        ASSERT_NE(older.at("a.ow"), undisturbed.at("a.ow"));
    }

    void write_model(const string &name, const string &weight) const
    {
        folder.write("in/" + name + ".owt",
                     "graph(x: f32[4]) { w = [" + weight + "]; y = Add(x, w); return y }");
    }

    // Without Graphviz, which would take most of the time.
    Outcome run(const string &prefix) const
    {
        return run_in(folder.path(), prefix + " PATH= exec " +
                                         (binary_dir() / "openwork").string() +
                                         " batch in --output-dir out --jobs 1");
    }

    Outcome disturb(const string &prefix) const
    {
        fs::remove_all(folder.path("out"));
        fs::copy(folder.path("older"), folder.path("out"), fs::copy_options::recursive);
        return run(prefix);
    }

    Outcome disturb_at(const string &variable, int step) const
    {
        return disturb("ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 LD_PRELOAD=" +
                       (binary_dir() / "tests/libbatch_mishap.so").string() + " " + variable + "=" +
                       std::to_string(step));
    }

    // The summary of a batch that went on after a failure tells of that.
    void expect_recovery(bool went_on) const
    {
        const Tree now = read_tree(folder.path("out"));
        for (const auto &[name, bytes] : now) {
            if (name.starts_with(".openwork") ||
                (went_on && (name.starts_with("summary.") || name == "index.html")))
                continue;
            ASSERT_TRUE(undisturbed.contains(name)) << name;
            EXPECT_TRUE(bytes == undisturbed.at(name) ||
                        (older.contains(name) && bytes == older.at(name)))
                << name;
        }
        for (const auto &entry : older)
            EXPECT_TRUE(now.contains(entry.first)) << entry.first;
        const Outcome again = run("");
        EXPECT_EQ(again.status, 0) << again.text;
        EXPECT_TRUE(read_tree(folder.path("out")) == undisturbed);
    }

    const TempDir folder;
    Tree older, undisturbed;
};

TEST_F(BatchMishap, SurvivesAKillAtEveryStep)
{
    int step = 1;
    for (; disturb_at("KILL_AT", step).status == -1; step++) {
        SCOPED_TRACE(step);
        expect_recovery(false);
        ASSERT_FALSE(fs::exists(folder.path("survived")));
    }
    EXPECT_GT(step, 30);
    EXPECT_TRUE(read_tree(folder.path("out")) == undisturbed);
}

TEST_F(BatchMishap, SurvivesADiskThatFillsAtEveryStep)
{
    int step = 1;
    for (;; step++) {
        SCOPED_TRACE(step);
        const Outcome outcome = disturb_at("FULL_AT", step);
        if (!fs::remove(folder.path("struck")))
            break;
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.text, HasSubstr("No space left on device"));
        expect_recovery(true);
    }
    EXPECT_GT(step, 30);
}

// Here the kernel refuses the writes: the reports are too large, and the summaries are not.
TEST_F(BatchMishap, SurvivesALimitOnTheSizeOfFiles)
{
    const Outcome outcome = disturb("ulimit -f 6;");
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.text, HasSubstr("File too large"));
    EXPECT_THAT(outcome.text, HasSubstr("2 models: 0 done, 2 failed."));
    expect_recovery(true);
}

} // namespace
