// Text in, text out: each .owt file under this folder is a case.
//
//   # passes: simplify, sparsify    phases to run, of import, simplify and sparsify; `finish` makes
//                                   the outputs sparse and stores blocks as BSR
//   # rules: examples/my.xml        optional: more rules, by their path in the source tree
//   # min-sparsity: 0.7             optional; 0.5 otherwise
//   # strict                        optional
//   graph(...) { ... }
//   # expect:                       the result follows; or "# expect unchanged"; or
//   graph(...) { ... }              "# expect error: a part of the message"
#include "support/models.hpp"
#include "support/paths.hpp"

#include "frontends/load.h"
#include "rewrite/sparsify/sparsify.h"

#include <algorithm>
#include <gmock/gmock.h>
#include <optional>

namespace
{

using std::string;

std::optional<string> directive(const string &text, const string &name)
{
    const size_t at = ("\n" + text).find("\n# " + name);
    if (at == string::npos)
        return std::nullopt;
    const size_t start = text.find_first_not_of(' ', at + 2 + name.size());
    return start == string::npos ? "" : text.substr(start, text.find('\n', start) - start);
}

string run_passes(const string &text)
{
    const string passes = directive(text, "passes:").value();
    const auto asks_for = [&](const char *pass) { return passes.find(pass) != string::npos; };
    const RuleSet rules(or_throw(ow_rule_set_new_shipped), ow_rule_set_unref);
    if (asks_for("import"))
        or_throw(ow_load_add_rules, rules.get());
    if (const auto path = directive(text, "rules:"))
        or_throw(ow_rule_set_add_path, rules.get(), (source_dir() / *path).c_str());

    const Model model = parse_model(text);
    OwRewriteOptions options = {};
    options.strict = directive(text, "strict").has_value();
    options.min_sparsity = std::stod(directive(text, "min-sparsity:").value_or("0.5"));
    for (const OwPhase phase : {OW_PHASE_IMPORT, OW_PHASE_SIMPLIFY, OW_PHASE_SPARSIFY}) {
        options.phase = phase;
        if (asks_for(ow_phase_name(phase)))
            or_throw(ow_rewrite, model.get(), rules.get(), &options, nullptr);
    }
    if (asks_for("finish"))
        or_throw(ow_sparsify_finish, model.get(), false, nullptr);
    return canonical_text(model.get());
}

using Golden = testing::TestWithParam<string>;

TEST_P(Golden, PrintsExpectedIr)
{
    const string text = read_text(source_dir() / "tests/golden" / GetParam());
    const size_t split = text.find("\n# expect");
    ASSERT_NE(split, string::npos) << "the case has no line that starts with '# expect'";
    const string input = text.substr(0, split);
    if (const auto message = directive(text, "expect error:"))
        EXPECT_THAT(error_of([&] { run_passes(input); }), testing::HasSubstr(*message));
    else if (directive(text, "expect unchanged"))
        EXPECT_EQ(run_passes(input), canonical_text(input));
    else
        EXPECT_EQ(run_passes(input), canonical_text(text.substr(split)));
}

std::vector<string> golden_files()
{
    const auto folder = source_dir() / "tests/golden";
    std::vector<string> files;
    for (const auto &entry : std::filesystem::recursive_directory_iterator(folder))
        if (entry.path().extension() == ".owt")
            files.push_back(entry.path().lexically_relative(folder));
    std::sort(files.begin(), files.end());
    return files;
}

string name_of(const testing::TestParamInfo<string> &info)
{
    string name = info.param.substr(0, info.param.rfind('.'));
    std::replace_if(
        name.begin(), name.end(), [](char c) { return !g_ascii_isalnum(c); }, '_');
    return name;
}

INSTANTIATE_TEST_SUITE_P(Rewrites, Golden, testing::ValuesIn(golden_files()), name_of);

} // namespace
