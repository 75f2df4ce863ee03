// The MXNet frontend against MXNet's own outputs (see data/mxnet/make.py), and on bad files.
#include "support/oracle.hpp"
#include "support/paths.hpp"

#include "ir/text.h"

#include <gmock/gmock.h>
#include <openwork/openwork.h>

namespace
{

using std::string;
using testing::HasSubstr;
using testing::Not;

string data(const string &name)
{
    return source_dir() / "tests/data/mxnet" / name;
}

using MxNet = testing::TestWithParam<const char *>;

TEST_P(MxNet, ComputesWhatMxNetDoes)
{
    const string stem = data(GetParam());
    EXPECT_EQ(differences_from_oracle(load_model(stem + "-symbol.json"), stem), "");
}

INSTANTIATE_TEST_SUITE_P(Operators, MxNet,
                         testing::Values("tensors", "layers", "attention", "control"),
                         [](const auto &info) { return string(info.param); });

TEST(MxNetAttention, HasTheBatchFirstAndPicksItsFeaturesFromTheWeights)
{
    const string text = canonical_text(load_model(data("attention-symbol.json")).get());
    const string swap = "perm=[1, 0, 2])";
    size_t swaps = 0;
    for (size_t at = text.find(swap); at != string::npos; at = text.find(swap, at + 1))
        swaps++;
    EXPECT_EQ(swaps, 2U) << "one on the way in and one on the way out\n" << text;
    EXPECT_THAT(text, Not(HasSubstr("axis=2")));
}

string tensor_text(const string &spec)
{
    g_autoptr(OwTensor) tensor = or_throw(ow_tensor_new_from_file, spec.c_str());
    g_autofree char *text = ow_tensor_to_text(tensor, 0);
    return text;
}

TEST(MxNetParams, SparseArraysStaySparse)
{
    EXPECT_EQ(tensor_text(data("sparse.params#csr")),
              "csr<f32>[4,3]{(1,0): 1, (1,2): 2, (3,1): 3}");
    EXPECT_EQ(tensor_text(data("sparse.params#row_sparse")),
              "csr<f32>[4,3]{(1,0): 1, (1,1): 0, (1,2): 2, (3,0): 0, (3,1): 3, (3,2): 0}");
}

TEST(MxNetParams, EveryTruncationIsAnError)
{
    const TempDir folder;
    const string whole = read_text(data("sparse.params"));
    for (size_t size = 9; size < whole.size(); size++)
        EXPECT_THAT(error_of([&] {
                        tensor_text(folder.write("a.params", whole.substr(0, size)) + "#csr");
                    }),
                    HasSubstr("a.params"))
            << size;
}

// As version 0.8 wrote them: attributes under "param", and an array that starts with its rank.
const string old_symbol = R"json({"nodes": [
  {"op": "null", "name": "data", "attr": {"__shape__": "(1L, 2L)"}, "inputs": []},
  {"op": "null", "name": "fc_weight", "inputs": []},
  {"op": "FullyConnected", "name": "fc", "param": {"no_bias": "True", "num_hidden": "1"},
   "inputs": [[0, 0], [1, 0]]},
  {"op": "null", "name": "label", "inputs": []},
  {"op": "LinearRegressionOutput", "name": "out", "inputs": [[2, 0], [3, 0]]}],
 "heads": [[4, 0]]})json";

string old_params()
{
    const uint32_t words[] = {0x112, 0, 0, 0,          1,          0, 2, 1,  2,
                              1,     0, 0, 0x3f800000, 0x40000000, 1, 0, 13, 0};
    return string(reinterpret_cast<const char *>(words), sizeof words) + "arg:fc_weight";
}

Model load_edited(const string &from, const string &to,
                  const std::vector<string> &params = {"m-0003.params"})
{
    const TempDir folder;
    string text = old_symbol;
    text.replace(text.find(from), from.size(), to);
    for (const string &name : params)
        folder.write(name, old_params());
    return load_model(folder.write("m-symbol.json", text));
}

TEST(MxNetFile, OldestFormLoadsWithoutItsLabel)
{
    EXPECT_EQ(canonical_text(load_edited("", "").get()),
              canonical_text("graph(data: f32[1,2]) { out_output = MatMul(data, f32[2,1]{1, 2}); "
                             "return out_output }"));
}

TEST(MxNetFile, AnUnknownAttributeLeavesTheNodeOpaque)
{
    EXPECT_THAT(canonical_text(load_edited("no_bias", "new_idea").get()),
                HasSubstr("mx.FullyConnected"));
}

TEST(MxNetFile, FaultsAreNamed)
{
    const std::array<const char *, 3> cases[] = {
        {"__shape__", "__init__", "add --shape data="},
        {"\"fc_weight\"", "\"other_weight\"",
         "m-0003.params; name this model's weights with --weights"},
        {"\"fc_weight\",", "\"fc_weight\", \"attrs\": {\"__shape__\": \"(3, 2)\"},",
         "in the symbol"},
        {"[[0, 0], [1, 0]]", "[[0, 0], [4, 0]]", "nodes[2] ('fc'): its entry 1"},
        {"[[4, 0]]", "[[1, 1]]", "\"heads\": its entry 0"},
        {"[[4, 0]]}", "[[4, 0", "line 8: the JSON is damaged"},
    };
    for (const auto &c : cases)
        EXPECT_THAT(error_of([&] { load_edited(c[0], c[1]); }), HasSubstr(c[2]));
    EXPECT_THAT(error_of([] { load_edited("", "", {}); }), HasSubstr("m-0000.params"));
    EXPECT_THAT(error_of([] {
                    load_edited("", "", {"m-0001.params", "m-0002.params"});
                }),
                HasSubstr("choose one with --weights"));
}

} // namespace
