// Which weights are pruned, and which of their elements go.
#include "prune/harness.hpp"

#include <algorithm>
#include <cmath>

namespace
{

using std::string;
using testing::ElementsAre;
using testing::HasSubstr;

string layer(const string &input, const string &weight, const string &call)
{
    return "graph(x: " + input + ") { w = " + weight + "; return y = " + call + " }";
}

Numbers prune_layer(const string &model, double sparsity, const char *pattern = nullptr)
{
    return prune(model, {.sparsity = sparsity, .pattern = pattern, .only = everything}).weight();
}

TEST(Magnitude, RemovesTheSmallestInEveryFloatType)
{
    for (const string type : {"f16", "bf16", "f32", "f64"}) {
        const string model =
            layer(type + "[n,2]", type + "[2,3]{-4, 1, 6, -2, 5, 3}", "MatMul(x, w)");
        EXPECT_THAT(prune_layer(model, 0.5), ElementsAre(-4, 0, 6, 0, 5, 0)) << type;
    }
    EXPECT_THAT(prune_layer(layer("f64[n,2]", "f64[2,1]{0.1, 0.01}", "MatMul(x, w)"), 0.5),
                ElementsAre(0.1, 0));
}

TEST(Magnitude, AgreesWithSortingAndCountsExactly)
{
    const string weight = random_literal("f32[50,60]", 1);
    const Numbers dense = numbers_of(parse_tensor(weight).get());
    std::vector<size_t> order(dense.size());
    for (size_t i = 0; i < order.size(); i++)
        order[i] = i;
    std::ranges::stable_sort(order, {}, [&](size_t i) { return std::abs(dense[i]); });
    for (const auto &[share, zeros] :
         {std::pair{0.0, 0}, {0.07, 210}, {0.3335, 1001}, {0.9999, 2999}}) {
        Numbers expected = dense;
        for (int i = 0; i < zeros; i++)
            expected[order[i]] = 0;
        EXPECT_EQ(prune_layer(layer("f32[60,n]", weight, "MatMul(w, x)"), share), expected)
            << share;
    }
}

TEST(Magnitude, CountsTheZerosThatAreThere)
{
    const string model = layer("f32[n,2]", "f32[2,2]{0, 0, 1, 2}", "MatMul(x, w)");
    EXPECT_THAT(prune_layer(model, 0.25), ElementsAre(0, 0, 1, 2));
    EXPECT_THAT(prune_layer(model, 0.75), ElementsAre(0, 0, 0, 2));
}

TEST(Magnitude, GloballyTakesFromTheSmallWeightButNotAll)
{
    const string model = R"(graph(x: f32[n,2]) {
        v = f32[2,2]{1, 2, 3, 6}; w = f32[2,2]{5, 7, 8, 9}; return y = MatMul(MatMul(x, v), w) })";
    const Pruned some = prune(model, {.sparsity = 0.375, .global = true, .only = everything});
    EXPECT_THAT(some.weight("v"), ElementsAre(0, 0, 0, 6));
    EXPECT_THAT(some.weight("w"), ElementsAre(5, 7, 8, 9));
    const Pruned more = prune(model, {.sparsity = 0.625, .global = true, .only = everything});
    EXPECT_THAT(more.weight("v"), ElementsAre(0, 0, 0, 6));
    EXPECT_THAT(more.weight("w"), ElementsAre(0, 0, 8, 9));
}

TEST(Patterns, FollowTheInputsAndOutputsOfEachKindOfProduct)
{
    // Four outputs of four inputs each, stored output by output or input by input.
    const Numbers matrix = {1, 2, 3, 4, 16, 15, 5, 6, 7, 13, 8, 14, 9, 12, 11, 10};
    const std::tuple<const char *, Numbers> patterns[] = {
        {"2:4", {0, 0, 3, 4, 16, 15, 0, 0, 0, 13, 0, 14, 0, 12, 11, 0}},
        {"4x1", {1, 2, 0, 0, 16, 15, 0, 0, 7, 13, 0, 0, 9, 12, 0, 0}},
        {"channels", {0, 0, 0, 0, 16, 15, 5, 6, 7, 13, 8, 14, 0, 0, 0, 0}},
    };
    const std::tuple<string, string, string, bool> products[] = {
        {"f32[n,4]", "f32[4,4]", "MatMul(x, w)", true},
        {"f32[4,n]", "f32[4,4]", "MatMul(w, x)", false},
        {"f32[n,4]", "f32[4,4]", "Gemm(x, w, transB=1)", false},
        {"f32[4,n]", "f32[4,4]", "Gemm(w, x, transA=1)", true},
        {"f32[n,4,3]", "f32[4,4,1]", "Conv(x, w)", false},
        {"f32[n,4]", "f32[4,1,4]", "Einsum(x, w, equation=\"ab,bcd->acd\")", true},
    };
    for (const auto &[input, type, call, turned] : products) {
        const auto store = [turned = turned](const Numbers &rows) {
            Numbers stored = rows;
            for (size_t i = 0; turned && i < 16; i++)
                stored[i] = rows[i % 4 * 4 + i / 4];
            return stored;
        };
        for (const auto &[pattern, expected] : patterns)
            EXPECT_EQ(prune_layer(layer(input, literal(type, store(matrix)), call), 0.5, pattern),
                      store(expected))
                << call << ' ' << pattern;
    }
}

TEST(Patterns, GroupTheInputChannelsOfEachTap)
{
    EXPECT_THAT(prune_layer(layer("f32[n,4,3]", "f32[1,4,2]{1, 8, 2, 7, 3, 6, 4, 5}", "Conv(x, w)"),
                            0, "1:4"),
                ElementsAre(0, 8, 0, 0, 0, 0, 4, 0));
}

TEST(Patterns, SeeThroughTransposesAndCasts)
{
    const string model = R"(graph(x: f32[n,4]) {
        w = f16[1,4]{1, 4, 3, 2}; t = Cast(Transpose(w), to=f32); return y = MatMul(x, t) })";
    const Pruned pruned = prune(model, {.pattern = "2:4", .only = everything});
    EXPECT_THAT(pruned.weight(pruned.text("/weights/0/name")), ElementsAre(0, 4, 3, 0));
}

TEST(Patterns, LeaveAloneWhatDoesNotFit)
{
    const string model = "graph(x: f32[n,4]) { u = " + random_literal("f32[4,4]", 1) +
                         "; v = " + random_literal("f32[4,4]", 2) +
                         "; w = " + random_literal("f32[4,6]", 3) +
                         "; z = " + random_literal("f32[6,4]", 4) +
                         "; h = Gemm(MatMul(MatMul(x, u), v), v, transB=1)"
                         "; return y = MatMul(MatMul(h, w), z) }";
    EXPECT_THAT(prune(model, {.pattern = "2:4", .only = everything}).fates(),
                ElementsAre("u: magnitude", "v: its products read it along different axes",
                            "w: magnitude", "z: its inputs are not a multiple of 4"));
    EXPECT_EQ(prune(model, {.sparsity = 0.5, .pattern = "4x1", .only = everything}).fates()[2],
              "w: its outputs are not a multiple of 4");
}

const string encoder = R"(graph(ids: i64[n]) {
    table = f32[3,2]{1, 2, 3, 4, 5, 6}
    "block/in" = f32[2,2]{1, 2, 3, 4}; "block/out" = f32[2,2]{2, 3, 4, 5}
    codes = i8[2,2]{1, 2, 3, 4}; stored = csr<f32>[2,2]{1, 0, 0, 2}; bad = f32[2,2]{1, 2, 3, inf}
    scale = f32[2,2]{3, 4, 5, 6}; tied = f32[2,3]{1, 3, 5, 2, 4, 6}; head = f32[3,1]{1, 2, 3}
    h = MatMul(MatMul(Gather(table, ids), "block/in"), "block/out")
    h2 = MatMul(MatMul(h, DequantizeLinear(codes, 0.5)), sparse.ToDense(stored))
    h3 = MatMul(Tanh(MatMul(Abs(h2), bad)), scale)
    return y = MatMul(MatMul(h3, tied), head), z = Mul(Unsqueeze(h3, [1]), scale) })";

TEST(Choice, GivesAReasonForEachWeightThatStays)
{
    const Pruned pruned = prune(encoder, {.sparsity = 0.5});
    EXPECT_THAT(pruned.fates(),
                testing::UnorderedElementsAre(
                    "table: it is an embedding", "block/in: magnitude", "block/out: magnitude",
                    "codes: it is quantised or holds integers",
                    "stored: it is stored sparse already", "bad: it holds NaN or infinity",
                    "scale: Mul reads it too", "tied: it is tied to an embedding",
                    "head: it is a last layer"));
    EXPECT_THAT(pruned.weight("tied"), ElementsAre(1, 3, 5, 2, 4, 6));
    EXPECT_EQ(pruned.number("/zeros"), 0.5);
}

TEST(Choice, FollowsNames)
{
    const char *const block[] = {"block/*", "head", "t*", "tied", nullptr};
    const char *const out[] = {"out", nullptr}, *const slip[] = {"haed", nullptr};
    EXPECT_THAT(prune(encoder, {.sparsity = 0.5, .only = block, .skip = out}).fates(),
                testing::IsSupersetOf({"table: it is an embedding", "block/in: magnitude",
                                       "block/out: --prune-skip names it", "tied: magnitude",
                                       "scale: --prune-only does not name it", "head: magnitude"}));
    EXPECT_EQ(error_of([&] { prune(encoder, {.sparsity = 0.5, .skip = slip}); }),
              "--prune-skip: no weight is called 'haed'; is it 'head'?");
}

TEST(Choice, FindsTheFirstAndLastLayersAcrossBodiesAndResiduals)
{
    const string model = R"(graph(x: f32[n,2], flag: bool[]) {
        a = f32[2,2]{1, 2, 3, 4}; b = f32[2,2]{0.1, 0.2, 0.3, 0.4}; c = f32[2,2]{3, 2, 3, 4}
        d = f32[2,2]{4, 2, 3, 4}; e = f32[2,2]{5, 2, 3, 4}
        h = Loop(2, _, MatMul(x, a)) graph(i, going, v) { return going, MatMul(v, b) }
        r = Add(h, MatMul(h, c))
        y = If(flag) { return MatMul(r, d) } else { return Add(r, MatMul(MatMul(r, c), e)) }
        return y })";
    const Pruned pruned = prune(model, {.sparsity = 0.5});
    EXPECT_THAT(pruned.fates(),
                ElementsAre("a: it is a first layer", "b: magnitude", "c: magnitude",
                            "d: it is a last layer", "e: it is a last layer"));
    EXPECT_THAT(pruned.weight("b"), ElementsAre(0, 0, 0.3F, 0.4F));
}

TEST(Choice, LeavesDepthwiseConvolutionsAndFailsIfNothingRemains)
{
    const string model = R"(graph(x: f32[1,2,8]) {
        a = f32[2,2,1]{1, 2, 3, 4}; b = f32[2,1,2]{2, 3, 4, 5}; c = f32[2,2,1]{3, 4, 5, 6}
        return y = ConvTranspose(Conv(Conv(x, a), b, group=2), c) })";
    EXPECT_THAT(error_of([&] { prune(model, {.sparsity = 0.5}); }),
                HasSubstr("there is no weight to prune\n  a: it is a first layer\n"
                          "  b: it is a depthwise convolution\n"
                          "  c: ConvTranspose reads it, which takes no sparse weight\n"));
}

} // namespace
