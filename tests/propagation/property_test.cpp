// On random graphs, the sparsified model gives what the dense one gives, on both backends.
// OPENWORK_TEST_GRAPHS sets how many are tried, and OPENWORK_TEST_SEED the seed of the first.
#include "harness.hpp"
#include "random_graph.hpp"

#include <gtest/gtest.h>

namespace
{

struct Tally {
    uint32_t graphs = 0, never_dense = 0;
};

// Returns what went wrong, or nothing. `log` gets what it takes to see why.
std::string find_fault(const RandomGraph &graph, std::string &log, Tally &tally)
{
    log = graph.text + (graph.strict ? "strict\n" : "");
    Tensors inputs;
    for (size_t i = 0; i < graph.inputs.size(); i++) {
        log += "a" + std::to_string(i) + " as " + graph.formats[i] + ": " + graph.inputs[i] + "\n";
        inputs.push_back(parse_tensor(graph.inputs[i]));
    }
    const Model dense = parse_model(graph.text);
    const Tensors expected = run(dense, inputs, "reference", true);
    const Model sparse = sparsify(dense, graph.formats, graph.strict);
    const std::string text = to_text(sparse);
    log += text;
    tally.graphs++;
    tally.never_dense += count_nodes(sparse, OW_OP_SPARSE_TO_DENSE) == 0;

    // One backend runs the model as it comes back from a file.
    const Model reread = parse_model(text);
    for (const auto &[backend, model] : {std::pair{"reference", &sparse}, {"cpu", &reread}}) {
        log += std::string("on ") + backend + "\n";
        const Tensors actual = run(*model, inputs, backend, graph.strict);
        for (size_t i = 0; i < expected.size(); i++) {
            const std::string fault = difference(actual[i], expected[i], graph.tolerance);
            if (!fault.empty())
                return fault + "\n" + to_text(actual[i]) + " is not\n" + to_text(expected[i]);
        }
    }
    return "";
}

TEST(Propagation, KeepsTheResultsOfRandomGraphs)
{
    const uint32_t first = from_environment("OPENWORK_TEST_SEED", 0);
    const uint32_t count = from_environment("OPENWORK_TEST_GRAPHS", 800);
    Tally tally;
    for (uint32_t seed = first, faults = 0; seed - first < count && faults < 10; seed++) {
        std::string log, fault;
        try {
            fault = find_fault(make_random_graph(seed), log, tally);
        } catch (const std::runtime_error &error) {
            fault = error.what();
        }
        faults += !fault.empty();
        EXPECT_TRUE(fault.empty()) << "seed " << seed << "\n" << log << fault;
    }
    // Making everything dense at once would pass the comparison too.
    RecordProperty("never_dense", static_cast<int>(tally.never_dense));
    EXPECT_GE(tally.never_dense, tally.graphs * 2 / 5 - std::min(tally.graphs * 2 / 5, 20U));
}

} // namespace
