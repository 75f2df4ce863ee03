// A program that has called setlocale gets the same results and files as any other.
#include "support/command.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

#include <clocale>
#include <gmock/gmock.h>
#include <map>
#include <openwork/rules.h>

namespace
{

using std::string;
using Results = std::map<string, string>;

string data(const string &name)
{
    return source_dir() / "tests/data" / name;
}

void add_tensor(Results &results, const string &name, const Tensor &tensor)
{
    const TempDir folder;
    results[name] = own(ow_tensor_describe(tensor.get()));
    for (const string extension : {".MTX", ".npy", ".npz", ".safetensors"}) {
        or_throw(ow_tensor_save, tensor.get(), folder.path(extension).c_str(), nullptr);
        results[name + extension] = read_text(folder.path(extension));
    }
}

void add_model(Results &results, const string &name, OwRuleSet *rules)
{
    const OwModelOptions options = {.version = OW_OPTIONS_VERSION, .rules = rules};
    const Model model(or_throw(ow_model_new_from_file, data(name).c_str(), &options),
                      ow_model_free);
    OwReport *made = nullptr;
    const Model sparse(or_throw(ow_model_sparsify, model.get(), nullptr, &made), ow_model_free);
    const std::unique_ptr<OwReport, decltype(&ow_report_free)> report(made, ow_report_free);
    bool passed = false;
    or_throw(ow_report_check, made, nullptr, &passed);
    results[name] = own(ow_model_describe(model.get())) + own(ow_report_describe(made)) +
                    own(or_throw(ow_report_explain_values, made, nullptr)) +
                    own(ow_report_to_html(made));
    const TempDir folder;
    for (const string extension : {".ow", ".owt", ".onnx", ".MLIR", ".dot"}) {
        const string path = folder.path(extension);
        or_throw(ow_model_save, sparse.get(), path.c_str(), nullptr);
        results[name + extension] = read_text(path);
    }
    results[name + " again"] = canonical_text(
        Model(or_throw(ow_model_new_from_file, folder.path(".ow").c_str(), nullptr), ow_model_free)
            .get());
}

Results read_and_write_every_format()
{
    Results results;
    for (const char *name : {"limits/matrix.mtx", "limits/table.csv", "tensors/csr.npz"})
        add_tensor(results, name, own(or_throw(ow_tensor_new_from_file, data(name).c_str())));
    add_tensor(results, "edges",
               own(or_throw(ow_tensor_new_from_edges, data("limits/edges.csv").c_str(), nullptr)));
    const RuleSet rules(or_throw(ow_rule_set_new_shipped), ow_rule_set_unref);
    for (const char *name : {"limits/rules.json", "limits/rules.xml"})
        or_throw(ow_rule_set_add_path, rules.get(), data(name).c_str());
    for (const char *name : {"limits/graph.pbtxt", "limits/net-symbol.json", "limits/net.xml",
                             "../../examples/gcn/model.onnx"})
        add_model(results, name, rules.get());
    return results;
}

// The first has a decimal comma and groups its digits; in the second, I is not the capital of i.
// NOLINTBEGIN(concurrency-mt-unsafe): no other thread runs meanwhile.
TEST(Locale, ChangesNoResultAndNoFile)
{
    const Results expected = read_and_write_every_format();
    ASSERT_THAT(expected.at("limits/net.xml.owt"), testing::HasSubstr("0.1875"));
    const TempDir locales;
    for (const auto &[language, charset] : {std::pair{"de_DE", "UTF-8"}, {"tr_TR", "ISO-8859-9"}}) {
        const string name = string(language) + "." + charset;
        const Outcome made = run_in(locales.path(), string("localedef -i ") + language + " -f " +
                                                        charset + " ./" + name);
        ASSERT_EQ(made.status, 0) << made.text;
        g_setenv("LOCPATH", locales.path().c_str(), true);
        ASSERT_TRUE(std::setlocale(LC_ALL, name.c_str())) << name;
        g_unsetenv("LOCPATH"); // glibc's newlocale, which json-c calls, leaks while it is set.
        EXPECT_STREQ(std::localeconv()->decimal_point, ",");
        Results actual;
        EXPECT_EQ(error_of([&] { actual = read_and_write_every_format(); }), "") << name;
        std::setlocale(LC_ALL, "C");
        for (const auto &[what, bytes] : expected)
            EXPECT_TRUE(actual[what] == bytes) << what << " differs in " << name;
    }
}

// NOLINTEND(concurrency-mt-unsafe)

} // namespace
