// The command, through the pages of pages/; and the docs that list options and operators.
#include "frontends/formats.h"
#include "frontends/load.h"
#include "support/command.hpp"
#include "support/models.hpp"
#include "support/paths.hpp"

#include <fstream>
#include <gtest/gtest.h>
#include <map>
#include <set>
#include <sstream>
#include <utility>

namespace
{

namespace fs = std::filesystem;
using std::string;

std::vector<fs::path> list_pages()
{
    const fs::directory_iterator entries(source_dir() / "tests/api/pages");
    const std::set<fs::path> pages(begin(entries), end(entries));
    return {pages.begin(), pages.end()};
}

using Cli = testing::TestWithParam<fs::path>;

TEST_P(Cli, PrintsWhatThePageSays)
{
    EXPECT_GT(play_file(GetParam()), 0);
}

INSTANTIATE_TEST_SUITE_P(Pages, Cli, testing::ValuesIn(list_pages()),
                         [](const auto &page) { return page.param.stem().string(); });

TEST(Docs, HaveEveryOption)
{
    const string page = read_text(source_dir() / "docs/cli.md");
    const string options = run_in(".", "for c in sparsify run bench explain inspect convert; do "
                                       "openwork $c --help; done | grep -o -- '--[a-z-]*'")
                               .text;
    ASSERT_NE(options.find("--min-sparsity\n"), string::npos);
    std::istringstream lines(options);
    for (string option; std::getline(lines, option);)
        EXPECT_NE(page.find(option), string::npos) << option;
}

string section(const string &heading, const std::set<string> &names)
{
    string text = "\n### " + heading + " (" + std::to_string(names.size()) + ")\n\n", line;
    for (const string &name : names) {
        if (line.size() + name.size() > 96)
            text += std::exchange(line, "") + "\n";
        line += (line.empty() ? "`" : " `") + name + "`";
    }
    return text + line + "\n";
}

std::set<string> list_table(bool sparse)
{
    std::set<string> names;
    for (const OwOp &op : ow_op_table) {
        if (op.id != OW_OP_FOREIGN && op.id != OW_OP_RETURN &&
            string(op.name).starts_with("sparse.") == sparse)
            names.insert(op.name);
    }
    return names;
}

// By domain: the operators that a format's import rules lower.
std::map<string, std::set<string>> list_lowered(const OwFrontend *frontend)
{
    const RuleSet set(ow_rule_set_new(), ow_rule_set_unref);
    or_throw(ow_rule_set_add_shipped, set.get(), "import/common.xml");
    if (frontend->library)
        or_throw(ow_rule_set_add_shipped, set.get(), frontend->library);
    or_throw(ow_rule_set_add_shipped, set.get(), ("import/" + string(frontend->name)).c_str());
    if (frontend->add_rules)
        frontend->add_rules(set.get());
    std::map<string, std::set<string>> domains;
    const GPtrArray *rules = ow_rule_set_get_rules(set.get());
    for (size_t i = 0; i < rules->len; i++) {
        const string op = static_cast<const OwRule *>(rules->pdata[i])->root_op;
        const size_t dot = op.rfind('.');
        const string domain = op.substr(0, dot), name = op.substr(dot + 1);
        // The others are older forms of the table's operators, or the importer's own parts of Scan.
        const bool is_new =
            domain != "onnx" || !(ow_op_find(name.c_str()) || name.starts_with("Scan"));
        const bool is_helper =
            domain.starts_with("mx.") || domain.starts_with("ov.") || domain.starts_with("tf.");
        if (dot != string::npos && is_new && !is_helper)
            domains[domain].insert(name);
    }
    return domains;
}

string describe_operators()
{
    string page =
        "# Supported operators\n\n"
        "This page is generated from the operator table and the import rules. To renew it, run\n"
        "`OPENWORK_UPDATE_DOCS=1 tools/test -R Docs`.\n\n"
        "An operator that is not here stays in the graph. The model still loads, sparsifies and\n"
        "exports, and `openwork inspect` lists what is missing. An [import rule](rules.md) adds "
        "one.\n\n"
        "## The operator table\n\n"
        "The [dense operators](operators.md) are ONNX's. Their forms in older opsets are upgraded "
        "on\n"
        "import, `Scan` becomes `Loop`, and functions are inlined.\n" +
        section("Dense", list_table(false)) + section("Sparse", list_table(true));
    for (const OwFrontend *const *frontend = ow_frontends; *frontend; frontend++) {
        if (!(*frontend)->imports)
            continue;
        page += "\n## Lowered on import: " + string((*frontend)->name) +
                "\n\nA rule may cover only some forms of its operator; `openwork rules list` says "
                "which.\n";
        for (const auto &[domain, names] : list_lowered(*frontend))
            page += section(domain, names);
    }
    return page;
}

TEST(Docs, ListTheSupportedOperators)
{
    const fs::path path = source_dir() / "docs/supported-operators.md";
    if (g_getenv("OPENWORK_UPDATE_DOCS"))
        std::ofstream(path) << describe_operators();
    EXPECT_EQ(read_text(path), describe_operators())
        << "Renew it with: OPENWORK_UPDATE_DOCS=1 tools/test -R Docs";
}

} // namespace
