// On random graphs: what a compiler that embeds the pass is promised about backends and tags.
#include "harness.hpp"
#include "random_graph.hpp"

#include <gtest/gtest.h>
#include <openwork/graph.h>
#include <random>

namespace
{

Model load(const std::string &text)
{
    static const RuleSet rules(or_throw(ow_rule_set_new_shipped), ow_rule_set_unref);
    const OwModelOptions options{OW_OPTIONS_VERSION, rules.get()};
    return {or_throw(ow_model_new_from_memory, text.data(), text.size(), &options), ow_model_free};
}

Model sparsify_for(const Model &model, const RandomGraph &graph, const OwBackend *backend)
{
    std::vector<const char *> formats;
    for (const std::string &format : graph.formats)
        formats.push_back(format.c_str());
    formats.push_back(nullptr);
    const OwSparsifyOptions options{.version = OW_OPTIONS_VERSION,
                                    .arguments = formats.data(),
                                    .strict = graph.strict,
                                    .own_backend = backend};
    return {or_throw(ow_model_sparsify, model.get(), &options, nullptr), ow_model_free};
}

std::vector<OwNode *> nodes_of(const Model &model)
{
    g_autoptr(GPtrArray) list = ow_model_list_nodes(model.get());
    auto **nodes = reinterpret_cast<OwNode **>(list->pdata);
    return {nodes, nodes + list->len};
}

// Random operators, and for some seeds only one format of their first operand.
struct Subset {
    bool takes[OW_N_OPS] = {};
    bool csr_only;

    explicit Subset(uint32_t seed) : csr_only(seed % 3 == 0)
    {
        std::mt19937 rng(seed);
        const uint32_t percent[] = {0, 50, 75, 90, 100};
        for (bool &taken : takes)
            taken = rng() % 100 < percent[seed % std::size(percent)];
    }

    bool accepts(const char *op, const OwType *first) const
    {
        return takes[ow_op_find(op)->id] && (!csr_only || first->format <= OW_CSR);
    }
};

std::string find_fault(const RandomGraph &graph, Subset subset, size_t &sparse_ops)
{
    const OwBackend backend{
        .abi = OW_BACKEND_ABI,
        .supports =
            [](const OwNodeInfo *node) {
                return static_cast<Subset *>(node->data)->accepts(node->op, node->inputs[0].type);
            },
        .data = &subset};
    const Model dense = load(graph.text), sparse = sparsify_for(dense, graph, &backend);
    for (const OwNode *node : nodes_of(sparse)) {
        if (!g_str_has_prefix(node->op->name, "sparse.") || node->op->id == OW_OP_SPARSE_TO_DENSE)
            continue;
        if (!subset.accepts(node->op->name, &node->in[0]->fact.type))
            return to_text(sparse) + "has " + node->op->name;
        sparse_ops++;
    }
    Tensors inputs;
    for (const std::string &text : graph.inputs)
        inputs.push_back(parse_tensor(text));
    const Tensors expected = run(dense, inputs, "reference", true);
    const Tensors actual = run(sparse, inputs, "reference", graph.strict);
    for (size_t i = 0; i < expected.size(); i++)
        if (const std::string fault = difference(actual[i], expected[i], graph.tolerance);
            !fault.empty())
            return to_text(sparse) + fault;
    return "";
}

TEST(Embedding, ABackendGetsOnlyWhatItSupportsAndTheSameResults)
{
    const uint32_t count = from_environment("OPENWORK_TEST_GRAPHS", 400);
    size_t sparse_ops = 0;
    for (uint32_t seed = 0; seed < count; seed++) {
        const RandomGraph graph = make_random_graph(seed);
        std::string fault;
        const std::string error =
            error_of([&] { fault = find_fault(graph, Subset(seed), sparse_ops); });
        ASSERT_EQ(error + fault, "") << "seed " << seed << "\n" << graph.text;
    }
    // Leaving everything dense would pass the rest.
    EXPECT_GE(sparse_ops, count);
}

TEST(Embedding, EveryNodeStemsFromATaggedOne)
{
    for (uint32_t seed = 0; seed < from_environment("OPENWORK_TEST_GRAPHS", 400); seed++) {
        const RandomGraph graph = make_random_graph(seed);
        const Model dense = load(graph.text);
        for (OwNode *node : nodes_of(dense))
            node->tag = node;
        const Model sparse = sparsify_for(dense, graph, nullptr);
        for (const OwNode *node : nodes_of(sparse)) {
            const bool densifies_input =
                node->op->id == OW_OP_SPARSE_TO_DENSE && !node->in[0]->producer;
            ASSERT_TRUE(node->tag || densifies_input || node->op->id == OW_OP_CONSTANT)
                << node->op->name << ", seed " << seed << "\n"
                << to_text(sparse);
        }
    }
}

} // namespace
