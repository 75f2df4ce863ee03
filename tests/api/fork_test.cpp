// A program that ran before a fork runs in the child.
#include "graph_support.hpp"

#include <atomic>
#include <cstring>
#include <latch>
#include <sys/wait.h>
#include <thread>

namespace
{

enum class Place { NOWHERE, PLAN, TASK };

// A kernel for Neg, in which a thread can be held at the moment of the fork.
struct Kernel {
    std::atomic<Place> stop_in = Place::NOWHERE;
    std::latch stopped{1}, resumed{1};

    void pass(Place place)
    {
        if (!stop_in.compare_exchange_strong(place, Place::NOWHERE))
            return;
        stopped.count_down();
        resumed.wait();
    }

    // The state says whether it is in the middle of a change.
    static bool prepare(const OwNodeInfo *, void **state, OwFault *)
    {
        *state = new bool(false);
        return true;
    }
    static bool plan(void *state, const OwCall *call, OwPlan *)
    {
        const bool torn = std::exchange(*static_cast<bool *>(state), true);
        static_cast<Kernel *>(call->node->data)->pass(Place::PLAN);
        *static_cast<bool *>(state) = false;
        return !torn;
    }
    static void negate(void *context, size_t item, size_t)
    {
        const OwCall *call = static_cast<OwCall *>(context);
        static_cast<Kernel *>(call->node->data)->pass(Place::TASK);
        static_cast<float *>(call->outputs[0].data)[item] =
            -static_cast<float *>(call->inputs[0]->data)[item];
    }

    const OwBackend backend{
        .abi = OW_BACKEND_ABI,
        .name = "held",
        .supports = [](const OwNodeInfo *node) { return std::strcmp(node->op, "Neg") == 0; },
        .prepare = prepare,
        .release = [](void *state) { delete static_cast<bool *>(state); },
        .plan = plan,
        .run =
            [](const void *, OwCall *call) {
                call->parallel_for(call, call->outputs[0].count, negate, call);
                return true;
            },
        .data = this};
};

using Fork = testing::TestWithParam<Place>;

TEST_P(Fork, TheChildRunsAndFreesTheProgram)
{
    const Builder b;
    const OwValue *x = add(b, "Neg", {b.input("x", f32({1, 4}))});
    const Model model =
        sparsified(b.finish(add(b, "MatMul", {x, b.constant("f32[4,2]{1, 0, 0, 0, 0, 0, 0, 2}")})));
    Kernel kernel;
    const OwBackend *const backends[] = {&kernel.backend, nullptr};
    const OwProgramOptions options{
        .version = OW_OPTIONS_VERSION, .threads = 3, .own_backends = backends};
    std::shared_ptr<OwProgram> program(or_throw(ow_program_new, model.get(), &options),
                                       ow_program_free);

    const Tensor input = parse_tensor("f32[1,4]{1, 2, 3, 4}"),
                 expected = parse_tensor("f32[1,2]{-1, -8}");
    const auto runs = [&] {
        const std::shared_ptr<OwRunner> runner(ow_runner_new(program.get()), ow_runner_free);
        OwTensor *sample = input.get(), *output = nullptr;
        return ow_runner_execute(runner.get(), &sample, &output, nullptr) &&
               ow_views_equal(&own(output)->view, &expected->view);
    };
    ASSERT_TRUE(runs());

    kernel.stop_in = GetParam();
    std::jthread other;
    if (GetParam() != Place::NOWHERE) {
        other = std::jthread([&] { EXPECT_TRUE(runs()); });
        kernel.stopped.wait();
    }
    const pid_t child = fork();
    if (child == 0) {
        alarm(30);
        const bool right = runs();
        program.reset();
        _exit(right ? 0 : 1);
    }
    kernel.resumed.count_down();
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(runs());
}

INSTANTIATE_TEST_SUITE_P(WhileAnotherThreadIs, Fork,
                         testing::Values(Place::NOWHERE, Place::PLAN, Place::TASK));

} // namespace
