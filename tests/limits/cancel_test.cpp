// An observer can cancel work in which no rule fires, and folding stays within its budget.
#include "support/models.hpp"

#include <gtest/gtest.h>
#include <openwork/openwork.h>
#include <thread>

namespace
{

using std::string;

// Refuses one tick only, so a cancellation that is dropped on the way shows.
struct Canceller {
    int ticks_left;
    std::thread::id thread = std::this_thread::get_id();

    static bool observe(const OwEvent *event, void *data)
    {
        auto *self = static_cast<Canceller *>(data);
        EXPECT_EQ(std::this_thread::get_id(), self->thread);
        return event->kind != OW_EVENT_TICK || self->ticks_left-- != 0;
    }
};

Model load(const string &text)
{
    return {or_throw(ow_model_new_from_memory, text.data(), text.size(), nullptr), ow_model_free};
}

// `c0` is one byte, and each further one is the last twice.
string doubling(int times)
{
    string text = "c0 = u8[1]{1}\n";
    for (int i = 0; i < times; i++) {
        const string last = "c" + std::to_string(i);
        text += "c" + std::to_string(i + 1) + " = Concat(" + last + ", " + last + ", axis=0)\n";
    }
    return text;
}

int code_of_sparsifying(const string &text, int ticks)
{
    Canceller canceller{ticks};
    const OwSparsifyOptions options = {
        .version = OW_OPTIONS_VERSION, .observer = Canceller::observe, .observer_data = &canceller};
    g_autoptr(GError) error = nullptr;
    ow_model_free(ow_model_sparsify(load(text).get(), &options, nullptr, &error));
    return error ? error->code : 0;
}

TEST(Cancelling, StopsAFoldThatIsUnderWay)
{
    // The folds before the pool give at most three ticks.
    const string square = "graph() {" + doubling(20) + "s = Reshape(c20, [1, 1, 1024, 1024])";
    EXPECT_EQ(code_of_sparsifying(square + " return s }", 5), 0);
    EXPECT_EQ(code_of_sparsifying(square + " return MaxPool(s, kernel_shape=[64, 64]) }", 5),
              OW_ERROR_CANCELLED);
}

TEST(Cancelling, StopsALongPassWithoutRewrites)
{
    string text = "graph(v0: f32[2]) {\n";
    for (int i = 0; i < 5000; i++)
        text += "v" + std::to_string(i + 1) + " = Sin(v" + std::to_string(i) + ")\n";
    EXPECT_EQ(code_of_sparsifying(text + "return v5000 }", 0), OW_ERROR_CANCELLED);
}

TEST(Cancelling, StopsTheCheckOfALoopThatNeverEnds)
{
    const Model model =
        load("graph() { y = Loop(_, true, ConstantOfShape([512, 512])) graph(i, c, v) {"
             " return c, Tanh(v) }; return y }");
    OwReport *report = nullptr;
    ow_model_free(or_throw(ow_model_sparsify, model.get(), nullptr, &report));
    Canceller canceller{3};
    const OwProgramOptions program = {.version = OW_OPTIONS_VERSION, .threads = 4};
    const OwCheckOptions options = {.version = OW_OPTIONS_VERSION,
                                    .program = &program,
                                    .observer = Canceller::observe,
                                    .observer_data = &canceller};
    g_autoptr(GError) error = nullptr;
    bool passed = false;
    EXPECT_FALSE(ow_report_check(report, &options, &passed, &error));
    EXPECT_EQ(error ? error->code : 0, OW_ERROR_CANCELLED);
    ow_report_free(report);
}

// What one pass has made must not count as the model's own, and so raise the next one's budget.
TEST(Folding, SpendsOneBudgetInAllPasses)
{
    const Model model = load("graph() {" + doubling(28) + "return c28 }");
    const Model once(or_throw(ow_model_sparsify, model.get(), nullptr, nullptr), ow_model_free);
    const Model twice(or_throw(ow_model_sparsify, once.get(), nullptr, nullptr), ow_model_free);
    const OwNode *first = twice->graph->first;
    ASSERT_EQ(first->op->id, OW_OP_CONSTANT);
    EXPECT_EQ(first->out[0]->fact.constant->view.count, 1 << 25);
}

} // namespace
