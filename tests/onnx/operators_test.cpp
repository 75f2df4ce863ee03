// ONNX's operators, read and lowered, against the results of others: ONNX Runtime's in data/onnx,
// which make_cases.py writes, and ONNX's own tests where Debian's libonnx-testdata is installed.
#include "onnx/running.hpp"
#include "support/paths.hpp"

#include "frontends/onnx/reader.h"

#include <algorithm>

namespace
{

namespace fs = std::filesystem;

std::vector<fs::path> list_folder(const fs::path &folder)
{
    std::vector<fs::path> paths(fs::directory_iterator(folder), {});
    std::sort(paths.begin(), paths.end());
    return paths;
}

const OwValue *input_of(const Model &model, size_t index)
{
    return static_cast<OwValue *>(model->graph->arguments->pdata[index]);
}

class OnnxCase : public testing::TestWithParam<fs::path>
{
  protected:
    static void check(const OwModel *model)
    {
        Tensors inputs, expected;
        for (size_t i = 0; i < model->output_names->len; i++) {
            const std::string name = static_cast<const char *>(model->output_names->pdata[i]);
            if (const size_t slash = name.find('/'); slash != std::string::npos)
                (name.starts_with("given/") ? inputs : expected)[name.substr(slash + 1)] =
                    own(ow_tensor_ref(model->graph->results->in[i]->fact.constant));
        }
        ASSERT_FALSE(expected.empty());
        const Tensors actual = run(model, inputs);
        for (const auto &[name, tensor] : expected)
            EXPECT_TRUE(agree(actual.at(name), tensor, 1e-5)) << name;
    }
};

TEST_P(OnnxCase, Agrees)
{
    check(load(GetParam()).get());
}

TEST_P(OnnxCase, AgreesAfterExport)
{
    check(through_onnx(load(GetParam()).get()).get());
}

// Batch sizes and lengths come before the last axis, which holds features.
TEST_P(OnnxCase, AgreesWithSymbolicSizes)
{
    const Model fixed = load(GetParam());
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < fixed->graph->arguments->len; i++) {
        const OwType &type = input_of(fixed, i)->fact.type;
        std::string setting = std::string(input_of(fixed, i)->name) + "=";
        for (int a = 0; a < type.rank; a++)
            setting += a + 1 < type.rank ? "?x" : std::to_string(type.dims[a]);
        g_strv_builder_add(builder, setting.c_str());
    }
    g_auto(GStrv) shapes = g_strv_builder_end(builder);
    check(load(GetParam(), {.shapes = shapes}).get());
}

INSTANTIATE_TEST_SUITE_P(Onnx, OnnxCase,
                         testing::ValuesIn(list_folder(source_dir() / "tests/data/onnx")),
                         [](const auto &info) { return info.param.stem().string(); });

// NULL for a file that holds anything but a tensor of numbers.
Tensor read_tensor_file(const fs::path &path)
{
    g_autoptr(GBytes) bytes = or_throw(ow_read_file, path.c_str());
    const OwSource source = {.bytes = bytes};
    OnnxReader reader = {.source = &source};
    return own(ow_onnx_read_tensor(&reader, ow_reader_of(bytes), false, nullptr));
}

bool read_tensor_files(const fs::path &test, const std::string &side, std::vector<Tensor> &tensors)
{
    for (size_t i = 0;; i++) {
        const fs::path path = test / "test_data_set_0" / (side + std::to_string(i) + ".pb");
        if (!fs::exists(path))
            return true;
        tensors.push_back(read_tensor_file(path));
        if (!tensors.back())
            return false;
    }
}

// False if the test needs an operator or a type that openwork refuses.
bool check_conformance(const fs::path &test)
{
    std::vector<Tensor> given, expected;
    if (!read_tensor_files(test, "input_", given) || !read_tensor_files(test, "output_", expected))
        return false;
    const Model model = load(test / "model.onnx");
    Tensors inputs, actual;
    for (size_t i = 0; i < given.size(); i++)
        inputs[input_of(model, i)->name] = given[i];
    const std::string refusal = error_of([&] { actual = run(model.get(), inputs); });
    if (!refusal.empty()) {
        EXPECT_THAT(refusal, testing::HasSubstr("no backend supports"));
        return false;
    }
    for (size_t i = 0; i < expected.size(); i++)
        EXPECT_TRUE(agree(actual.at(static_cast<const char *>(model->output_names->pdata[i])),
                          expected[i], 1e-3));
    return true;
}

TEST(OnnxConformance, PassesOrRefusesByName)
{
    const fs::path root = "/usr/share/libonnx-testdata/data";
    if (!fs::exists(root))
        GTEST_SKIP() << "libonnx-testdata is not installed";
    // The first stores bf16 as u16, and ONNX Runtime disagrees with the others too.
    const auto disputed = testing::ContainsRegex(
        "BFLOAT16|maxunpool_export_with_output_shape|downsample_scales_(cubic|linear)_align");
    size_t passed = 0;
    for (const char *suite : {"node", "pytorch-converted", "pytorch-operator", "simple"}) {
        for (const fs::path &test : list_folder(root / suite)) {
            SCOPED_TRACE(test);
            if (testing::Value(test.string(), disputed))
                continue;
            EXPECT_EQ(error_of([&] { passed += check_conformance(test); }), "");
        }
    }
    EXPECT_GE(passed, 985U);
}

} // namespace
