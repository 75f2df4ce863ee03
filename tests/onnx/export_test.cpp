// Saving as .onnx: sparse operators, weights, names and what is opaque.
#include "onnx/running.hpp"
#include "support/paths.hpp"

#include "exporters/onnx/writer.h"
#include "frontends/wire/protobuf.h"
#include "ir/sparse.h"
#include "ir/text.h"

#include <random>
#include <regex>
#include <sstream>

namespace
{

using testing::HasSubstr;
using testing::Not;

std::string text_of(const Model &model)
{
    g_autofree char *text = ow_model_to_text(model.get());
    return text;
}

// Small integers, of which about `percent` in a hundred are not 0.
Tensor random_input(const OwValue *input, unsigned percent, std::mt19937 &rng)
{
    static const std::map<std::string, OwDim> sizes = {{"m", 4}, {"k", 5}, {"n", 3}, {"b", 2}};
    const OwType &wanted = input->fact.type;
    OwType type = ow_type_dense(wanted.dtype, wanted.rank, wanted.dims);
    for (int a = 0; a < type.rank; a++)
        if (!ow_dim_is_number(type.dims[a]))
            type.dims[a] = sizes.at(ow_dim_get_name(input->graph->model->symbols, type.dims[a]));
    const Tensor dense = own(or_throw(ow_tensor_new, &type, 0, nullptr));
    for (int64_t i = 0; i < dense->view.count; i++) {
        const bool stored = !ow_type_is_sparse(&wanted) || rng() % 100 < percent;
        ow_store_int(type.dtype, dense->view.data, i, stored ? static_cast<int>(rng() % 7) - 3 : 0);
    }
    return own(or_throw(ow_tensor_convert, dense.get(), wanted.format, nullptr));
}

void add_parts(Tensors &inputs, const std::string &name, const Tensor &sparse)
{
    const Tensor coo = own(or_throw(ow_tensor_convert, sparse.get(), OW_COO, nullptr));
    const OwView &view = coo->view;
    const OwDim dims[] = {view.count, view.type.rank};
    const OwType index_type = ow_type_dense(OW_I64, 2, dims);
    const Tensor indices = own(or_throw(ow_tensor_new, &index_type, 0, nullptr));
    for (int64_t i = 0; i < indices->view.count; i++)
        ow_store_int(OW_I64, indices->view.data, i,
                     ow_index_get(view.indices, i % dims[1] * dims[0] + i / dims[1]));
    const OwView values = {ow_type_dense(view.type.dtype, 1, dims), view.count, view.data};
    inputs[name + ".indices"] = indices;
    inputs[name + ".values"] =
        own(ow_tensor_new_from_view(&values, coo->data_owner, nullptr, nullptr));
    inputs[name + ".shape"] = own(ow_tensor_new_ints(view.type.dims, view.type.rank));
}

void check_export(const Model &model)
{
    const Model exported = through_onnx(model.get());
    for (const unsigned percent : {0, 30, 60, 100}) {
        std::mt19937 rng(percent);
        Tensors inputs;
        for (size_t i = 0; i < model->graph->arguments->len; i++) {
            const auto *input = static_cast<OwValue *>(model->graph->arguments->pdata[i]);
            inputs[input->name] = random_input(input, percent, rng);
            if (ow_type_is_sparse(&input->fact.type))
                add_parts(inputs, input->name, inputs[input->name]);
        }
        EXPECT_TRUE(
            agree(run(exported.get(), inputs).at("y"), run(model.get(), inputs).at("y"), 1e-5))
            << percent << "% stored";
    }
}

TEST(OnnxExport, ExpressesEverySparseOperator)
{
    const std::string cases = std::regex_replace(
        read_text(source_dir() / "tests/onnx/sparse_cases.txt"), std::regex("\\bsp\\."), "sparse.");
    std::istringstream lines(cases);
    std::string arguments;
    for (std::string line; std::getline(lines, line);) {
        if (line.empty() || line[0] == '#')
            continue;
        if (arguments.empty()) {
            arguments = line;
            continue;
        }
        SCOPED_TRACE(line);
        std::ostringstream graph;
        graph << "graph(" << arguments << ") {" << line << "; return y }";
        EXPECT_EQ(error_of([&] { check_export(parse_model(graph.str())); }), "");
    }
    for (const OwOp &op : ow_op_table) {
        const std::string name = op.name ? op.name : "";
        EXPECT_TRUE(!name.starts_with("sparse.") || op.id == OW_OP_SPARSE_INDICES ||
                    cases.find(name + "(") != std::string::npos)
            << name;
    }
}

TEST(OnnxExport, NeverBuildsTheDenseMatrix)
{
    const Model model = parse_model(R"(graph(a: csr<f32>[n,n], x: f32[n]) {
        t = sparse.Union(a, sparse.Transpose(a));
        y = Add(sparse.MatMul(t, x), sparse.Reduce(t, op="max", axes=[1], keepdims=0));
        return y = ReduceSum(y) })");
    const Tensors inputs = {
        {"a.indices", parse_tensor("i64[1,2]{299999, 7}")},
        {"a.values", parse_tensor("f32[1]{2}")},
        {"a.shape", parse_tensor("i64[2]{300000, 300000}")},
        {"x", run(parse_model("graph() { return y = Expand(1.0, [300000]) }").get(), {}).at("y")}};
    EXPECT_TRUE(
        agree(run(through_onnx(model.get()).get(), inputs).at("y"), parse_tensor("f32[1]{4}"), 0));
}

class OnnxFile : public testing::Test
{
  protected:
    // Returns the text of the model that the saved file loads as.
    std::string save(const std::string &text, double max_inline = 1e9)
    {
        g_autoptr(GPtrArray) said = g_ptr_array_new_with_free_func(g_free);
        const OwExportOptions options = {dense_weights, said};
        g_autoptr(OwOutput) output = or_throw(ow_output_new, path.c_str());
        or_throw(ow_write_onnx_within, parse_model(text).get(), output, &options, max_inline);
        or_throw(ow_output_commit, output);
        notes.assign(reinterpret_cast<char **>(said->pdata),
                     reinterpret_cast<char **>(said->pdata) + said->len);
        return text_of(load(path));
    }

    TempDir folder;
    std::string path = folder.path("model.onnx");
    bool dense_weights = false;
    std::vector<std::string> notes;
};

const char *const pruned =
    "graph(x: f32[1,40]) { w = csr<f32>[40,40]{(3,4): 1.5}; return y = sparse.MatMul(x, w) }";

TEST_F(OnnxFile, StoresAWeightSparseWhereThatIsSmaller)
{
    EXPECT_THAT(save(pruned), HasSubstr("w = csr<f32>[40,40]"));
    EXPECT_THAT(
        save(
            "graph(x: f32[1,2]) { w = csr<f32>[2,1]{(1,0): 1.5}; return y = sparse.MatMul(x, w) }"),
        HasSubstr("w = f32[2,1]"));
    dense_weights = true;
    EXPECT_THAT(save(pruned), HasSubstr("w = f32[40,40]"));
}

TEST_F(OnnxFile, PutsLargeWeightsInASecondFile)
{
    dense_weights = true;
    const std::string whole = save(pruned);
    EXPECT_EQ(save(pruned, 1000), whole);
    EXPECT_EQ(std::filesystem::file_size(path + ".data"), 6400U);
    EXPECT_LT(std::filesystem::file_size(path), 1000U);
    EXPECT_THAT(notes, testing::ElementsAre(HasSubstr("model.onnx.data")));
}

TEST_F(OnnxFile, KeepsSparseIndicesInTheFirstFile)
{
    std::ostringstream text;
    text << "graph() { w = csr<f32>[256,256]{(0,0): 1";
    for (int i = 1; i < 256; i++)
        text << ", (" << i << ",0): 1";
    text << "}; return y = sparse.ToDense(w) }";
    const std::string whole = save(text.str());
    EXPECT_EQ(save(text.str(), 1000), whole);
    EXPECT_EQ(std::filesystem::file_size(path + ".data"), 256 * sizeof(float));
}

TEST_F(OnnxFile, SaysWhereItDensifies)
{
    save("graph(a: csr<f32>[n,n]) { return out = sparse.Transpose(a) }");
    EXPECT_THAT(notes, testing::ElementsAre(HasSubstr("the output 'out' is made dense")));
    save("graph(x: f32[1,1,4], w: csr<f32>[1,2]) { return y = sparse.Conv(x, w, kernel_shape=[2]) "
         "}");
    EXPECT_THAT(notes, testing::ElementsAre(HasSubstr("ONNX has no sparse Conv")));
}

TEST_F(OnnxFile, KeepsTheNamesOfOutputsThatNoNodeMakes)
{
    save("graph(x: f32[n]) { y = Neg(x); return x, copy = x, one = 1.0, y, again = y }");
    const Tensors outputs = run(load(path).get(), {{"x", parse_tensor("f32[1]{2}")}});
    for (const auto &[name, value] : std::map<std::string, std::string>{{"x", "f32[1]{2}"},
                                                                        {"copy", "f32[1]{2}"},
                                                                        {"one", "f32[]{1}"},
                                                                        {"y", "f32[1]{-2}"},
                                                                        {"again", "f32[1]{-2}"}})
        EXPECT_TRUE(agree(outputs.at(name), parse_tensor(value), 0)) << name;
}

TEST_F(OnnxFile, HasAnOpsetThatTakesItsElementTypes)
{
    const auto opset_of = [&](const std::string &graph) {
        save(graph);
        g_autoptr(GBytes) bytes = or_throw(ow_read_file, path.c_str());
        OwSchema outer = {""}, inner = {""};
        inner.kinds[OPSET_VERSION] = OW_FIELD_VARINT;
        outer.kinds[MODEL_OPSET] = OW_FIELD_BYTES;
        OwMessage model, opset;
        or_throw(ow_message_open, &model, &outer, ow_reader_of(bytes));
        or_throw(ow_message_open, &opset, &inner, model.fields[MODEL_OPSET].bytes);
        return opset.fields[OPSET_VERSION].number;
    };
    EXPECT_EQ(opset_of("graph(x: f32[2]) { return y = Mod(x, x, fmod=1) }"), 18U);
    EXPECT_EQ(opset_of("graph(x: f32[2]) { return y = Mod(x, x) }"), 28U);
    EXPECT_EQ(opset_of("graph(x: f64[2]) { return y = Celu(x) }"), 28U);
    EXPECT_EQ(opset_of(R"(graph(x: i8[2]) { return y = BitShift(x, x, direction="LEFT") })"), 28U);
    EXPECT_EQ(opset_of("graph(x: f16[]) { return y = Range(x, x, x) }"), 27U);
    EXPECT_THAT(save("graph(x: f32[2], i: i32[1]) { return y = GatherND(x, i) }"),
                HasSubstr("Cast(i, to="));
}

TEST(OnnxExport, LetsALoopWithoutAConditionRunOn)
{
    const Model model = parse_model(R"(graph(n: i64[], x: f32[]) {
        y = Loop(n, _, x) graph(i, going, v) { return Less(v, x), Add(v, v) }
        return y })");
    const Tensors inputs = {{"n", parse_tensor("i64[]{3}")}, {"x", parse_tensor("f32[]{1}")}};
    EXPECT_TRUE(
        agree(run(through_onnx(model.get()).get(), inputs).at("y"), parse_tensor("f32[]{8}"), 0));
}

TEST_F(OnnxFile, RefusesWhatOnnxCannotSay)
{
    EXPECT_THAT(
        error_of([&] { save(R"(graph(a: csr<f32>[n,n], "a.shape": f32[1]) { return a })"); }),
        HasSubstr("named 'a.shape'"));
    EXPECT_THAT(
        error_of([&] { save("graph(x: f32[*]) { return y = onnx.PRelu(x, x, opset=6) }"); }),
        HasSubstr("older form"));
    EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(OnnxFile, GivesForeignOperatorsDenseValues)
{
    const std::string text = save(R"(graph(a: csr<f32>[n,n], x: f32[n,2]) {
        s: csr<f32>[n,n] = com.acme.Square(a); return y = sparse.MatMul(s, x) })");
    EXPECT_THAT(text, HasSubstr("s: dense<f32>[?,?] = com.acme.Square("));
    EXPECT_THAT(text, HasSubstr("NonZero"));
}

TEST_F(OnnxFile, KeepsOpaqueNodesAndMetadata)
{
    const std::string text = save(R"(
        metadata(author="me", onnx.key.onnx.note="mine", onnx.doc_string="doc", onnx.opset.com.acme="3")
        graph(x: f32[n,2]) {
            t: f32[?,?] = com.acme.Foo.Bar(x, _, x, a=1, b=0.5, c="s", d=[1,2], e=[0.5], f=["u"], g=f32[1]{2}) @foo;
            return y = Relu(t) })");
    for (const char *part : {R"(author="me")", R"(onnx.key.onnx.note="mine")",
                             R"(onnx.doc_string="doc")", R"(onnx.opset.com.acme="3")"})
        EXPECT_THAT(text, HasSubstr(part));
    EXPECT_THAT(text, HasSubstr(R"(t: dense<f32>[?,?] = com.acme.Foo.Bar(x, _, x, a=1, b=0.5, )"
                                R"(c="s", d=[1, 2], e=[0.5], f=["u"], g=f32[1]{2}) @foo)"));
    EXPECT_THAT(read_text(path), Not(HasSubstr("com.acme.Foo")));
}

} // namespace
