// The figures of the drift, the samples that they come from, and the search.
#include "prune/harness.hpp"

#include <cmath>

namespace
{

using std::string;
using testing::HasSubstr;

Sample sample(const string &x)
{
    return {parse_tensor(x)};
}

// A half of zeros leaves [[0, 3], [0, 4]], or the two largest of any other weight.
string model(const string &results, const string &inputs = "x: f32[n,2]")
{
    return "graph(" + inputs + ") { w = f32[2,2]{2, 3, 1, 4}; y = MatMul(x, w); return " + results +
           " }";
}

const OwPruneOptions half = {.sparsity = 0.5, .only = everything};

TEST(Drift, IsWhatTheDefinitionsSay)
{
    // (2, 3) becomes (0, 3), and (3, 2) becomes (0, 2).
    const Pruned pruned = prune(model("y, label = ArgMax(y, axis=1), sum = ReduceSum(y, [1])"),
                                half, {}, {sample("f32[1,2]{1, 0}"), sample("f32[1,2]{2, -1}")});
    const double cosine = (3 + 2) / std::sqrt(13.0) / 2;
    EXPECT_NEAR(pruned.number("/drift/outputs/0/cosine"), cosine, 1e-12);
    EXPECT_EQ(pruned.number("/drift/outputs/0/top1_agreement"), 0.5);
    EXPECT_EQ(pruned.number("/drift/outputs/0/largest_error"), 3);
    EXPECT_EQ(pruned.text("/drift/outputs/1/cosine"), "null");
    EXPECT_EQ(pruned.number("/drift/outputs/1/value"), 0.5);
    // Single numbers make one vector: (5, 5) becomes (3, 2).
    EXPECT_NEAR(pruned.number("/drift/outputs/2/cosine"), 25 / std::sqrt(50.0 * 13), 1e-12);
    EXPECT_EQ(pruned.text("/drift/outputs/2/top1_agreement"), "null");
    EXPECT_EQ(pruned.number("/drift/value"), 0.5);
    EXPECT_NEAR(pruned.number("/drift/cosine"), cosine, 1e-12);
    EXPECT_EQ(pruned.text("/drift/source"), "given");
}

TEST(Drift, LeavesOutPadding)
{
    const Pruned pruned =
        prune(model("y", "x: f32[1,n,2], attention_mask: i64[1,n]"), half, {},
              {{parse_tensor("f32[1,2,2]{1, 0, 200, -100}"), parse_tensor("i64[1,2]{1, 0}")}});
    EXPECT_NEAR(pruned.number("/drift/cosine"), 3 / std::sqrt(13.0), 1e-12);
    EXPECT_EQ(pruned.number("/drift/largest_error"), 2);
}

TEST(Drift, IsCompleteWhereOnlyThePrunedModelGivesNanOrAnotherShape)
{
    for (const char *result : {"z = Div(y, y)", "z = Cast(NonZero(y), to=f32)"}) {
        const Pruned pruned = prune(model(result), half, {}, {sample("f32[1,2]{1, 0}")});
        EXPECT_EQ(pruned.number("/drift/value"), 1) << result;
        EXPECT_EQ(pruned.text("/drift/largest_error"), "null") << result;
    }
    EXPECT_THAT(error_of([] { prune(model("y"), half, {}, {sample("f32[1,2]{nan, 0}")}); }),
                HasSubstr("the original model gives no finite number"));
}

TEST(Drift, IsNeverMeasuredOnCalibrationSamples)
{
    std::vector<Sample> ten;
    for (uint32_t seed = 0; seed < 10; seed++)
        ten.push_back(sample(random_literal("f32[1,2]", seed)));
    const auto split = [](const std::vector<Sample> &calibration,
                          const std::vector<Sample> &given) {
        const Pruned pruned = prune(model("y"), half, calibration, given);
        return pruned.text("/calibration_samples") + " and " + pruned.text("/drift/samples") + " " +
               pruned.text("/drift/source");
    };
    const Sample copy = sample(random_literal("f32[1,2]", 0));
    EXPECT_EQ(split({}, {}), "0 and 8 generated");
    EXPECT_EQ(split(ten, {}), "8 and 2 held-out");
    EXPECT_EQ(split(ten, ten), "8 and 2 held-out");
    EXPECT_EQ(split({ten[0], ten[1]}, {copy, ten[2]}), "2 and 1 given");
    EXPECT_EQ(split({ten[0], copy}, {}), "2 and 8 generated");
    EXPECT_EQ(split({ten[0]}, {copy}), "1 and 8 generated");
}

TEST(Drift, HoldsOutTheLastRowsOfASingleBatch)
{
    const Pruned split =
        prune(model("y"), half, {sample("f32[5,2]{1, 2, 3, 4, 5, 7, 2, 1, 9, 0}")});
    const Pruned by_hand = prune(model("y"), half, {sample("f32[4,2]{1, 2, 3, 4, 5, 7, 2, 1}")},
                                 {sample("f32[1,2]{9, 0}")});
    EXPECT_EQ(split.text("/drift/source"), "held-out");
    EXPECT_EQ(split.weight(), by_hand.weight());
    EXPECT_EQ(split.text("/drift/outputs"), by_hand.text("/drift/outputs"));
}

// The output is the weight, 1 to 100, so k zeros leave a cosine of sqrt(1 - S(k) / S(100)), where
// S is the sum of squares.
TEST(Search, FindsTheHighestSparsityWithinTheDrift)
{
    Numbers weight(100);
    for (size_t i = 0; i < weight.size(); i++)
        weight[i] = static_cast<double>(i + 1);
    const auto drift = [](double k) {
        return 1 - std::sqrt(1 - k * (k + 1) * (2 * k + 1) / 2030100);
    };
    const auto search = [&](double limit, double max_drift) {
        return prune("graph(x: f32[1,1]) { w = " + literal("f32[1,100]", weight) +
                         "; return y = MatMul(x, w) }",
                     {.sparsity = limit, .only = everything, .max_drift = max_drift}, {},
                     {sample("f32[1,1]{1}")});
    };
    for (const double k : {1, 37, 99}) {
        const Pruned pruned = search(0, drift(k + 0.5));
        EXPECT_EQ(pruned.number("/sparsity"), k / 100);
        EXPECT_EQ(std::ranges::count(pruned.weight(), 0), k);
        EXPECT_NEAR(pruned.number("/drift/value"), drift(k), 1e-12);
    }
    EXPECT_EQ(search(0.3, drift(37.5)).number("/sparsity"), 0.3);
    EXPECT_EQ(search(0.6, drift(37.5)).number("/sparsity"), 0.37);
    const Pruned none = search(0, drift(0.5));
    EXPECT_FALSE(none.model);
    EXPECT_EQ(none.text("/passed"), "false");
    EXPECT_EQ(none.number("/sparsity"), 0.01);
}

} // namespace
