// Calibration, against the normal equations solved in doubles.
#include "api/prune/algebra.h"
#include "api/prune/replay.h"
#include "prune/harness.hpp"
#include "runtime/runtime.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace
{

using std::string;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

double dot(const Numbers &a, const Numbers &b)
{
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// A function of x and w, on the reference backend.
class Layer
{
  public:
    Layer(const string &x_type, string w_type, const string &call) : w_type(std::move(w_type))
    {
        const OwProgramOptions options = {OW_OPTIONS_VERSION, "reference", 1};
        const Model model = load_text("graph(x: " + x_type + ", w: " + this->w_type +
                                      ") { return y = " + call + " }");
        program.reset(or_throw(ow_program_new, model.get(), &options), ow_program_free);
    }

    Numbers operator()(const Tensor &x, const Numbers &w) const
    {
        const Tensor weight = parse_tensor(literal(w_type, w));
        g_autoptr(OwRunner) runner = ow_runner_new(program.get());
        OwTensor *inputs[] = {x.get(), weight.get()}, *output = nullptr;
        or_throw(ow_runner_execute, runner, inputs, &output);
        return numbers_of(own(output).get());
    }

  private:
    string w_type;
    std::shared_ptr<OwProgram> program;
};

// Each row ends in its right-hand side.
Numbers solve(std::vector<Numbers> rows)
{
    for (size_t p = 0; p < rows.size(); p++) {
        for (size_t r = 0; r < rows.size(); r++) {
            const double factor = r == p ? 0 : rows[r][p] / rows[p][p];
            for (size_t c = 0; c <= rows.size(); c++)
                rows[r][c] -= factor * rows[p][c];
        }
    }
    Numbers solution;
    for (size_t p = 0; p < rows.size(); p++)
        solution.push_back(rows[p].back() / rows[p][p]);
    return solution;
}

// The v with the zeros of `pruned` that minimises |layer(x, v) - target|^2 + damping |v - w|^2,
// with the damping that docs/pruning.md states. The layer is linear in v, so running it on each
// unit vector gives the design matrix, whatever its geometry.
Numbers best_fit(const Layer &layer, const Tensor &x, const Numbers &target, const Numbers &w,
                 const Numbers &pruned, size_t groups = 1)
{
    const size_t count = w.size(), in_group = count / groups;
    std::vector<Numbers> design;
    Numbers norms(groups);
    for (size_t i = 0; i < count; i++) {
        Numbers unit(count);
        unit[i] = 1;
        design.push_back(layer(x, unit));
        norms[i / in_group] += std::sqrt(dot(design[i], design[i])) / static_cast<double>(in_group);
    }
    const double inputs_per_token = static_cast<double>(count) / static_cast<double>(target.size());
    std::vector<Numbers> rows(count, Numbers(count + 1));
    for (size_t i = 0; i < count; i++) {
        const double damping = 0.4 * inputs_per_token * std::pow(norms[i / in_group], 2);
        for (size_t k = 0; k < count && pruned[i] != 0; k++)
            rows[i][k] = dot(design[i], design[k]);
        rows[i][i] += damping;
        rows[i][count] = pruned[i] == 0 ? 0 : dot(design[i], target) + damping * w[i];
    }
    return solve(rows);
}

struct Case {
    string name, x_type, w_type, call;
    const char *pattern = nullptr;
    size_t groups = 1;
};

using LeastSquares = testing::TestWithParam<Case>;

TEST_P(LeastSquares, SolvesTheNormalEquations)
{
    const Case &c = GetParam();
    const string weight = random_literal(c.w_type, 1);
    const Tensor x = parse_tensor(random_literal(c.x_type, 2));
    const Pruned pruned =
        prune("graph(x: " + c.x_type + ") { w = " + weight + "; return y = " + c.call + " }",
              {.sparsity = 0.5, .pattern = c.pattern, .only = everything}, {{x}});
    const Numbers w = numbers_of(parse_tensor(weight).get()), v = pruned.weight();
    const Layer layer(c.x_type, c.w_type, c.call);
    EXPECT_THAT(pruned.fates(), ElementsAre("w: least squares"));
    EXPECT_EQ(std::ranges::count(v, 0), v.size() / 2);
    EXPECT_THAT(v, Pointwise(DoubleNear(c.x_type.starts_with("f16") ? 2e-3 : 2e-5),
                             best_fit(layer, x, layer(x, w), w, v, c.groups)));
}

INSTANTIATE_TEST_SUITE_P(
    Layers, LeastSquares,
    testing::Values(
        Case{"Right", "f32[3,100,8]", "f32[8,4]", "MatMul(x, w)"},
        Case{"Left", "f32[2,8,9]", "f32[4,8]", "MatMul(w, x)", "2:4"},
        Case{"Vector", "f32[8]", "f32[4,8]", "MatMul(w, x)"},
        Case{"Turned", "f64[8,20]", "f64[8,8]", "Gemm(x, w, transA=1, transB=1)", "4x1"},
        Case{"Half", "f16[20,8]", "f16[8,4]", "MatMul(x, w)"},
        Case{"FewTokens", "f32[3,16]", "f32[16,4]", "MatMul(x, w)"},
        Case{"Channels", "f32[20,8]", "f32[8,4]", "MatMul(x, w)", "channels"},
        Case{"Einsum", "f32[2,9,4]", "f32[4,3,2]", "Einsum(x, w, equation=\"htd,doh->to\")"},
        Case{"Conv", "f32[2,4,6,7]", "f32[2,4,3,2]",
             "Conv(x, w, pads=[1, 0, 2, 1], strides=[2, 1], dilations=[1, 2])", "2:4"},
        Case{"Groups", "f32[2,4,9]", "f32[8,2,3]", "Conv(x, w, group=2, auto_pad=\"SAME_LOWER\")",
             "4x1", 2},
        Case{"Depthwise", "f32[1,4,5,5]", "f32[4,1,2,2]", "Conv(x, w, group=4)", nullptr, 4}),
    [](const auto &info) { return info.param.name; });

const OwPruneOptions half = {.sparsity = 0.5, .only = everything};

string linear(const string &inputs, const string &weight)
{
    return "graph(" + inputs + ") { w = " + weight + "; return y = MatMul(x, w) }";
}

TEST(Calibration, FitsALayerToTheOriginalsOutputsOnThePrunedModelsInputs)
{
    const string first = random_literal("f32[4,4]", 1), second = random_literal("f32[4,4]", 2);
    const Tensor x = parse_tensor(random_literal("f32[30,4]", 3));
    const Pruned pruned = prune("graph(x: f32[30,4]) { u = " + first + "; w = " + second +
                                    "; return y = MatMul(Tanh(MatMul(x, u)), w) }",
                                half, {{x}});
    const Layer hidden("f32[30,4]", "f32[4,4]", "Tanh(MatMul(x, w))");
    const Layer layer("f32[30,4]", "f32[4,4]", "MatMul(x, w)");
    const auto inputs = [&](const Numbers &u) {
        return parse_tensor(literal("f32[30,4]", hidden(x, u)));
    };
    const Numbers u = numbers_of(parse_tensor(first).get()),
                  w = numbers_of(parse_tensor(second).get());
    EXPECT_THAT(pruned.weight(),
                Pointwise(DoubleNear(2e-5), best_fit(layer, inputs(pruned.weight("u")),
                                                     layer(inputs(u), w), w, pruned.weight())));
}

TEST(Calibration, FitsALastLayerOnlyWhereChannelsGo)
{
    // The second channel is half of the first.
    const string model = R"(graph(x: f32[4000,1]) {
        u = f32[1,1]{3}; v = f32[1,2]{2, 1}; w = f32[2,1]{1, 4}
        return y = MatMul(MatMul(MatMul(x, u), v), w) })";
    const std::vector<Sample> samples = {{parse_tensor(random_literal("f32[4000,1]", 1))}};
    const Pruned pruned = prune(model, {.sparsity = 0.5, .pattern = "channels"}, samples);
    EXPECT_THAT(pruned.weight("v"), Pointwise(DoubleNear(1e-3), Numbers{2, 0}));
    EXPECT_THAT(pruned.weight("w"), Pointwise(DoubleNear(1e-3), Numbers{3, 4}));
    EXPECT_THAT(pruned.fates()[2], HasSubstr("only fitted"));
    EXPECT_THAT(prune(model, {.sparsity = 0.5}, samples).weight("w"), ElementsAre(1, 4));
}

TEST(Calibration, FitsASharedWeightToAllItsUses)
{
    const string weight = random_literal("f32[4,4]", 1);
    const Tensor x = parse_tensor(random_literal("f32[9,4]", 2));
    const Numbers v = prune("graph(x: f32[9,4]) { w = " + weight +
                                "; return y = MatMul(x, w), z = MatMul(Abs(x), w) }",
                            half, {{x}})
                          .weight();
    const Layer both("f32[9,4]", "f32[4,4]", "MatMul(Concat(x, Abs(x), axis=0), w)");
    const Numbers w = numbers_of(parse_tensor(weight).get());
    EXPECT_THAT(v, Pointwise(DoubleNear(2e-5), best_fit(both, x, both(x, w), w, v)));
}

TEST(Calibration, RemovesADeadInputHoweverLargeAndHandsAShareToItsTwin)
{
    // The first input is always 0, and the second and the third are equal.
    Numbers x;
    for (int i = 0; i < 400; i++)
        x.insert(x.end(), {0, std::sin(i), std::sin(i), std::cos(i)});
    const Pruned pruned = prune(linear("x: f32[400,4]", "f32[4,1]{3, 1, 2, 1.5}"), half,
                                {{parse_tensor(literal("f32[400,4]", x))}});
    EXPECT_THAT(pruned.weight(), Pointwise(DoubleNear(0.01), Numbers{0, 0, 3, 1.5}));
}

TEST(Calibration, KeepsTheZerosThatAreThere)
{
    const Numbers v =
        prune("graph(x: f32[9,2]) { u = f32[2,2]{3, 1, 2, 4}; w = f32[2,2]{0, 0, 1, 2}"
              "; return y = MatMul(MatMul(x, u), w) }",
              {.sparsity = 0.25, .only = everything},
              {{parse_tensor(random_literal("f32[9,2]", 1))}})
            .weight();
    EXPECT_THAT(v, ElementsAre(0, 0, testing::Ne(1), testing::Ne(2)));
}

TEST(Calibration, IsMagnitudePruningWhereInputsAreUncorrelatedOrAllDead)
{
    Numbers weight(64);
    for (size_t i = 0; i < weight.size(); i++)
        weight[i] = static_cast<double>(i * 37 % 64 + 10) / 64;
    const string model = linear("x: f32[4,4]", literal("f32[4,16]", weight));
    const Numbers orthogonal = {1, 1, 1, 1, 1, -1, 1, -1, 1, 1, -1, -1, 1, -1, -1, 1};
    for (const Numbers &x : {orthogonal, Numbers(16)})
        EXPECT_THAT(prune(model, half, {{parse_tensor(literal("f32[4,4]", x))}}).weight(),
                    Pointwise(DoubleNear(1e-6), prune(model, half).weight()));
}

TEST(Calibration, IgnoresPaddingAndTokensThatAreNotFinite)
{
    const string model = linear("x: f32[1,n,2], attention_mask: i64[1,n]", "f32[2,2]{2, 3, 1, 4}");
    const auto fit = [&](const string &x, const string &mask) {
        return prune(model, half, {{parse_tensor(x), parse_tensor(mask)}}).weight();
    };
    const Numbers clean = fit("f32[1,2,2]{1, 2, 3, 1}", "i64[1,2]{1, 1}");
    EXPECT_EQ(fit("f32[1,3,2]{1, 2, 9, -9, 3, 1}", "i64[1,3]{1, 0, 1}"), clean);
    EXPECT_NE(fit("f32[1,3,2]{1, 2, 9, -9, 3, 1}", "i64[1,3]{1, 1, 1}"), clean);
    EXPECT_EQ(fit("f32[1,4,2]{1, nan, 1, 2, 3, 1, inf, 0}", "i64[1,4]{1, 1, 1, 1}"), clean);
    EXPECT_THAT(error_of([&] { fit("f32[1,1,2]{1, nan}", "i64[1,1]{1}"); }),
                HasSubstr("cannot prune 'w': all that it gets from the samples holds NaN"));
}

TEST(Calibration, SaysWhereItCannotFit)
{
    const string model = R"(graph(x: f32[1,2]) {
        a = f32[2,2]{1, 2, 3, 4}; b = f32[2,2,2]{1, 2, 3, 4, 5, 6, 7, 8}; c = f32[2,2]{2, 3, 4, 5}
        d = f32[2,2]{3, 4, 5, 6}
        h = Loop(2, _, x) graph(i, going, v) { return going, MatMul(v, a) }
        return y = MatMul(Mul(MatMul(MatMul(h, b), c), 1e25), d) })";
    EXPECT_THAT(prune(model, half, {{parse_tensor("f32[1,2]{1, 2}")}}).fates(),
                ElementsAre("a: magnitude, it is used inside an If or a Loop",
                            "b: magnitude, it is a batch of matrices", "c: least squares",
                            "d: magnitude, least squares overflows"));
    const OwProgramOptions small = {.version = OW_OPTIONS_VERSION, .max_memory = 10000};
    EXPECT_THAT(error_of([&] {
                    prune(linear("x: f32[1,100]", random_literal("f32[100,2]", 1)),
                          {.sparsity = 0.5, .only = everything, .program = &small},
                          {{parse_tensor(random_literal("f32[1,100]", 2))}});
                }),
                HasSubstr("least squares on 100 inputs takes two matrices of 40"));
}

TEST(Calibration, GivesTheSameBitsOnAnyNumberOfThreads)
{
    const string model = linear("x: f32[50,200]", random_literal("f32[200,200]", 1));
    const Tensor x = parse_tensor(random_literal("f32[50,200]", 2));
    const auto fit = [&](size_t threads) {
        const OwProgramOptions program = {.version = OW_OPTIONS_VERSION, .threads = threads};
        return prune(model, {.sparsity = 0.5, .only = everything, .program = &program}, {{x}})
            .weight();
    };
    EXPECT_EQ(fit(1), fit(3));
}

TEST(Calibration, CanBeCancelledAtEveryEvent)
{
    const string model = linear("x: f32[n,4]", random_literal("f32[4,4]", 1));
    const std::vector<Sample> samples = {{parse_tensor(random_literal("f32[9,4]", 2))}};
    int left = 0, last = 1;
    OwPruneOptions options = half;
    options.observer = [](const OwEvent *, void *data) { return --*static_cast<int *>(data) != 0; };
    options.observer_data = &left;
    // A slow run gives more ticks, so the events cannot be counted in advance.
    for (;; last++) {
        left = last;
        const string error = error_of([&] { prune(model, options, samples); });
        if (left > 0) {
            EXPECT_EQ(error, "");
            break;
        }
        EXPECT_THAT(error, HasSubstr("cancelled"));
    }
    EXPECT_GT(last, 11);
}

TEST(Calibration, CanBeCancelledInALoopThatNeverEndsAndSoCanTheDrift)
{
    const string model = "graph(x: f32[1,2]) { w = f32[2,2]{2, 3, 1, 4};"
                         " y = Loop(_, true, x) graph(i, c, v) { return c, Tanh(v) };"
                         " return MatMul(y, w) }";
    const std::vector<Sample> samples = {{parse_tensor("f32[1,2]{1, 2}")}};
    const std::vector<Sample> others = {{parse_tensor("f32[1,2]{3, 4}")}};
    int ticks = 0;
    OwPruneOptions options = half;
    options.observer = [](const OwEvent *event, void *data) {
        return event->kind != OW_EVENT_TICK || ++*static_cast<int *>(data) % 3 != 0;
    };
    options.observer_data = &ticks;
    EXPECT_THAT(error_of([&] { prune(model, options, others, samples); }),
                testing::AllOf(HasSubstr("cannot prune"), HasSubstr("cancelled")));
    EXPECT_THAT(error_of([&] { prune(model, options, {}, samples); }),
                testing::AllOf(HasSubstr("cannot measure"), HasSubstr("cancelled")));
}

TEST(Replay, GivesTheSameWhetherOrNotItKeepsValues)
{
    const Model model = load_text(R"(graph(x: f32[1]) {
        a = Add(x, 1.0); b = Mul(a, a); c = Add(b, a); d = Mul(c, x); return e = Sub(d, a) })");
    g_autoptr(GPtrArray) samples =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    const Tensor inputs[] = {parse_tensor("f32[1]{1}"), parse_tensor("f32[1]{2}")};
    for (const Tensor &x : inputs) {
        GPtrArray *sample = g_ptr_array_new();
        g_ptr_array_add(sample, x.get());
        g_ptr_array_add(samples, sample);
    }
    const OwProgramOptions options = {.version = OW_OPTIONS_VERSION, .threads = 1};
    // A value takes 4 bytes for each sample, and one or two are live.
    for (const uint64_t max_bytes : {0, 8, 12, 16}) {
        g_autoptr(OwReplay) replay = ow_replay_new(model.get(), samples, &options, max_bytes);
        Numbers seen;
        for (const OwNode *node = model->graph->first; node; node = node->next) {
            if (node->op->id == OW_OP_CONSTANT)
                continue;
            g_autoptr(GPtrArray) wanted = g_ptr_array_new();
            g_ptr_array_add(wanted, node->in[0]);
            ow_replay_aim(replay, node, wanted);
            for (size_t i = 0; i < samples->len; i++) {
                g_autoptr(GPtrArray) values = or_throw(ow_replay_run, replay, i, nullptr);
                seen.push_back(numbers_of(static_cast<OwTensor *>(values->pdata[0]))[0]);
            }
        }
        EXPECT_THAT(seen, ElementsAre(1, 2, 2, 3, 4, 9, 6, 12, 6, 24)) << max_bytes;
    }
}

// The inverse of min(i, j), counted from 1, is the second difference.
TEST(Algebra, InvertsAcrossBlocks)
{
    constexpr size_t size = 290;
    std::vector<float> matrix(size * size), expected(size * size);
    for (size_t i = 0; i < size; i++) {
        for (size_t k = 0; k < size; k++) {
            matrix[i * size + k] = static_cast<float>(std::min(i, k) + 1);
            expected[i * size + k] = i + 1 == k || k + 1 == i ? -1 : 0;
        }
        expected[i * size + i] = i + 1 < size ? 2 : 1;
    }
    g_autoptr(OwAlgebra) algebra = or_throw(ow_algebra_new, 2);
    or_throw(ow_algebra_invert, algebra, ow_matrix(matrix.data(), size, size));
    EXPECT_TRUE(matrix == expected);
}

TEST(Algebra, MultipliesByATransposeAcrossBlocks)
{
    constexpr size_t size = 201, depth = 259;
    std::vector<float> a(size * depth), c(size * size, 1);
    for (size_t i = 0; i < a.size(); i++)
        a[i] = static_cast<float>(i * i % 11);
    g_autoptr(OwAlgebra) algebra = or_throw(ow_algebra_new, 2);
    const OwMatrix rows = ow_matrix(a.data(), size, depth);
    ow_algebra_multiply(algebra, ow_matrix(c.data(), size, size), rows, rows,
                        OW_MULTIPLY_ADD | OW_MULTIPLY_TRANSPOSED | OW_MULTIPLY_UPPER);
    for (size_t i = 0; i < size; i++) {
        const float *row = &a[i * depth];
        for (size_t k = i; k < size; k++)
            ASSERT_EQ(c[i * size + k], std::inner_product(row, row + depth, &a[k * depth], 1.0F));
    }
}

} // namespace
