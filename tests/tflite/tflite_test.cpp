// The TFLite frontend against LiteRT's own outputs (see data/tflite/make.py), and on bad files.
#include "support/command.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

#include "frontends/load.h"
#include "frontends/tflite/schema.h"
#include "frontends/wire/flatbuffer.h"

#include <gmock/gmock.h>
#include <openwork/openwork.h>

namespace
{

using std::string;
using testing::HasSubstr;

string path_of(const string &file)
{
    return source_dir() / "tests/data/tflite" / file;
}

Model load(const string &bytes, const char *signature = nullptr)
{
    static const RuleSet rules(or_throw(ow_rule_set_new_shipped), ow_rule_set_unref);
    g_autoptr(GBytes) file = g_bytes_new(bytes.data(), bytes.size());
    OwLoadOptions options = {};
    options.signature = signature;
    return {or_throw(ow_load_bytes, file, &options, rules.get(), nullptr), ow_model_free};
}

Model load_sample(const string &name, const char *signature = nullptr)
{
    return load(read_text(path_of(name + ".tflite")), signature);
}

size_t count_nodes(const Model &model, OwOpId id)
{
    size_t count = 0;
    for (const OwNode *node = model->graph->first; node; node = node->next)
        count += node->op->id == id;
    return count;
}

using Tflite = testing::TestWithParam<const char *>;

TEST_P(Tflite, ComputesWhatLiteRtDoes)
{
    const string stem = path_of(GetParam());
    const Model model = load_sample(GetParam());
    string line = "openwork run '" + stem + ".tflite' --samples '" + stem + ".in.npz'";
    for (size_t i = 0; i < model->output_names->len; i++) {
        const string name = static_cast<const char *>(model->output_names->pdata[i]);
        line.append(" --expect '").append(name).append("=").append(stem);
        line.append(".out.npz#").append(name).append("'");
    }
    const TempDir folder;
    for (const char *flags : {" --dense-outputs", " --dense --backend reference"}) {
        const Outcome outcome = run_in(folder.path(), line + flags);
        EXPECT_EQ(outcome.status, 0) << flags << "\n" << outcome.text;
    }
}

INSTANTIATE_TEST_SUITE_P(Operators, Tflite,
                         testing::Values("arithmetic", "movement", "layers", "control", "sparse",
                                         "bags", "quantized", "corners"),
                         [](const auto &info) { return string(info.param); });

// The three lookups have 600 bags, few enough for anything of that size to have been folded.
TEST(TfliteBags, AreOneProductAndNoConstantGrowsWithThem)
{
    const Model model = load_sample("bags");
    EXPECT_EQ(count_nodes(model, OW_OP_SPARSE_MATMUL), 1) << "which all three combiners share";
    EXPECT_EQ(count_nodes(model, OW_OP_SPARSE_TO_DENSE), 0);
    EXPECT_EQ(count_nodes(model, OW_OP_WHERE), 2);
    const int64_t table_size = 20;
    for (const OwNode *node = model->graph->first; node; node = node->next) {
        if (node->op->id == OW_OP_CONSTANT) {
            EXPECT_LE(node->out[0]->fact.constant->view.count, table_size);
        } else if (node->op->id == OW_OP_WHERE) {
            EXPECT_EQ(node->in[1]->fact.type.rank, 0);
        }
    }
}

TEST(TfliteLookup, AnIdOutOfRangeIsAnError)
{
    const TempDir folder;
    for (const char *ids : {"i32[3]{0, 4, 1}", "i32[3]{0, -1, 1}"}) {
        const Tensor tensor = parse_tensor(ids);
        or_throw(ow_tensor_save, tensor.get(), folder.path("ids.npy").c_str(), nullptr);
        const Outcome outcome =
            run_in(folder.path(), "openwork run '" + path_of("quantized.tflite") +
                                      "' --outputs embedding_lookup_29 --input x27=ids.npy");
        EXPECT_EQ(outcome.status, 1);
        EXPECT_THAT(outcome.text, HasSubstr("out of range"));
    }
}

TEST(TfliteSparse, WeightsAreNeverDense)
{
    const TempDir folder;
    for (const char *file : {"sparse.tflite", "quantized.tflite"}) {
        const Outcome outcome =
            run_in(folder.path(), "openwork sparsify --no-densify '" + path_of(file) + "'");
        EXPECT_EQ(outcome.status, 0) << outcome.text;
    }
}

TEST(TfliteFile, ASignatureChoosesTheSubgraphAndItsNames)
{
    EXPECT_EQ(
        canonical_text(load_sample("signatures", "other").get()),
        canonical_text("graph(signed: f32[3]) { magnitude = Abs(signed); return magnitude }"));
    EXPECT_THAT(error_of([] { load_sample("signatures", "serve"); }),
                HasSubstr("no signature 'serve'; the model has 'other', 'twice'"));
    const Model twice = load_sample("signatures", "twice");
    ASSERT_EQ(twice->output_names->len, 2);
    EXPECT_STREQ(static_cast<const char *>(twice->output_names->pdata[1]), "second");
}

TEST(TfliteImages, ResizeStaysWhereItTakesTheSamePixels)
{
    const TempDir folder;
    const auto convert = [&](const char *output) {
        run_in(folder.path(),
               "openwork convert '" + path_of("corners.tflite") + "' m.owt --outputs " + output);
        return read_text(folder.path("m.owt"));
    };
    EXPECT_THAT(convert("resize_nearest_neighbor_100"), HasSubstr("Resize("));
    EXPECT_THAT(convert("resize_nearest_neighbor_82"), HasSubstr("Gather("));
}

TEST(TfliteFile, WhatHasNoMeaningHereStaysOpaqueWithItsOptions)
{
    const string text = canonical_text(load_sample("opaque").get());
    for (const char *part : {"tflite.QUANTIZE(", "tflite.CAST(", "unknown_option=0",
                             "activation=1, rank=2", "[1.5, 2.5]", "gain=7"})
        EXPECT_THAT(text, HasSubstr(part));
    const size_t branches = text.find("If(");
    EXPECT_THAT(text.substr(0, branches), HasSubstr("tflite.UPDATED_STATE()")) << "a shared one";
    EXPECT_THAT(text.substr(branches), HasSubstr("tflite.UPDATED_STATE()")) << "an inner one";
}

// A sample, and the places of its fields.
struct Damage {
    explicit Damage(const string &name)
        : bytes(read_text(path_of(name + ".tflite"))),
          file(g_bytes_new_static(bytes.data(), bytes.size()), g_bytes_unref),
          flat(ow_flat_of(file.get()))
    {
    }

    OwTable child(OwTable table, size_t slot, size_t index)
    {
        return ow_vector_get_table(ow_table_get_tables(table, slot, ""), index);
    }
    OwTable in_main(size_t slot, size_t index)
    {
        return child(child(ow_flat_get_root(&flat, ""), MODEL_SUBGRAPHS, 0), slot, index);
    }
    size_t field(OwTable table, size_t slot) const
    {
        uint16_t offset = 0;
        memcpy(&offset, &bytes[table.vtable + 4 + 2 * slot], sizeof offset);
        return table.at + offset;
    }
    size_t elements(OwTable table, size_t slot)
    {
        return ow_table_get_vector(table, slot, OW_U8, "").at;
    }
    template <typename Number> string with(size_t at, Number number) const
    {
        return string(bytes).replace(at, sizeof number, reinterpret_cast<const char *>(&number),
                                     sizeof number);
    }

    string bytes;
    std::unique_ptr<GBytes, decltype(&g_bytes_unref)> file;
    OwFlat flat;
};

TEST(TfliteFile, FaultsAreNamed)
{
    Damage d("sparse"), loops("control");
    const OwTable densify = d.in_main(SUBGRAPH_OPERATORS, 0),
                  weight = d.in_main(SUBGRAPH_TENSORS, 2);
    const OwTable sparsity = ow_table_get_table(weight, TENSOR_SPARSITY, "");
    const OwTable columns = d.child(sparsity, SPARSITY_LEVELS, 1);
    const auto list = [&](size_t slot) {
        return d.elements(ow_table_get_table(columns, slot + 1, ""), 0);
    };
    const OwTable loop =
        ow_table_get_table(loops.in_main(SUBGRAPH_OPERATORS, 4), OPERATOR_OPTIONS, "");
    const std::pair<string, const char *> cases[] = {
        {d.with(0, 1 << 30), "a bad offset puts 4 bytes of the model at byte 1073741824"},
        {d.bytes.substr(0, d.bytes.size() / 2), "truncated"},
        {d.with(d.elements(densify, OPERATOR_INPUTS), 999),
         "index 999 of a tensor is out of range"},
        {d.with(d.elements(densify, OPERATOR_INPUTS), 3), "no earlier operator writes it"},
        {d.with(d.field(weight, TENSOR_BUFFER), 999), "index 999 of a buffer"},
        {d.with(d.field(weight, TENSOR_BUFFER), 2), "entries, but"},
        {d.with(d.elements(weight, TENSOR_SHAPE), -6), "tensor 'w2': its shape is negative"},
        {d.with(d.elements(weight, TENSOR_SHAPE), 7), "axis 0 has the size 6, not 7"},
        {d.with(d.elements(sparsity, SPARSITY_ORDER), 1), "traversal order has a stray 1"},
        {d.with(list(LEVEL_SEGMENTS) + 1, uint8_t{200}), "segments of axis 1"},
        {d.with(list(LEVEL_INDICES), uint8_t{8}), "index 8 on axis 1 is out of range"},
        {loops.with(loops.field(loop, 1), 9), "index 9 of a subgraph"},
        {loops.with(loops.field(loop, 1), 1), "its subgraph has 1 inputs, but is given 3"},
    };
    for (const auto &c : cases)
        EXPECT_THAT(error_of([&] { load(c.first); }), HasSubstr(c.second));
}

TEST(TfliteFile, AnUnknownOperatorStaysOpaque)
{
    Damage d("signatures");
    const OwTable code = d.child(ow_flat_get_root(&d.flat, ""), MODEL_CODES, 0);
    EXPECT_THAT(canonical_text(load(d.with(d.field(code, CODE_BUILTIN), 131)).get()),
                HasSubstr("tflite.RFFT2D"));
    EXPECT_THAT(canonical_text(load(d.with(d.field(code, CODE_BUILTIN), 900)).get()),
                HasSubstr("tflite.BUILTIN_900"));
}

TEST(TfliteFile, DamageAnywhereGivesAModelOrAMessage)
{
    for (const char *name : {"sparse", "control", "quantized"}) {
        const Damage d(name);
        size_t refused = 0;
        for (size_t at = 8; at < d.bytes.size(); at += 13)
            refused += !error_of([&] { load(d.with(at, static_cast<uint8_t>(at * 37))); }).empty();
        EXPECT_GT(refused, 0) << name;
    }
}

} // namespace
