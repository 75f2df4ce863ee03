// The TensorFlow frontend against TensorFlow's own outputs (see data/tensorflow/make.py), and on
// bad files.
#include "support/oracle.hpp"
#include "support/paths.hpp"

#include <gmock/gmock.h>
#include <openwork/openwork.h>

namespace
{

namespace fs = std::filesystem;
using std::string;
using testing::HasSubstr;
using testing::Not;

string data(const string &name)
{
    return source_dir() / "tests/data/tensorflow" / name;
}

using TensorFlow = testing::TestWithParam<const char *>;

TEST_P(TensorFlow, ComputesWhatTensorFlowDoes)
{
    const string stem = data(GetParam());
    const Model model = load_model(fs::exists(stem) ? stem : stem + ".pb");
    EXPECT_EQ(differences_from_oracle(model, stem), "");
    const Model sparse(or_throw(ow_model_sparsify, model.get(), nullptr, nullptr), ow_model_free);
    EXPECT_EQ(differences_from_oracle(sparse, stem), "");
}

INSTANTIATE_TEST_SUITE_P(Models, TensorFlow,
                         testing::Values("products", "sparse", "dense", "functional", "dataflow",
                                         "ranker", "partitioned"),
                         [](const auto &info) { return string(info.param); });

TEST(SparseArgument, OneTensorGivesItsThreeInputs)
{
    const TempDir folder;
    const string file = folder.write(
        "a.mtx", "%%MatrixMarket matrix coordinate real general\n4 5 2\n3 1 0.5\n1 2 -2\n");
    g_autoptr(OwTensor) matrix = or_throw(ow_tensor_new_from_file, file.c_str());
    OwTensor *sample[3] = {};
    or_throw(ow_model_bind_input, load_model(data("ranker")).get(), "a", matrix, sample);
    const std::vector<double> expected[] = {{0, 1, 2, 0}, {-2, 0.5}, {4, 5}};
    for (size_t i = 0; i < 3; i++) {
        g_autoptr(OwTensor) part = sample[i];
        std::vector<double> numbers(part->view.count);
        for (int64_t k = 0; k < part->view.count; k++)
            numbers[k] = ow_load_float(part->view.type.dtype, part->view.data, k);
        EXPECT_EQ(numbers, expected[i]);
    }
}

TEST(SparseArgument, TakesNoFormat)
{
    const char *const formats[] = {"a=csr", nullptr};
    OwSparsifyOptions options = {};
    options.version = OW_OPTIONS_VERSION;
    options.arguments = formats;
    const Model model = load_model(data("ranker"));
    EXPECT_THAT(error_of([&] { or_throw(ow_model_sparsify, model.get(), &options, nullptr); }),
                HasSubstr("sparse already"));
}

TEST(GraphDef, TakesNoOtherWeights)
{
    const string model = data("dense.pb"), weights = data("ranker/variables/variables.index");
    OwModelOptions options = {};
    options.version = OW_OPTIONS_VERSION;
    options.weights = weights.c_str();
    EXPECT_THAT(error_of([&] { or_throw(ow_model_new_from_file, model.c_str(), &options); }),
                HasSubstr("a GraphDef takes no other weights"));
}

Model load_signature(const char *name)
{
    OwModelOptions options = {};
    options.version = OW_OPTIONS_VERSION;
    options.signature = name;
    return {or_throw(ow_model_new_from_file, data("ranker").c_str(), &options), ow_model_free};
}

TEST(SavedModel, ASignatureThatWritesAVariableStaysOpaque)
{
    EXPECT_THAT(canonical_text(load_signature("count").get()), HasSubstr("tf.AssignAddVariableOp"));
    EXPECT_THAT(canonical_text(load_signature(nullptr).get()), Not(HasSubstr("tf.")));
    EXPECT_THAT(error_of([] { load_signature("other"); }), HasSubstr("'count', 'serving_default'"));
}

TEST(SavedModel, MissingOrDamagedVariablesAreNamed)
{
    const TempDir folder;
    const string copy = folder.path("m"), stem = copy + "/variables/variables";
    const auto fault = [&] { return error_of([&] { load_model(copy); }); };
    fs::copy(data("ranker"), copy, fs::copy_options::recursive);
    EXPECT_THAT(error_of([&] { load_model(stem + ".index"); }), HasSubstr("checkpoint"));
    fs::resize_file(stem + ".data-00000-of-00001", 10);
    EXPECT_THAT(fault(), HasSubstr("has only 10"));
    fs::resize_file(stem + ".index", 60);
    EXPECT_THAT(fault(), HasSubstr("the index is damaged"));
    fs::remove_all(copy + "/variables");
    EXPECT_THAT(fault(), HasSubstr("variables.index is missing"));
}

const string product = R"(# Nodes come in any order.
node { name: "y" op: "MatMul" input: ["x:0", 'w'] input: "^w" attr { key: "T" value { type: DT_FLOAT } } }
node < name: "x", op: "Place" "holder"; attr { key: "dtype" value: { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 0x3 } } } } >
node { name: "\167" op: "Const" attr { key: "value" value { tensor {
  dtype: DT_FLOAT tensor_shape { dim { size: 3 } dim { size: 1 } } float_val: [1, 2.5f] } } } }
)";

Model load_bytes(const string &bytes)
{
    const TempDir folder;
    return load_model(folder.write("m", bytes));
}

Model load_edited(const string &from, const string &to)
{
    return load_bytes(string(product).replace(product.find(from), from.size(), to));
}

TEST(GraphDef, TextIsReadAndTheLastValueFillsATensor)
{
    EXPECT_EQ(
        canonical_text(load_bytes(product).get()),
        canonical_text("graph(x: f32[?,3]) { y = MatMul(x, f32[3,1]{1, 2.5, 2.5}); return y }"));
}

TEST(GraphDef, WhatHasAnotherMeaningStaysOpaque)
{
    EXPECT_THAT(canonical_text(load_edited("DT_FLOAT", "DT_COMPLEX64").get()),
                HasSubstr("tf.MatMul"));
    EXPECT_THAT(canonical_text(load_edited("\"T\"", "\"new\"").get()), HasSubstr("tf.MatMul"));
}

TEST(GraphDef, FaultsAreNamed)
{
    const std::array<const char *, 3> cases[] = {
        {"x:0", "z", "node 'y' (MatMul): no node gives 'z'"},
        {"x:0", "y\"] } node { name: \"y\" op: \"Abs\" input: [\"x", "two nodes are named 'y'"},
        {"input: \"^w\"",
         "} node { name: \"c\" op: \"Abs\" input: \"c\" } node { name: \"d\" op: \"Abs\" input: "
         "\"c\"",
         "cycle"},
        {"2.5f", "2.5, 3, 4", "more values than its shape"},
        {"2.5f", "two", "m:6:"},
        {"size: 1 ", "size: 1000000000 ", "claim more than"},
        {"float_val", "flaot_val", "expected a field"},
        {"] } } } }", "]", "but the file ends"},
        {"\"Const\"", "\"VariableV2\"", "freeze the graph"},
        {"\"MatMul\"", "\"PartitionedCall\"", "lacks the function"},
        {"key: \"shape\"", "key: \"_\"", "--shape"},
    };
    for (const auto &c : cases)
        EXPECT_THAT(error_of([&] { load_edited(c[0], c[1]); }), HasSubstr(c[2]));
    EXPECT_THAT(error_of([] { load_bytes(read_text(data("dense.pb")).substr(0, 999)); }),
                HasSubstr("byte "));
}

TEST(Keras, ItsFilesAreToldHowToExport)
{
    for (const string &start :
         {string("\x89HDF\r\n"), "PK\3\4" + string(26, '\0') + "metadata.json"})
        EXPECT_THAT(error_of([&] { load_bytes(start); }), HasSubstr(".export(\"folder\")"));
}

} // namespace
