// The commands of the README and of each page of docs/ print what the page says.
#include "support/command.hpp"
#include "support/paths.hpp"

#include <glib.h>
#include <gtest/gtest.h>
#include <set>

namespace
{

namespace fs = std::filesystem;
using std::string;

// What stands for the reader's own models, which the pages on formats name.
const std::pair<const char *, const char *> models[] = {
    {"net.mindir", "mindir/vision.mindir"},
    {"net-symbol.json", "mxnet/layers-symbol.json"},
    {"net-0007.params", "mxnet/layers-0007.params"},
    {"net.xml", "openvino/layers.xml"},
    {"net.bin", "openvino/layers.bin"},
    {"net.tflite", "tflite/sparse.tflite"},
    {"frozen.pb", "tensorflow/dense.pb"},
    {"saved_model", "tensorflow/ranker"},
};

std::set<fs::path> list_pages()
{
    std::set<fs::path> pages = {source_dir() / "README.md"};
    for (const auto &entry : fs::directory_iterator(source_dir() / "docs"))
        if (entry.path().extension() == ".md")
            pages.insert(entry.path());
    return pages;
}

std::vector<fs::path> list_pages_with_commands()
{
    std::vector<fs::path> pages;
    for (const fs::path &page : list_pages())
        if (read_text(page).find("\n$ ") != string::npos)
            pages.push_back(page);
    return pages;
}

using Page = testing::TestWithParam<fs::path>;

TEST_P(Page, ShowsWhatItsCommandsPrint)
{
    if (GetParam().stem() == "export" &&
        run_in(".", "command -v mlir-opt-19 && command -v dot").status != 0)
        GTEST_SKIP() << "it needs the packages mlir-19-tools and graphviz";
    const TempDir folder;
    for (const auto &[name, file] : models)
        fs::copy(source_dir() / "tests/data" / file, folder.path(name),
                 fs::copy_options::recursive);
    g_setenv("CPATH", (source_dir() / "include").c_str(), true);
    EXPECT_GT(play_file(GetParam(), folder), 0);
}

INSTANTIATE_TEST_SUITE_P(Docs, Page, testing::ValuesIn(list_pages_with_commands()),
                         [](const auto &page) {
                             string name = page.param.stem();
                             std::erase(name, '-');
                             return name;
                         });

// A command without a prompt would not be played. tools/test-readme runs those of the README.
TEST(Docs, GiveEachCommandAPrompt)
{
    for (const fs::path &page : list_pages())
        EXPECT_TRUE(page.stem() == "README" ||
                    !g_regex_match_simple("^ *openwork (sparsify|run|bench|explain|inspect|convert|"
                                          "rules|batch|backends) ",
                                          read_text(page).c_str(), G_REGEX_MULTILINE,
                                          G_REGEX_MATCH_DEFAULT))
            << page;
}

TEST(Docs, LinkToFilesThatExist)
{
    g_autoptr(GRegex) link = g_regex_new(R"(\]\(([^)#: ]+)(#[^)]*)?\))", G_REGEX_DEFAULT,
                                         G_REGEX_MATCH_DEFAULT, nullptr);
    int count = 0;
    for (const fs::path &page : list_pages()) {
        const string text = read_text(page);
        g_autoptr(GMatchInfo) match = nullptr;
        g_regex_match(link, text.c_str(), G_REGEX_MATCH_DEFAULT, &match);
        for (; g_match_info_matches(match); g_match_info_next(match, nullptr), count++) {
            g_autofree char *target = g_match_info_fetch(match, 1);
            EXPECT_TRUE(fs::exists(page.parent_path() / target)) << page << " links to " << target;
        }
    }
    EXPECT_GT(count, 0);
}

TEST(Docs, AreAllInTheReadmesTable)
{
    const string readme = read_text(source_dir() / "README.md");
    for (const fs::path &page : list_pages())
        EXPECT_TRUE(page.stem() == "README" ||
                    readme.find("](docs/" + page.filename().string() + ") |") != string::npos)
            << page;
}

} // namespace
