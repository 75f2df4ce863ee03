// Saves tensors and models, and reads them back.
#include "exporters/export.h"
#include "frontends/ow/ow.h"
#include "frontends/tensors/tensors.h"
#include "ir/text.h"
#include "support/command.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

#include <csignal>
#include <gmock/gmock.h>
#include <sys/resource.h>

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

namespace
{

std::string save(const std::string &text, const std::string &extension)
{
    const TempDir dir;
    const std::string path = dir.path("model" + extension);
    or_throw(ow_export_model, parse_model(text).get(), path.c_str(), nullptr);
    return read_text(path);
}

Model load(GBytes *bytes)
{
    const OwSource source = {.bytes = bytes};
    const OwFrontend &frontend =
        ow_frontend_ow.recognize(&source) ? ow_frontend_ow : ow_frontend_owt;
    return {or_throw(frontend.read, &source), ow_model_free};
}

std::string reload(const std::string &file)
{
    g_autoptr(GBytes) bytes = g_bytes_new(file.data(), file.size());
    return own(ow_model_to_text(load(bytes).get()));
}

std::string verify(const std::string &file)
{
    g_autoptr(GBytes) bytes = g_bytes_new(file.data(), file.size());
    return error_of([&] { or_throw(ow_verify_checksum, bytes); });
}

std::string replace(std::string text, const std::string &from, const std::string &to)
{
    return text.replace(text.find(from), from.size(), to);
}

std::string released(const std::string &name)
{
    return read_text(source_dir() / "tests/data/formats" / name);
}

TEST(SaveTensor, KeepsTheValuesInTheNearestForm)
{
    const std::string csc = "csc<i8>[2,3]{(1,0): -1, (0,2): 0}";
    const std::string bsr = "bsr1x2<f64>[2,2]{(1,0): 0, (1,1): 0.1}";
    const std::string coo = "coo<f32>[2,3000000000]{(1,2999999999): 5}";
    const std::tuple<std::string, std::string, std::string> cases[] = {
        {"u64[2,1]{18446744073709551615, 0}", ".npy .mtx .safetensors", ""},
        {"bool[]{true}", ".npy .NPY .safetensors", ""},
        {"f16[0]{}", ".npy .safetensors", ""},
        {csc, ".npz .safetensors", ""},
        {bsr, ".npz .safetensors", ""},
        {coo, ".npz .safetensors", ""},
        {"csr<f32>[2,2]{}", ".npz .safetensors", ""},
        {csc, ".npy", "i8[2,3]{0, 0, 0, -1, 0, 0}"},
        {csc, ".mtx", "csr<i64>[2,3]{(0,2): 0, (1,0): -1}"},
        {"f32[2,2]{0, 0.1, 0, inf}", ".mtx", "f64[2,2]{0, 0.1, 0, inf}"},
        {"coo<f32>[2]{(1): 3}", ".mtx", "csr<f64>[2,1]{(1,0): 3}"},
        {"f32[2,2]{0, 1, 0, 0}", ".npz", "csr<f32>[2,2]{(0,1): 1}"},
        {"csr<f16>[2,1,2]{(1,0,1): 3}", ".npz", "coo<f32>[2,1,2]{(1,0,1): 3}"},
        {"csr<f32>[1,2] fill 1 {(0,0): 0}", ".npz", "csr<f32>[1,2]{(0,1): 1}"},
        {"csr<f32>[1,2] fill 1 {(0,0): 0}", ".mtx", "f64[1,2]{0, 1}"},
        {"bf16[1]{1.5}", ".npy", "f32[1]{1.5}"},
    };
    const TempDir dir;
    for (const auto &[text, extensions, expected] : cases) {
        std::istringstream list(extensions);
        for (std::string extension; list >> extension;) {
            const std::string path = dir.path("t" + extension);
            or_throw(ow_export_tensor, parse_tensor(text).get(), path.c_str(), nullptr);
            EXPECT_EQ(text_of(own(or_throw(ow_tensor_read, path.c_str()))),
                      expected.empty() ? text : expected)
                << extension;
        }
    }
}

void write_file(const std::string &path, const std::string &contents)
{
    g_autoptr(OwOutput) output = or_throw(ow_output_new, path.c_str());
    ow_output_write(output, contents.data(), contents.size());
    or_throw(ow_output_commit, output);
}

TEST(Output, AFailureLeavesTheOldFileAndNothingElse)
{
    const TempDir dir;
    const std::string path = dir.write("t.mtx", "old");
    const Tensor cube = parse_tensor("f32[1,1,1]{1}");
    const auto save_as = [&](const std::string &name) {
        return error_of([&] { or_throw(ow_export_tensor, cube.get(), name.c_str(), nullptr); });
    };
    EXPECT_THAT(save_as(path), HasSubstr("t.mtx: Matrix Market holds matrices"));
    EXPECT_THAT(save_as(dir.path("t.onnx")), HasSubstr("one of .npy .npz"));
    EXPECT_THAT(save_as(dir.path("no/t.npy")), HasSubstr("no/t.npy: cannot write it"));

    rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight = {2, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    const std::string full = error_of([&] { write_file(path, "longer"); });
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_THAT(full, HasSubstr("t.mtx: cannot write it"));

    EXPECT_EQ(read_text(path), "old");
    EXPECT_EQ(std::distance(fs::directory_iterator(dir.path()), {}), 1);
}

TEST(Output, KeepsALinkAndTheMode)
{
    const TempDir dir;
    const std::string path = dir.write("file", "old"), link = dir.path("link");
    const std::string contents(200000, 'x');
    fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink(path, link);
    write_file(link, contents);
    EXPECT_TRUE(fs::is_symlink(link));
    EXPECT_EQ(read_text(path), contents);
    EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

// These two files were written by the first release, and must never be made again.
TEST(OwFile, Version1StaysReadable)
{
    const std::string text = released("version_1.owt"), binary = released("version_1.ow");
    EXPECT_THAT(reload(text), HasSubstr("coo<f16>[2,300,2] fill -inf {(0,299,1): 1, (1,0,0): 0}"));
    EXPECT_EQ(reload(binary), reload(text));
    EXPECT_EQ(verify(binary), "");
    EXPECT_EQ(reload(save(text, ".ow")), reload(text));
    EXPECT_EQ(reload(save(text, ".owt")), reload(text));
    EXPECT_EQ(save(reload(binary), ".ow"), save(text, ".ow"));
}

TEST(OwFile, IsCompactAndLoadsInPlace)
{
    const std::string file = save(R"(graph() {
        odd = u8[3]{1, 2, 3}   w = f64[2]{1, 2}   twin = f64[2]{1, 2}   w%1 = f64[1]{3}
        "s.values" = [4]   s = csr<f32>[2,300]{(1,299): 1}   __metadata__ = [5]
        return odd, w, twin, other = w%1, "s.values", s, __metadata__ })",
                                  ".ow");
    EXPECT_THAT(file, AllOf(HasSubstr(R"("s.1.indices":{"dtype":"U16")"),
                            HasSubstr(R"("s.1.indptr":{"dtype":"U8")"), HasSubstr(R"("w.1":{)"),
                            Not(HasSubstr(R"("twin":{)"))));
    g_autoptr(GBytes) bytes = g_bytes_new(file.data(), file.size());
    const auto *start = static_cast<const char *>(g_bytes_get_data(bytes, nullptr));
    const Model model = load(bytes);
    for (const OwNode *node = model->graph->first; node; node = node->next) {
        const auto *data =
            static_cast<char *>(ow_attrs_get_tensor(&node->attrs, "value")->view.data);
        EXPECT_TRUE(data >= start && data < start + file.size()) << node->out[0]->name;
    }
}

TEST(OwFile, IsWrittenOnlyIfItCanBeRead)
{
    const Model model = parse_model("graph(x: f32[2]) { return my.Op(x) }");
    const auto fill = [](OwAttrs *attrs, int count) {
        for (int i = 0; i < count; i++)
            ow_attrs_set_string(attrs, ("key" + std::to_string(100000 + i)).c_str(), "value");
    };
    const TempDir dir;
    const std::string path = dir.path("model.ow");
    const auto write = [&] { or_throw(ow_export_model, model.get(), path.c_str(), nullptr); };

    fill(&model->metadata, OW_TEXT_MAX_METADATA);
    fill(&model->graph->first->attrs, OW_TEXT_MAX_ATTRS);
    write();
    EXPECT_TRUE(reload(read_text(path)) == own(ow_model_to_text(model.get())));

    fill(&model->graph->first->attrs, OW_TEXT_MAX_ATTRS + 1);
    EXPECT_THAT(error_of(write), HasSubstr("a my.Op node has more than 4096 attributes"));
    fill(&model->metadata, OW_TEXT_MAX_METADATA + 1);
    EXPECT_THAT(error_of(write), HasSubstr("more than 32768 entries of metadata"));
}

TEST(OwFile, RefusesDamage)
{
    const std::string file = save("graph() { w = u8[1]{88} s = csr<u8>[1,70]{(0,65): 1, (0,66): 2} "
                                  "return w, s }",
                                  ".ow");
    const std::pair<std::string, const char *> cases[] = {
        {replace(file, R"(version":"1")", R"(version":"2")"), "version 2 of the .ow format"},
        {replace(file, "AB", "AZ"), "index 90, which is out of range"},
        {replace(file, "AB", "BA"), "out of order"},
        {replace(file, "u8[1]", "u8[2]"), "'w' does not fit the graph"},
        {replace(file, "[1,70]", "[9,70]"), "'s.indptr' must hold 10"},
        {replace(file, R"("w":{)", R"("v":{)"), "array 'w': the file lacks it"},
        {file.substr(0, file.size() - 1), "cut short"},
        {file.substr(0, 100), "cut short"},
    };
    for (const auto &c : cases)
        EXPECT_THAT(error_of([&] { reload(c.first); }), HasSubstr(c.second));
    EXPECT_THAT(verify(replace(file, "X", "Y")), HasSubstr("the file is damaged"));
    EXPECT_THAT(verify(replace(file, "[1,70]", "[1,71]")), HasSubstr("the file is damaged"));
}

TEST(Dot, MarksDensificationsAndKeepsNamesAsText)
{
    EXPECT_THAT(save(R"(graph(a: csr<f32>[2,2], c: bool[]) {
                     d = sparse.ToDense(a) @"\"]; x [\\N &lt;\n"
                     return If(c) { return Neg(d) } else { return d } })",
                     ".dot"),
                AllOf(HasSubstr("class=\"densified\""), HasSubstr("subgraph cluster_"),
                      HasSubstr(R"(label="sparse.ToDense\n\"]; x [\\N &amp;lt;?\n)")));
}

} // namespace
