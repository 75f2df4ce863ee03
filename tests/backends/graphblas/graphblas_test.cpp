// The graphblas plugin, in a process that has started GraphBLAS with an allocator of its own and
// four threads. The commands that it runs start GraphBLAS from the plugin.
#include "ir/sparse.h"
#include "support/command.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

extern "C" {
#include <GraphBLAS.h>
}

#include <atomic>
#include <gmock/gmock.h>
#include <random>
#include <sys/wait.h>
#include <unistd.h>

// Null without LeakSanitizer.
extern "C" __attribute__((weak)) void __lsan_ignore_object(const void *block);

namespace
{

using std::string;
using testing::ContainsRegex;
using testing::HasSubstr;
using Tensors = std::vector<Tensor>;

// Its blocks are not malloc's, so a mix-up of the two crashes.
struct Allocator {
    static constexpr size_t header = 16;
    static inline std::atomic<int64_t> live, until_failure = -1;

    static void *allocate(size_t size)
    {
        if (until_failure-- == 0)
            return nullptr;
        live++;
        char *block = static_cast<char *>(malloc(size + header));
        // `live` counts these, and one test is known to lose some.
        if (__lsan_ignore_object)
            __lsan_ignore_object(block);
        return block + header;
    }
    static void release(void *data)
    {
        live--;
        free(static_cast<char *>(data) - header);
    }
};

struct GraphBlas : testing::Test {
    static void SetUpTestSuite()
    {
        ASSERT_EQ(GxB_init(GrB_BLOCKING, Allocator::allocate, nullptr, nullptr, Allocator::release),
                  GrB_SUCCESS);
        int64_t no_pool[64] = {};
        GxB_Global_Option_set(GxB_MEMORY_POOL, no_pool);
        GxB_Global_Option_set(GxB_GLOBAL_NTHREADS, 4);
        GxB_Global_Option_set(GxB_FORMAT, GxB_BY_COL);
    }
    void TearDown() override
    {
        EXPECT_EQ(Allocator::live, 0);
    }
};

// Small whole numbers sum exactly in any order. Every seventh row is empty.
Tensor draw(const OwType &wanted, std::mt19937 &engine)
{
    const OwType type = ow_type_dense(wanted.dtype, wanted.rank, wanted.dims);
    const Tensor dense = own(ow_tensor_new(&type, 0, nullptr, nullptr));
    for (int64_t i = 0; i < dense->view.count; i++) {
        const bool absent =
            ow_type_is_sparse(&wanted) && (engine() % 4 || i / type.dims[1] % 7 == 0);
        ow_store_int(type.dtype, dense->view.data, i,
                     absent ? 0 : static_cast<int>(engine() % 7) - 3);
    }
    return own(ow_tensor_convert(dense.get(), wanted.format, wanted.block, nullptr));
}

struct Products {
    Model model;
    Tensors inputs;

    explicit Products(const string &text)
        : model(or_throw(ow_model_new_from_memory, text.data(), text.size(), nullptr),
                ow_model_free)
    {
        std::mt19937 engine(1);
        for (size_t i = 0; i < ow_model_count_inputs(model.get()); i++)
            inputs.push_back(draw(*ow_model_get_input_type(model.get(), i), engine));
    }

    Tensors run(const char *backend, size_t threads, uint64_t max_memory = 0) const
    {
        const string plugin = binary_dir() / "lib/openwork/libopenwork-graphblas.so";
        const OwProgramOptions options = {OW_OPTIONS_VERSION, backend ? backend : plugin.c_str(),
                                          threads, max_memory};
        const std::shared_ptr<OwProgram> program(or_throw(ow_program_new, model.get(), &options),
                                                 ow_program_free);
        const std::shared_ptr<OwRunner> runner(ow_runner_new(program.get()), ow_runner_free);
        std::vector<OwTensor *> in, out(ow_model_count_outputs(model.get()));
        for (const Tensor &input : inputs)
            in.push_back(input.get());
        ow_runner_start_profile(runner.get());
        or_throw(ow_runner_execute, runner.get(), in.data(), out.data());
        const string profile = own(ow_runner_describe_profile(runner.get()));
        size_t products = 0;
        for (size_t at = 0; (at = profile.find("GrB_mxm", at + 1)) != string::npos;)
            products++;
        EXPECT_EQ(products, backend ? 0 : out.size());
        Tensors outputs;
        for (OwTensor *output : out)
            outputs.push_back(own(output));
        return outputs;
    }
};

bool are_equal(const Tensors &a, const Tensors &b)
{
    return std::ranges::equal(
        a, b, [](const Tensor &x, const Tensor &y) { return ow_views_equal(&x->view, &y->view); });
}

ptrdiff_t count_threads()
{
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// The first and the third take more than one wave of slabs.
const char *const large = R"(
    graph(s: csr<f32>[1500,400], t: csc<f32>[400,1000], x: f32[2,400,150],
          y: f32[100,400], u: f32[1500,60], v: f32[60,400]) {
        return sparse.MatMul(s, x), sparse.MatMul(y, t), sparse.SpGEMM(s, t),
            sparse.SDDMM(s, u, v)
    })";

TEST_F(GraphBlas, MultipliesInSlabsWithoutOpenMpAndAfterAFork)
{
    const Products products(large);
    const Tensors expected = products.run("reference", 1);
    const ptrdiff_t threads = count_threads();
    EXPECT_TRUE(are_equal(products.run(nullptr, 1), expected));
    EXPECT_EQ(count_threads(), threads);
    EXPECT_TRUE(are_equal(products.run(nullptr, 3), expected));

    const pid_t child = fork();
    if (child == 0) {
        alarm(120);
        _exit(!are_equal(products.run(nullptr, 2), expected));
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);

    int own_threads = 0;
    GxB_Global_Option_get(GxB_GLOBAL_NTHREADS, &own_threads);
    EXPECT_EQ(own_threads, 4);
}

TEST_F(GraphBlas, StopsAProductThatOutgrowsTheMemoryLimit)
{
    const Products products(
        "graph(s: csr<f32>[20000,16], t: csr<f32>[16,20000]) { return sparse.SpGEMM(s, t) }");
    // The whole result would take about 900 MB of values.
    EXPECT_THAT(error_of([&] { products.run(nullptr, 1, 1 << 20); }),
                ContainsRegex("needs [0-9.]{2,4} MB, and the memory limit"));
}

TEST_F(GraphBlas, ReportsEachFailedAllocation)
{
    const Products products(R"(graph(s: csr<f64>[9,9], x: f64[9,9]) {
        return sparse.MatMul(s, x), sparse.SpGEMM(s, s), sparse.SDDMM(s, x, x),
            sparse.MatMul(x, csr<f64>[9,2]{(1,1): 2})
    })");
    const Tensors expected = products.run("reference", 1);
    int64_t allowed = 0;
    for (; allowed == 0 || Allocator::until_failure < 0; allowed++) {
        Allocator::until_failure = allowed;
        const string message =
            error_of([&] { EXPECT_TRUE(are_equal(products.run(nullptr, 1), expected)); });
        EXPECT_THAT(message, testing::AnyOf("", HasSubstr("GraphBLAS is out of memory")));
    }
    EXPECT_GT(allowed, 100);
    Allocator::until_failure = -1;
    Allocator::live = 0; // Freeing an array takes a vector, so a failure there loses it.
}

TEST(GraphBlasCommand, PassesTheCheck)
{
    const Outcome outcome = run_in(".", "openwork backends check graphblas");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.text, ContainsRegex("^graphblas: .* of 3 operators and 5 rules; 0 failed"));
    EXPECT_THAT(run_in(".", "openwork backends list").text, ContainsRegex("graphblas +plugin"));
}

TEST(GraphBlasCommand, RunsTheProductsOfAModel)
{
    const string folder = source_dir() / "examples/gcn";
    const string model = " model.onnx --input x=x.npy --input adj=adj.npz --backend graphblas";
    EXPECT_EQ(run_in(folder, "openwork run" + model + " --expect logits=logits.npy").status, 0);
    const string profile = run_in(folder, "openwork bench" + model + " --seconds 0 --profile").text;
    EXPECT_THAT(profile, ContainsRegex("sparse.MatMul +graphblas +GrB_mxm"));
    EXPECT_THAT(profile, ContainsRegex("cpu.MatMul +cpu"));
    EXPECT_THAT(profile, testing::Not(HasSubstr("SpMM")));
}

} // namespace
