// The public API, as an embedder uses it.
#include "support/tensors.hpp"

#include <array>
#include <gmock/gmock.h>
#include <openwork/openwork.h>
#include <thread>

namespace
{

using std::string;
using testing::ElementsAre;
using testing::HasSubstr;

using Program = std::unique_ptr<OwProgram, decltype(&ow_program_free)>;
using Runner = std::unique_ptr<OwRunner, decltype(&ow_runner_free)>;

const char *const product = "graph(a: f32[m,n], x: f32[n]) { y = MatMul(a, x) @product; return y }";
const char *const sparse_a[] = {"a=csr", nullptr};

Model load(const string &text)
{
    return {or_throw(ow_model_new_from_memory, text.data(), text.size(), nullptr), ow_model_free};
}

Model sparsify(const Model &model, OwSparsifyOptions options, OwReport **report = nullptr)
{
    options.version = OW_OPTIONS_VERSION;
    return {or_throw(ow_model_sparsify, model.get(), &options, report), ow_model_free};
}

Program compile(const Model &model)
{
    return {or_throw(ow_program_new, model.get(), nullptr), ow_program_free};
}

Tensor run(const Program &program, std::vector<OwTensor *> sample)
{
    const Runner runner(ow_runner_new(program.get()), ow_runner_free);
    OwTensor *output = nullptr;
    or_throw(ow_runner_execute, runner.get(), sample.data(), &output);
    return own(output);
}

// [[1, ., 2], [., ., 3]] in the caller's arrays.
struct Matrix {
    std::array<float, 3> values{1, 2, 3};
    std::array<int32_t, 3> indptr{0, 2, 3}, columns{0, 2, 2};
    int releases = 0;

    OwView view()
    {
        return {.type = {.dtype = OW_F32, .format = OW_CSR, .rank = 2, .dims = {2, 3}},
                .count = 3,
                .data = values.data(),
                .indptr = {indptr.data(), 4},
                .indices = {columns.data(), 4}};
    }

    Tensor borrow(const OwView &view)
    {
        const auto release = +[](void *self) { static_cast<Matrix *>(self)->releases++; };
        return own(or_throw(ow_tensor_new_borrowed, &view, release, this));
    }
};

TEST(Api, RunsOnTheCallersArraysAfterTheModelsAreGone)
{
    const Program program = compile(sparsify(load(product), {.arguments = sparse_a}));
    Matrix matrix;
    {
        const Tensor a = matrix.borrow(matrix.view()), x = parse_tensor("f32[3]{1, 10, 100}");
        EXPECT_EQ(ow_tensor_get_view(a.get())->data, matrix.values.data());
        EXPECT_EQ(text_of(run(program, {a.get(), x.get()})),
                  text_of(parse_tensor("f32[2]{201, 300}")));
        EXPECT_EQ(matrix.releases, 0);
    }
    EXPECT_EQ(matrix.releases, 1);
}

TEST(Api, RefusesABadViewAndReleasesIt)
{
    const std::pair<void (*)(OwView &), const char *> cases[] = {
        {[](OwView &v) { v.type.dtype = OW_DTYPE_UNKNOWN; }, "unknown element type"},
        {[](OwView &v) { v.type.rank = 1; }, "rank"},
        {[](OwView &v) { v.type.rank = 13; }, "rank"},
        {[](OwView &v) { v.type.dims[0] = -1; }, "negative size"},
        {[](OwView &v) { v.type.format = OW_DENSE; }, "count"},
        {[](OwView &v) { v.type.format = OW_BSR; }, "blocks"},
        {[](OwView &v) { v.data = nullptr; }, "missing"},
        {[](OwView &v) { v.indices.width = 3; }, "index array"},
        {[](OwView &v) { v.type.dims[1] = 2; }, "range"},
    };
    for (const auto &[spoil, message] : cases) {
        Matrix matrix;
        OwView view = matrix.view();
        spoil(view);
        EXPECT_THAT(error_of([&] { matrix.borrow(view); }), HasSubstr(message));
        EXPECT_EQ(matrix.releases, 1) << message;
    }
}

TEST(Api, RefusesNegativeIndicesOfBothWidthsHoweverWideTheMatrixIs)
{
    for (const int64_t columns : {INT64_C(3), INT64_C(1) << 40}) {
        Matrix matrix;
        OwView view = matrix.view();
        view.type.dims[1] = columns;
        matrix.columns[2] = -1;
        EXPECT_THAT(error_of([&] { matrix.borrow(view); }), HasSubstr("negative index"));

        int64_t wide[] = {0, 2, -1};
        view.indices = {wide, 8};
        EXPECT_THAT(error_of([&] { matrix.borrow(view); }), HasSubstr("column index -1"));
        wide[2] = columns - 1;
        EXPECT_EQ(ow_tensor_get_view(matrix.borrow(view).get())->indices.data, wide);

        matrix.indptr[1] = -2;
        EXPECT_THAT(error_of([&] { matrix.borrow(view); }), HasSubstr("negative index"));
    }
}

TEST(Api, ThreadsShareAProgram)
{
    const Program program = compile(sparsify(load(product), {.arguments = sparse_a}));
    const Tensor a = parse_tensor("csr<f32>[2,2]{1, 0, 0, 2}");
    std::array<int, 4> right{};
    std::vector<std::jthread> threads;
    for (int i = 0; i < 4; i++) {
        threads.emplace_back([&, i] {
            const Tensor x = parse_tensor("f32[2]{1, " + std::to_string(i) + "}");
            for (int round = 0; round < 50; round++) {
                const Tensor y = run(program, {a.get(), x.get()});
                right.at(i) += static_cast<float *>(y->view.data)[1] == 2.0F * float(i);
            }
        });
    }
    threads.clear();
    EXPECT_THAT(right, testing::Each(50));
}

TEST(Api, RefusesOptionsOfAnotherVersion)
{
    const OwSparsifyOptions options{};
    OwError *error = nullptr;
    EXPECT_EQ(ow_model_sparsify(load(product).get(), &options, nullptr, &error), nullptr);
    EXPECT_EQ(ow_error_get_code(error), OW_ERROR_ARGUMENT);
    EXPECT_THAT(ow_error_get_message(error), HasSubstr("OW_OPTIONS_VERSION"));
    ow_error_free(error);
}

TEST(Api, FailsWithoutAPlaceForTheError)
{
    const OwSparsifyOptions options{
        .version = OW_OPTIONS_VERSION, .arguments = sparse_a, .no_densify = true};
    const Model model = load("graph(a: f32[2,2]) { return Cos(a) }");
    EXPECT_EQ(ow_model_sparsify(model.get(), &options, nullptr, nullptr), nullptr);
    EXPECT_EQ(ow_model_new_from_memory(nullptr, 0, nullptr, nullptr), nullptr);
    EXPECT_EQ(ow_tensor_new_from_file("", nullptr), nullptr);
    EXPECT_EQ(ow_model_get_input_name(model.get(), 1), nullptr);
}

TEST(Api, TellsAnObserverThatMayCancel)
{
    struct Log {
        std::vector<string> events;
        size_t limit;
    };
    const OwObserver observer = [](const OwEvent *event, void *data) {
        Log &log = *static_cast<Log *>(data);
        log.events.push_back(event->rule ? string(event->rule) + ": " + event->text : event->text);
        return log.events.size() < log.limit;
    };
    const Model model = load(product);
    const string before = own(ow_model_describe(model.get()));
    for (size_t limit = 1; limit <= 3; limit++) {
        Log log{{}, limit};
        try {
            sparsify(model, {.arguments = sparse_a, .observer = observer, .observer_data = &log});
            ADD_FAILURE() << "not cancelled at event " << limit;
        } catch (const LibraryError &error) {
            EXPECT_EQ(error.code, OW_ERROR_CANCELLED);
        }
        if (limit == 3) {
            EXPECT_THAT(log.events,
                        ElementsAre("simplify", "sparsify", "spmm: node 'product' (MatMul)"));
        }
    }
    EXPECT_EQ(own(ow_model_describe(model.get())), before);
}

TEST(Api, AReportOutlivesItsModels)
{
    OwReport *report = nullptr;
    sparsify(load(product), {.arguments = sparse_a}, &report);
    bool passed = false;
    or_throw(ow_report_check, report, nullptr, &passed);
    EXPECT_TRUE(passed);
    EXPECT_THAT(own(ow_report_describe(report)), HasSubstr("\"sparse_ops\":1,\"densified\":[]"));
    EXPECT_THAT(own(ow_report_to_html(report)), HasSubstr("Check passed"));
    ow_report_free(report);
}

string bind_as(const string &dtype, const string &tensor)
{
    const Model model = load("graph(x: " + dtype + "[n]) { return x }");
    OwTensor *bound = nullptr;
    const string fault = error_of([&] {
        or_throw(ow_model_bind_input, model.get(), "x", parse_tensor(tensor).get(), &bound);
    });
    return bound ? text_of(own(bound)) : fault;
}

TEST(Api, ConvertsAnInputOnlyWhereItsNumbersFit)
{
    const char *const kept[][3] = {
        {"f32", "f64[2]{0.1, -inf}", "f32[2]{0.1, -inf}"},
        {"i32", "f64[2]{3, -4}", "i32[2]{3, -4}"},
        {"bool", "i64[2]{0, 1}", "bool[2]{0, 1}"},
        {"u64", "i64[1]{9007199254740993}", "u64[1]{9007199254740993}"},
        {"f32", "coo<f64>[3]{0, 2, 0}", "coo<f32>[3]{0, 2, 0}"},
    };
    for (const auto &[dtype, given, bound] : kept)
        EXPECT_EQ(bind_as(dtype, given), text_of(parse_tensor(bound)));
    const char *const refused[][2] = {
        {"i64", "f32[1]{1.5}"},
        {"i64", "f32[1]{nan}"},
        {"i32", "i64[1]{4294967296}"},
        {"u8", "i8[1]{-1}"},
        {"u64", "i64[1]{-1}"},
        {"bool", "i64[1]{2}"},
        {"f16", "f32[1]{1e30}"},
        {"i64", "f64[1]{9223372036854775808}"},
        {"i32", "coo<f32>[2] fill 0.5{(0): 1}"},
    };
    for (const auto &[dtype, given] : refused)
        EXPECT_THAT(bind_as(dtype, given), HasSubstr("the model needs " + string(dtype))) << given;
}

string difference(const string &actual, const string &expected,
                  const OwTolerance *tolerance = nullptr)
{
    char *text = nullptr;
    or_throw(ow_tensor_compare, parse_tensor(actual).get(), parse_tensor(expected).get(), tolerance,
             &text);
    return text ? own(text) : "";
}

TEST(Api, ComparesAcrossFormats)
{
    const char *const cases[][3] = {
        {"csr<f32>[2,2]{1, 0, 0, 2}", "f64[2,2]{1, 0, 0, 2}", ""},
        {"csc<f32>[2,2]{1, 3, 4, 2}", "coo<f32>[2,2]{1, 3, 4, 2}", ""},
        {"csr<f32>[2,2]{(0,1): 0}", "csr<f32>[2,2]{}", ""},
        {"f32[0,3]{}", "f32[0,3]{}", ""},
        {"f32[3]{nan, inf, 1.00001}", "f32[3]{nan, inf, 1}", ""},
        {"f32[1]{1e-9}", "f32[1]{2e-9}", "1 of 1 elements differ; element [0] is 1e-09, not 2e-09"},
        {"f32[2]{-1e30, 2}", "f32[2]{-1e30, 1}", "1 of 2 elements differ; element [1] is 2, not 1"},
        {"f32[2]{0, -inf}", "f32[2]{nan, inf}",
         "2 of 2 elements differ; element [0] is 0, not nan"},
        {"csr<f32>[2,2]{1, 0, 0, 0}", "f32[2,2]{1, 0, 5, 0}",
         "1 of 4 elements differ; element [1,0] is 0, not 5"},
        {"coo<f32>[9000000000,9000000000]{(7,8): 1}", "coo<f32>[9000000000,9000000000]{}",
         "1 of 2 elements differ; element [7,8] is 1, not 0"},
        {"i64[1]{9007199254740993}", "i64[1]{9007199254740992}",
         "1 of 1 elements differ; element [0] is 9007199254740993, not 9007199254740992"},
        {"f32[2]{1, 2}", "f32[2,1]{1, 2}", "the shapes differ: dense<f32>[2], not dense<f32>[2,1]"},
    };
    for (const auto &[actual, expected, text] : cases)
        EXPECT_EQ(difference(actual, expected), text) << actual;
    const OwTolerance wide{0, 0.5}, none{0, 0};
    EXPECT_EQ(difference("f32[1]{1.5}", "f32[1]{1}", &wide), "");
    EXPECT_NE(difference("f32[1]{1.00001}", "f32[1]{1}", &none), "");
}

// Returns the one output.
Tensor run_on_generated(const string &text, int64_t size)
{
    const Model model = load(text);
    const Program program = compile(model);
    std::vector<OwTensor *> sample(ow_model_count_inputs(model.get()));
    or_throw(ow_model_generate_inputs, model.get(), program.get(), size, sample.data());
    Tensor output = run(program, sample);
    std::ranges::for_each(sample, ow_tensor_unref);
    return output;
}

TEST(Api, GeneratesIndicesThatCoverTheirRange)
{
    const Tensor sum = run_on_generated("graph(ids: i32[n]) { return ReduceMax(Gather([10.0, 20.0, "
                                        "30.0], Cast(ids, to=i64)), keepdims=0) }",
                                        64);
    EXPECT_EQ(*static_cast<float *>(sum->view.data), 30);
}

TEST(Api, GeneratesWhatAModelNeedsButDoesNotSay)
{
    const char *const models[] = {
        "graph(x: f32[n], y: f32[m]) { return ReduceSum(Add(x, y), keepdims=0) }",
        "graph(x: f32[n]) { return ReduceSum(Gather([1.0, 2.0], Range(0, Size(x), 1)), keepdims=0) "
        "}",
    };
    for (const char *model : models)
        EXPECT_EQ(run_on_generated(model, 64)->view.count, 1) << model;
    const Tensor root = run_on_generated("graph(x: f32[n]) { return ReduceSum(Sqrt(x)) }", 64);
    EXPECT_GT(*static_cast<float *>(root->view.data), 0);
    EXPECT_THAT(
        error_of([] { run_on_generated("graph(x: f32[n]) { return Reshape(x, [1009]) }", 8); }),
        HasSubstr("give real ones with --input"));
}

} // namespace
