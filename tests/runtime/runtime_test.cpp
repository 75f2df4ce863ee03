#include "backends/cpu/cpu.h"
#include "backends/evaluate.h"
#include "backends/loader.h"
#include "ir/text.h"
#include "runtime/buffers.h"
#include "runtime/machine.h"
#include "runtime/runtime.h"
#include "runtime/threads.h"
#include "support/paths.hpp"

#include <atomic>
#include <cstring>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using testing::AllOf;
using testing::Each;
using testing::HasSubstr;

namespace
{

std::string take(char *text)
{
    const std::string copy = text;
    g_free(text);
    return copy;
}

std::string describe(OwError *error)
{
    const std::string text = "error " + std::to_string(error->code) + ": " + error->message;
    g_error_free(error);
    return text;
}

auto fails(OwErrorCode code, const std::string &text)
{
    return AllOf(testing::StartsWith("error " + std::to_string(code) + ":"), HasSubstr(text));
}

// A model in the text form, whose runs give their outputs or their error as text.
struct Compiled {
    std::string failure;
    OwProgram *program = nullptr;
    OwRunner *runner = nullptr;
    size_t n_outputs = 0;

    explicit Compiled(const std::string &text, std::vector<const OwBackend *> backends = {},
                      size_t threads = 1, uint64_t max_memory = 0)
    {
        OwError *error = nullptr;
        g_autoptr(OwModel) model = ow_model_new_from_text(text.data(), text.size(), &error);
        const OwRuntimeOptions options = {backends.data(), backends.size(), threads, max_memory};
        program = model ? ow_program_compile(model, &options, &error) : nullptr;
        if (!program) {
            failure = describe(error);
            return;
        }
        runner = ow_runner_new(program);
        n_outputs = model->output_names->len;
    }
    Compiled(const Compiled &) = delete;
    Compiled &operator=(const Compiled &) = delete;
    ~Compiled()
    {
        ow_runner_free(runner);
        ow_program_free(program);
    }

    std::string run(const std::vector<const char *> &texts, OwRunner *other = nullptr) const
    {
        if (!program)
            return failure;
        std::vector<OwTensor *> inputs(texts.size()), outputs(n_outputs);
        for (size_t i = 0; i < texts.size(); i++)
            inputs[i] = texts[i] ? ow_tensor_new_from_text(texts[i], nullptr) : nullptr;
        OwError *error = nullptr;
        std::string result;
        if (ow_runner_execute(other ? other : runner, inputs.data(), outputs.data(), &error))
            for (OwTensor *output : outputs) {
                result += (result.empty() ? "" : " ") + take(ow_tensor_to_text(output, 0));
                ow_tensor_unref(output);
            }
        for (OwTensor *input : inputs)
            ow_tensor_unref(input);
        std::erase(result, ' ');
        return error ? describe(error) : result;
    }

    std::string profile(const std::vector<const char *> &texts) const
    {
        if (!program)
            return failure;
        ow_runner_start_profile(runner);
        run(texts);
        g_autoptr(GArray) timings = ow_runner_list_timings(runner);
        std::string result;
        for (unsigned i = 0; i < timings->len; i++) {
            const OwNodeTiming &timing = g_array_index(timings, OwNodeTiming, i);
            result += std::string(timing.node->op->name) + "@" + timing.backend + "x" +
                      std::to_string(timing.calls) + ";";
        }
        return result;
    }
};

// A backend with one operator of its own, which counts what the host asks of it.
struct Toy {
    static inline int infers, plans;
    static inline bool gives_up;

    static bool infer(const OwNodeInfo *node, OwType *outputs, OwFault *)
    {
        infers++;
        *outputs = *node->inputs[0].type;
        return true;
    }
    static bool supports(const OwNodeInfo *node)
    {
        return std::strcmp(node->op, "toy.Double") == 0;
    }
    static bool plan(void *, const OwCall *, OwPlan *)
    {
        plans++;
        return true;
    }
    static bool run(const void *, OwCall *call)
    {
        for (int64_t i = 0; i < call->outputs[0].count; i++)
            static_cast<float *>(call->outputs[0].data)[i] =
                2 * static_cast<const float *>(call->inputs[0]->data)[i];
        return !gives_up;
    }

    static constexpr OwOperator ops[] = {{"toy.Double", 1, infer}, {}};
    static constexpr OwRuleText rules[] = {
        {"toy.xml", "<rules phase='target'>"
                    "<rule name='sum'><match>Add(x, x)</match><emit>toy.Double(x)</emit></rule>"
                    "<rule name='neg'><match>Neg(x) * -2</match><emit>toy.Double(x)</emit></rule>"
                    "</rules>"},
        {}};
    static constexpr OwBackend backend = {OW_BACKEND_ABI, "toy",   ops,  rules, supports,
                                          nullptr,        nullptr, plan, run,   nullptr};
};

std::string plugin_path(int abi)
{
    return binary_dir() / "tests" / ("libruntime_plugin_" + std::to_string(abi) + ".so");
}

const char *const doubling = "graph(x: f32[n]) { return Add(x, x) }";

} // namespace

TEST(Inputs, AreCheckedAgainstTheirArguments)
{
    const Compiled add("graph(a: f32[n,2], b: f32[n,1]) { return Add(a, b) }");
    EXPECT_THAT(add.run({"f32[1,2]{1,2}", nullptr}), fails(OW_ERROR_ARGUMENT, "'b' is missing"));
    EXPECT_THAT(add.run({"f32[1,3]{1,2,3}", "f32[1,1]{1}"}),
                fails(OW_ERROR_ARGUMENT, "'a' is dense<f32>[1,3], but the model takes"));
    EXPECT_THAT(add.run({"i64[1,2]{1,2}", "f32[1,1]{1}"}),
                fails(OW_ERROR_ARGUMENT, "element type"));
    EXPECT_THAT(add.run({"f32[1,2]{1,2}", "f32[2,1]{1,2}"}),
                fails(OW_ERROR_ARGUMENT, "'n', which is 1 on axis 0 of input 'a'"));
    EXPECT_EQ(add.run({"f32[1,2]{1,2}", "f32[1,1]{1}"}), "f32[1,2]{2,3}");
}

TEST(Inputs, AreConvertedToTheirArgumentsFormat)
{
    const Compiled sum("graph(s: csr<f32>[2,2], d: f32[2,2]) { return sparse.Values(s), Neg(d) }");
    EXPECT_EQ(sum.run({"f32[2,2]{0,1,2,0}", "coo<f32>[2,2]{1,2,3,4}"}),
              "f32[2]{1,2}f32[2,2]{-1,-2,-3,-4}");
}

TEST(Compile, NamesEveryUnsupportedOperator)
{
    const Compiled opaque("graph(x: f32[2]) { a = z.Last(x); b = a.First(a); return z.Last(b) }");
    EXPECT_THAT(opaque.failure, AllOf(fails(OW_ERROR_UNSUPPORTED, "import rule"),
                                      HasSubstr("a.First (1 node), z.Last (2 nodes)")));
}

TEST(Compile, RefusesTheInternalOperatorsOfCpu)
{
    const Compiled entries("graph() { return cpu.EntriesFromCoo(1.0, [9, 9], [0], [0], wrap=0) }",
                           {&ow_cpu_backend});
    EXPECT_THAT(entries.failure, fails(OW_ERROR_UNSUPPORTED, "cpu.EntriesFromCoo is internal"));
}

TEST(Compile, RefusesAResultInABackendsLayout)
{
    const auto pack = [](const OwNodeInfo *node, OwType *outputs, OwFault *) {
        *outputs = *node->inputs[0].type;
        outputs->layout = 1;
        return true;
    };
    const OwOperator ops[] = {{"toy.Double", 1, pack}, {}};
    OwBackend packing = Toy::backend;
    packing.ops = ops;
    packing.rules = nullptr;
    for (const std::string result :
         {"toy.Double(x)",
          "If(c) graph() { return toy.Double(x) } graph() { return toy.Double(Neg(x)) }"})
        EXPECT_THAT(
            Compiled("graph(x: f32[2], c: bool[]) { y = " + result + "; return y }", {&packing})
                .failure,
            fails(OW_ERROR_MODEL, "result 1 of a graph is in the backend's own layout"));
}

TEST(Run, SharesBuffersForViewsAndPatterns)
{
    const Compiled scale("graph(s: csr<f32>[2,2]) { v = sparse.Values(s);"
                         " t = sparse.WithValues(s, Neg(v)); return sparse.ToDense(t),"
                         " Reshape(v, [-1, 1]) }");
    EXPECT_EQ(scale.run({"csr<f32>[2,2]{0,1,2,0}"}), "f32[2,2]{0,-1,-2,0}f32[2,1]{1,2}");
    EXPECT_EQ(scale.run({"csr<f32>[2,2]{3,0,0,0}"}), "f32[2,2]{-3,0,0,0}f32[1,1]{3}");

    const Compiled wrong("graph(s: csr<f32>[2,2], v: f32[n]) { return sparse.WithValues(s, v) }");
    EXPECT_THAT(wrong.run({"csr<f32>[2,2]{0,1,2,0}", "f32[1]{1}"}), HasSubstr("WithValues"));
}

TEST(Run, FollowsSmallInputsThatDecideShapes)
{
    const Compiled reshape("graph(x: f32[4], to: i64[2]) { return Reshape(x, to) }");
    EXPECT_EQ(reshape.run({"f32[4]{1,2,3,4}", "i64[2]{1,4}"}), "f32[1,4]{1,2,3,4}");
    EXPECT_THAT(reshape.run({"f32[4]{1,2,3,4}", "i64[2]{3,3}"}), HasSubstr("Reshape"));
    EXPECT_THAT(reshape.run({"f32[4]{1,2,3,4}", "i64[2]{3,3}"}), HasSubstr("Reshape"));
    EXPECT_EQ(reshape.run({"f32[4]{1,2,3,4}", "i64[2]{4,1}"}), "f32[4,1]{1,2,3,4}");
}

TEST(Run, InfersAndPlansOnlyWhenShapesChange)
{
    const Compiled twice(doubling, {&Toy::backend});
    Toy::plans = 0;
    EXPECT_EQ(twice.run({"f32[2]{1,2}"}), "f32[2]{2,4}");
    const int infers = Toy::infers;
    EXPECT_EQ(twice.run({"f32[2]{1,2}"}), "f32[2]{2,4}");
    EXPECT_EQ(Toy::infers, infers);
    EXPECT_EQ(twice.run({"f32[2]{3,4}"}), "f32[2]{6,8}");
    EXPECT_EQ(Toy::plans, 1);
    EXPECT_EQ(twice.run({"f32[1]{5}"}), "f32[1]{10}");
    EXPECT_EQ(Toy::plans, 2);
}

TEST(Run, SurvivesABackendThatFailsSilently)
{
    const Compiled twice(doubling, {&Toy::backend});
    Toy::gives_up = true;
    EXPECT_THAT(twice.run({"f32[1]{1}"}), fails(OW_ERROR_RUN, "gave no reason"));
    Toy::gives_up = false;
    EXPECT_EQ(twice.run({"f32[1]{1}"}), "f32[1]{2}");
}

TEST(Run, RefusesValuesPastTheMemoryLimit)
{
    const Compiled dense("graph(adj: coo<f32>[n,n]) { return Neg(sparse.ToDense(adj)) }", {}, 1,
                         1000000);
    const char *huge = "coo<f32>[200000,200000]{(0,1): 1}";
    EXPECT_THAT(dense.run({huge}), AllOf(fails(OW_ERROR_LIMIT, "value 'adj'"), HasSubstr("160"),
                                         HasSubstr("openwork explain")));
    EXPECT_EQ(dense.run({"coo<f32>[1,1]{(0,0): 1}"}), "f32[1,1]{-1}");

    const Compiled input("graph(x: f32[n,n]) { return Neg(x) }", {}, 1, 1000000);
    EXPECT_THAT(input.run({huge}), fails(OW_ERROR_LIMIT, "input 'x'"));
}

TEST(Run, RefusesAnEmptyOperandWhoseOtherSizesOverflow)
{
    const char *const models[] = {
        "Conv(x, f32[1,0,1,1]{}, strides=[2147483647, 2147483647])",
        "sparse.Conv(x, csr<f32>[1,0]{}, kernel_shape=[1, 1], strides=[2147483647, 2147483647])",
    };
    for (const std::string model : models) {
        const std::string graph = "graph(x: f32[1,0,h,w]) { return " + model + " }";
        for (const Compiled &each : {Compiled(graph), Compiled(graph, {&ow_cpu_backend})})
            EXPECT_THAT(each.run({"f32[1,0,8589934592,8589934592]{}"}),
                        fails(OW_ERROR_LIMIT, "input 1 is too large"));
    }
}

TEST(Run, BothBackendsRefuseIndicesOutOfRange)
{
    const char *const models[] = {
        "Gather(x, i)",
        "ScatterND(x, Unsqueeze(i, [1]), x, reduction=\"add\")",
        "sparse.MatMul(sparse.FromCoo(1.0, [2, 2], i, [0, 0], wrap=1), x)",
        "sparse.MatMul(sparse.FromCoo(1.0, [2, 2], [1, 0], i, wrap=1), x)",
        "sparse.MatMul(sparse.FromCsr(1.0, [1, 2], [0, 2], i, wrap=1), x)",
    };
    for (const OwBackend *backend : {ow_backend_get_builtin(0), ow_backend_get_builtin(1)}) {
        for (const std::string body : models) {
            SCOPED_TRACE(body + " on " + backend->name);
            const Compiled model("graph(x: f32[2,1], i: i64[2]) { return " + body + " }",
                                 {backend});
            EXPECT_THAT(model.run({"f32[2,1]{1,2}", "i64[2]{1,-2}"}), testing::StartsWith("f32["));
            for (const char *bad : {"i64[2]{0,2}", "i64[2]{-3,0}", "i64[2]{0,4294967296}"})
                EXPECT_THAT(model.run({"f32[2,1]{1,2}", bad}), HasSubstr("out of range"));
        }
        const Compiled bags(
            "graph(x: f32[2,1], offsets: i64[3]) {"
            " return sparse.MatMul(sparse.FromCsr(1.0, [2, 2], offsets, [0, 1]), x) }",
            {backend});
        for (const char *bad : {"i64[3]{0,2,1}", "i64[3]{-1,0,1}", "i64[3]{0,1,3}"})
            EXPECT_THAT(bags.run({"f32[2,1]{1,2}", bad}), testing::StartsWith("error"));
    }
}

TEST(Control, BranchesReadOuterValuesAfterTheirOtherReaders)
{
    const Compiled choose("graph(c: bool[], x: f32[1]) { p = Neg(x); q = Abs(p);"
                          " y = If(c) { return p } else { return Add(q, q) }; return y }");
    EXPECT_EQ(choose.run({"bool[]{true}", "f32[1]{3}"}), "f32[1]{-3}");
    EXPECT_EQ(choose.run({"bool[]{false}", "f32[1]{3}"}), "f32[1]{6}");
}

TEST(Control, LoopsCarryScanAndStop)
{
    const Compiled sum("graph(n: i64[], go: bool[], start: i64[]) {"
                       " (total, all) = Loop(n, go, start) graph(i, c, s) {"
                       "   t = Add(s, i); return Less(t, 6), t, t }; return total, all }");
    EXPECT_EQ(sum.run({"i64[]{3}", "bool[]{true}", "i64[]{0}"}), "i64[]{3}i64[3]{0,1,3}");
    EXPECT_EQ(sum.run({"i64[]{9}", "bool[]{true}", "i64[]{0}"}), "i64[]{6}i64[4]{0,1,3,6}");
    EXPECT_EQ(sum.run({"i64[]{9}", "bool[]{false}", "i64[]{7}"}), "i64[]{7}i64[0]{}");
    EXPECT_EQ(sum.profile({"i64[]{2}", "bool[]{true}", "i64[]{0}"}),
              "Add@referencex2;Less@referencex2;");
}

TEST(Control, CarriedValuesMayGrowButScannedOnesMayNot)
{
    const Compiled grow("graph(x: f32[1]) { y = Loop(2, _, x) graph(i, c, v) {"
                        " return c, Concat(v, v, axis=0) }; return y }");
    EXPECT_EQ(grow.run({"f32[1]{1}"}), "f32[4]{1,1,1,1}");
    const Compiled scan("graph(x: f32[1]) { (y, all) = Loop(2, _, x) graph(i, c, v) {"
                        " w = Concat(v, v, axis=0); return c, w, w }; return all }");
    EXPECT_THAT(scan.run({"f32[1]{1}"}), fails(OW_ERROR_RUN, "iteration 1: scanned result 0"));
}

TEST(Control, AnEndlessLoopEndsAtTheLimitOrWhenCancelled)
{
    const Compiled scan("graph(x: f32[2]) { (y, all) = Loop(_, true, x) graph(i, c, v) {"
                        " return c, v, v }; return all }",
                        {}, 1, 1000);
    EXPECT_THAT(scan.run({"f32[2]{1,2}"}), fails(OW_ERROR_LIMIT, "scanned result 0"));

    const Compiled spin("graph(x: f32[1]) { y = Loop(_, true, x) graph(i, c, v) { return c, v };"
                        " return y }");
    int polls = 0;
    ow_runner_watch(
        spin.runner, [](void *count) { return ++*static_cast<int *>(count) > 100; }, &polls);
    EXPECT_THAT(spin.run({"f32[1]{1}"}), fails(OW_ERROR_CANCELLED, "cancelled"));
}

TEST(Backends, RulesLeaveTheNodesOfEarlierBackendsAlone)
{
    const char *model = "graph(x: f32[2]) { return Mul(Neg(x), -2.0) }";
    const OwBackend *plugin = ow_backend_load(plugin_path(1).c_str(), nullptr);
    ASSERT_TRUE(plugin);
    EXPECT_EQ(Compiled(model, {&Toy::backend, plugin}).profile({"f32[2]{1,2}"}),
              "toy.Double@toyx1;");
    const Compiled first(model, {plugin, &Toy::backend});
    EXPECT_EQ(first.profile({"f32[2]{1,2}"}), "Neg@negatex1;Mul@referencex1;");
    EXPECT_EQ(first.run({"f32[2]{1,2}"}), "f32[2]{2,4}");
}

TEST(Backends, TheLoaderSaysWhatIsWrong)
{
    const auto load = [](const std::string &name) {
        OwError *error = nullptr;
        const OwBackend *backend = ow_backend_load(name.c_str(), &error);
        return backend ? backend->name : describe(error);
    };
    EXPECT_EQ(load("reference"), "reference");
    EXPECT_THAT(load("cup"), fails(OW_ERROR_ARGUMENT, "cpu, reference"));
    EXPECT_THAT(load(plugin_path(999)), fails(OW_ERROR_UNSUPPORTED, "ABI version 999"));
    const TempDir folder;
    EXPECT_THAT(load(folder.write("text.so", "no library")), fails(OW_ERROR_IO, "text.so"));
}

TEST(Evaluate, RefusesALargeResultBeforeAllocatingIt)
{
    const int64_t sizes[] = {1 << 20, 1 << 20};
    g_autoptr(OwTensor) shape = ow_tensor_new_ints(sizes, 2);
    const OwAttrs none = {};
    OwTensor *result = nullptr;
    OwError *error = nullptr;
    ASSERT_FALSE(ow_evaluate(&ow_op_table[OW_OP_CONSTANT_OF_SHAPE], &none, &shape, 1, &result, 1,
                             1 << 20, &error));
    EXPECT_THAT(describe(error), fails(OW_ERROR_LIMIT, "memory limit"));
}

TEST(Buffers, AreAlignedReusedAndOutliveTheirPool)
{
    OwAllocator *pool = ow_buffer_pool_new();
    for (size_t size = 1; size < 5000000; size += size / 7 + 1) {
        GBytes *first = ow_buffer_new(pool, size, 1, nullptr);
        void *address = const_cast<void *>(g_bytes_get_data(first, nullptr));
        EXPECT_EQ(reinterpret_cast<uintptr_t>(address) % OW_BUFFER_ALIGNMENT, 0U);
        std::memset(address, 1, size + OW_BUFFER_ALIGNMENT);
        g_bytes_unref(first);
        g_autoptr(GBytes) second = ow_buffer_new(pool, size, 1, nullptr);
        EXPECT_EQ(g_bytes_get_data(second, nullptr), address) << size;
    }
    EXPECT_FALSE(ow_buffer_new(pool, uint64_t{1} << 60, 1, nullptr));
    g_autoptr(GBytes) kept = ow_buffer_new(pool, 8, 1, nullptr);
    ow_buffer_pool_free(pool);
    std::memset(const_cast<void *>(g_bytes_get_data(kept, nullptr)), 1, 8);
}

TEST(Threads, RunEachItemOnceAndNeverShareAThreadNumber)
{
    struct Seen {
        std::vector<int> visits;
        std::atomic<int> busy[3];
        std::atomic<int> clashes;
    };
    OwThreads *threads = ow_threads_new(3);
    for (const size_t items : {0, 1, 2, 3, 1000}) {
        Seen seen{std::vector<int>(items)};
        const OwTask task = [](void *context, size_t item, size_t thread) {
            Seen &shared = *static_cast<Seen *>(context);
            shared.clashes += shared.busy[thread]++;
            shared.visits[item]++;
            shared.busy[thread]--;
        };
        ow_threads_run(threads, items, task, &seen);
        EXPECT_THAT(seen.visits, Each(1));
        EXPECT_EQ(seen.clashes, 0);
    }
    ow_threads_free(threads);
}

namespace
{
const char *const threaded = "graph(x: f32[1]) {"
                             " return ReduceSum(Abs(Expand(x, [4, 65536])), [1], keepdims=0) }";
const char *const sums = "f32[4]{131072,131072,131072,131072}";
} // namespace

TEST(Threads, CallersShareOneProgram)
{
    const Compiled shared(threaded, {&ow_cpu_backend}, 2);
    std::vector<std::string> results(3);
    std::vector<std::thread> callers;
    callers.reserve(results.size());
    for (std::string &result : results)
        callers.emplace_back([&shared, &result] {
            g_autoptr(OwRunner) runner = ow_runner_new(shared.program);
            for (int i = 0; i < 5; i++)
                result = shared.run({"f32[1]{-2}"}, runner);
        });
    for (std::thread &caller : callers)
        caller.join();
    EXPECT_THAT(results, Each(sums));
}

TEST(Threads, AProgramThatRanBeforeForkRunsInTheChild)
{
    const Compiled shared(threaded, {&ow_cpu_backend}, 2);
    ASSERT_EQ(shared.run({"f32[1]{-2}"}), sums);
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        _exit(shared.run({"f32[1]{-2}"}) == sums ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
}

TEST(Machine, TheTightestCgroupLimitCounts)
{
    const TempDir root;
    for (const char *folder : {"a/b", "cpu,cpuacct/c"})
        std::filesystem::create_directories(root.path(folder));
    root.write("a/cpu.max", "250000 100000\n");
    root.write("a/b/cpu.max", "max 100000\n");
    root.write("a/b/memory.max", "4096\n");
    root.write("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    root.write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    root.write("cpu,cpuacct/c/cpu.cfs_quota_us", "50000\n");
    root.write("cpu,cpuacct/c/cpu.cfs_period_us", "100000\n");

    OwResources resources = {8, 1 << 20};
    ow_resources_apply_cgroup(&resources, "0::/a/b\n", root.path().c_str());
    EXPECT_EQ(resources.cores, 3U);
    EXPECT_EQ(resources.memory, 4096U);
    ow_resources_apply_cgroup(&resources, "4:cpu,cpuacct:/\n", root.path().c_str());
    EXPECT_EQ(resources.cores, 3U);
    ow_resources_apply_cgroup(&resources, "4:cpu,cpuacct:/c\n", root.path().c_str());
    EXPECT_EQ(resources.cores, 1U);
}
