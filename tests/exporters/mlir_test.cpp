// Exports each model in mlir/, compiles it with MLIR's sparsifier, runs it, and compares the
// results with the reference backend's. A model whose first line is "# sparsify" is sparsified
// first. Inputs without a default are generated.
#include "exporters/export.h"
#include "ir/sparse.h"
#include "runtime/runtime.h"
#include "support/models.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

#include <cmath>
#include <gmock/gmock.h>
#include <regex>

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

namespace
{

std::string export_mlir(const OwModel *model)
{
    const TempDir dir;
    const std::string path = dir.path("model.mlir");
    or_throw(ow_export_model, model, path.c_str(), nullptr);
    return read_text(path);
}

std::string export_sparsified(const std::filesystem::path &path)
{
    g_autoptr(OwModel) model = or_throw(ow_model_new_from_file, path.c_str(), nullptr);
    g_autoptr(OwModel) sparse = or_throw(ow_model_sparsify, model, nullptr, nullptr);
    const std::string module = export_mlir(sparse);
    EXPECT_THAT(module, AllOf(HasSubstr("// sparse.MatMul"), Not(HasSubstr("ToDense"))));
    return module;
}

// The driver prints only dense f32.
void cast_outputs(OwModel *model)
{
    OwNode *results = model->graph->results;
    for (size_t i = 0; i < results->n_in; i++) {
        OwAttrs attrs = {};
        ow_attrs_set_int(&attrs, "to", OW_F32);
        OwValue *dense = ow_value_to_dense(results->in[i]);
        ow_node_set_input(results, i,
                          or_throw(ow_graph_add_op, model->graph, OW_OP_CAST, &dense, 1, &attrs));
    }
}

// The tensor types in a part of the function's first line.
std::vector<std::string> types_in(const std::string &text)
{
    static const std::regex type("tensor<[^>]*>");
    return {std::sregex_token_iterator(text.begin(), text.end(), type), {}};
}

std::string join(const std::vector<std::string> &items)
{
    std::string list;
    for (const std::string &item : items)
        list += (list.empty() ? "" : ", ") + item;
    return list;
}

// Defines the value `name` of the MLIR `type`.
void write_input(std::ostream &out, const std::string &name, const std::string &type,
                 OwTensor *tensor)
{
    const Tensor dense = own(or_throw(ow_tensor_convert, tensor, OW_DENSE, nullptr));
    const size_t comma = std::min(type.find(','), type.size() - 1);
    const std::string plain = type.substr(0, comma) + ">";
    std::string fixed = "tensor<";
    for (int axis = 0; axis < dense->view.type.rank; axis++)
        fixed += std::to_string(dense->view.type.dims[axis]) + "x";
    fixed += plain.substr(plain.find_last_of("<x") + 1);
    out << name << "_fixed = arith.constant dense<\"0x" << std::hex << std::setfill('0');
    for (uint64_t i = 0; i < ow_view_bytes(&dense->view); i++)
        out << std::setw(2) << +static_cast<const uint8_t *>(dense->view.data)[i];
    out << std::dec << "\"> : " << fixed << "\n"
        << name << "_plain = tensor.cast " << name << "_fixed : " << fixed << " to " << plain
        << "\n"
        << name << " = sparse_tensor.convert " << name << "_plain : " << plain << " to " << type
        << "\n";
}

std::string with_driver(const std::string &module, const std::vector<OwTensor *> &inputs)
{
    const size_t start = module.find("func.func"), arrow = module.find(") -> (", start);
    const auto arguments = types_in(module.substr(start, arrow - start));
    const auto results = types_in(module.substr(arrow, module.find('\n', arrow) - arrow));
    std::ostringstream out;
    std::vector<std::string> names;
    out << module << "func.func private @printMemrefF32(tensor<*xf32>)\nfunc.func @main() {\n";
    for (size_t i = 0; i < inputs.size(); i++) {
        names.push_back("%in" + std::to_string(i));
        write_input(out, names[i], arguments[i], inputs[i]);
    }
    out << "%out:" << results.size() << " = call @model(" << join(names) << ") : ("
        << join(arguments) << ") -> (" << join(results) << ")\n";
    for (size_t i = 0; i < results.size(); i++)
        out << "%any" << i << " = tensor.cast %out#" << i << " : " << results[i]
            << " to tensor<*xf32>\ncall @printMemrefF32(%any" << i << ") : (tensor<*xf32>) -> ()\n";
    out << "return\n}\n";
    return out.str();
}

std::string run_tool(std::vector<const char *> words)
{
    g_autofree char *output = nullptr;
    g_autofree char *errors = nullptr;
    int status = -1;
    words.push_back(nullptr);
    g_spawn_sync(nullptr, const_cast<char **>(words.data()), nullptr, G_SPAWN_DEFAULT, nullptr,
                 nullptr, &output, &errors, &status, nullptr);
    if (status != 0)
        throw std::runtime_error(std::string(words[0]) +
                                 " failed: " + std::string(errors ? errors : "").substr(0, 2000));
    return output;
}

std::vector<double> numbers_in(std::string text)
{
    std::ranges::replace_if(
        text, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
    std::istringstream words(text);
    std::vector<double> numbers;
    for (std::string word; words >> word;)
        numbers.push_back(g_ascii_strtod(word.c_str(), nullptr));
    return numbers;
}

// Compares with the next tensor that the driver printed, from `at`, with six digits.
void expect_printed(const OwView &expected, const std::string &printed, size_t &at)
{
    const auto part = [&](const std::string &from, const std::string &to) {
        const size_t start = printed.find(from, at) + from.size();
        at = std::min(printed.find(to, start), printed.size());
        return numbers_in(printed.substr(start, at - start));
    };
    EXPECT_THAT(part("sizes = ", "strides"),
                testing::ElementsAreArray(expected.type.dims, expected.type.rank));
    const std::vector<double> elements = part("data = ", "Unranked");
    ASSERT_EQ(elements.size(), expected.count);
    for (int64_t i = 0; i < expected.count; i++) {
        const double number = ow_load_float(OW_F32, expected.data, i);
        const double margin = std::isfinite(number) ? 1e-5 + 2e-5 * std::abs(number) : 0;
        ASSERT_THAT(elements[i], testing::NanSensitiveDoubleNear(number, margin))
            << "element " << i;
    }
}

std::vector<std::filesystem::path> model_files()
{
    const std::filesystem::directory_iterator folder(source_dir() / "tests/exporters/mlir");
    std::vector<std::filesystem::path> files(begin(folder), end(folder));
    std::ranges::sort(files);
    return files;
}

using Mlir = testing::TestWithParam<std::filesystem::path>;

TEST_P(Mlir, CompilesAndGivesOurResults)
{
    if (!std::filesystem::exists(MLIR_OPT))
        GTEST_SKIP() << "needs the packages mlir-19-tools and libmlir-19-dev";
    const std::string text = read_text(GetParam());
    const Model model = parse_model(text);
    cast_outputs(model.get());
    or_throw(ow_model_tidy, model.get());

    const OwRuntimeOptions options = {.threads = 1};
    g_autoptr(OwProgram) program = or_throw(ow_program_compile, model.get(), &options);
    g_autoptr(OwRunner) runner = ow_runner_new(program);
    std::vector<OwTensor *> inputs, outputs(model->output_names->len);
    for (guint i = 0; i < model->graph->arguments->len; i++) {
        OwTensor *given = static_cast<OwValue *>(model->graph->arguments->pdata[i])->fallback;
        inputs.push_back(given ? ow_tensor_ref(given) : nullptr);
    }
    or_throw(ow_model_generate_inputs, model.get(), program, 9, inputs.data());
    or_throw(ow_runner_execute, runner, inputs.data(), outputs.data());

    const std::string module =
        text.starts_with("# sparsify") ? export_sparsified(GetParam()) : export_mlir(model.get());
    const TempDir dir;
    const std::string source = dir.write("source.mlir", with_driver(module, inputs));
    const std::string lowered =
        dir.write("lowered.mlir", run_tool({MLIR_OPT, "--sparsifier", source.c_str()}));
    const std::string printed = run_tool({MLIR_RUNNER, "--entry-point-result=void",
                                          "--shared-libs=" MLIR_LIBRARIES, lowered.c_str()});

    size_t at = 0;
    for (size_t i = 0; i < outputs.size(); i++) {
        SCOPED_TRACE("output " + std::to_string(i));
        expect_printed(outputs[i]->view, printed, at);
    }
    std::ranges::for_each(inputs, ow_tensor_unref);
    std::ranges::for_each(outputs, ow_tensor_unref);
}

INSTANTIATE_TEST_SUITE_P(Export, Mlir, testing::ValuesIn(model_files()),
                         [](const auto &info) { return info.param.stem().string(); });

TEST(MlirText, EncodesSparseArgumentsAndKeepsNamesAsText)
{
    const Model model = parse_model(R"(graph("a\"\n": csc<f32>[n,4], x: f32[4]) {
        return "y\\" = sparse.MatMul("a\"\n", x) @"line\nbreak" })");
    EXPECT_THAT(export_mlir(model.get()),
                AllOf(HasSubstr("#csc = #sparse_tensor.encoding<{map = (d0, d1) -> "
                                "(d1 : dense, d0 : compressed)}>"),
                      HasSubstr(R"(%arg0: tensor<?x4xf32, #csc> {openwork.name = "a\22\0A"})"),
                      HasSubstr(R"(tensor<?xf32> {openwork.name = "y\5C"})"),
                      HasSubstr(R"(// sparse.MatMul "line\0Abreak")")));
}

TEST(MlirText, RefusesByName)
{
    const std::pair<const char *, const char *> cases[] = {
        {"graph(x: f32[2,2]) { return Det(x), acme.Foo(x), Det(x) }", "express Det, acme.Foo;"},
        {"graph(x: f32[*]) { return Relu(x) }", "rank and element type of 'x'"},
        {"graph(s: csr<f32>[2,2] fill 1) { return s }", "absent entries of 's' are not 0"},
        {"graph(x: f32[2]) { return Pad(x, [1, 1], mode=\"edge\") @p }",
         "node 'p' (Pad): the MLIR export cannot express a Pad with axes, or in another mode"},
        {"graph(x: i32[2]) { return If(true) { return Pow(x, x) @p } else { return x } }",
         "node 'p' (Pow): the MLIR export cannot express a Pow with the element type i32"},
        {"graph(s: bsr2x1<f32>[2,2]) { return sparse.Values(s) }", "blocks with one row or column"},
        {"graph(x: f32[2]) { return If(true) { y: f32[2] = Softmax(x, axis=40) return y } { return "
         "x } }",
         "Softmax whose operands do not fit it"},
        {"graph(x: f32[2]) { return Loop(3) graph(i, c) { return c, x } }", "Loop that stacks"},
    };
    for (const auto &[text, message] : cases) {
        const Model model = parse_model(text);
        EXPECT_THAT(error_of([&] { export_mlir(model.get()); }), HasSubstr(message));
    }
}

} // namespace
