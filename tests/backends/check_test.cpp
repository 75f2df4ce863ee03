// `backends check` passes the built-in backends, and finds each fault that is planted in another.
#include "backends/host.h"
#include "backends/reference/reference.h"
#include "support/command.hpp"
#include "support/paths.hpp"
#include "support/tensors.hpp"

#include <atomic>
#include <cmath>
#include <functional>
#include <gmock/gmock.h>
#include <json.h>
#include <map>

namespace
{

using std::string;
using testing::ContainsRegex;
using Json = std::shared_ptr<json_object>;

Json check(OwBackendCheckOptions options)
{
    options.version = OW_OPTIONS_VERSION;
    return {json_tokener_parse(own(or_throw(ow_backend_check, &options)).c_str()), json_object_put};
}

string text_at(const Json &result, const char *pointer)
{
    json_object *found = nullptr;
    json_pointer_get(result.get(), pointer, &found);
    return found ? json_object_get_string(found) : "";
}

TEST(BackendCheck, ReachesEveryOperatorOfTheReference)
{
    const Json result = check({.backend = "reference"});
    EXPECT_EQ(text_at(result, "/failures"), "[ ]");
    json_object *rows = json_object_object_get(result.get(), "operators");
    std::map<string, int> counts;
    for (size_t i = 0; i < json_object_array_length(rows); i++) {
        json_object *row = json_object_array_get_idx(rows, i);
        counts[json_object_get_string(json_object_object_get(row, "name"))] =
            json_object_get_int(json_object_object_get(row, "count"));
    }
    for (const OwOp &op : ow_op_table) {
        const OwNodeInfo node = {.op = op.name};
        if (op.name && ow_reference_backend.supports(&node) && !ow_op_only_shares(&op)) {
            EXPECT_GE(counts[op.name], 20) << op.name << " needs a pattern that fits it";
        }
    }
}

TEST(BackendCheck, PassesTheCpuBackend)
{
    const Json result = check({.backend = "cpu"});
    EXPECT_EQ(text_at(result, "/failures"), "[ ]");
    EXPECT_EQ(text_at(result, "/unchecked_operators"), "[ ]");
}

// The reference backend, with something done after each run of one operator.
struct Fault {
    const char *name, *op, *reason;
    std::function<void(OwCall *call)> spoil;
};

void PrintTo(const Fault &fault, std::ostream *out)
{
    *out << fault.name;
}

OwBackend plant(const Fault &fault)
{
    OwBackend backend = ow_reference_backend;
    backend.name = "planted";
    backend.data = const_cast<Fault *>(&fault);
    backend.supports = [](const OwNodeInfo *node) {
        return string(node->op) == static_cast<const Fault *>(node->data)->op;
    };
    backend.run = [](const void *state, OwCall *call) {
        if (!ow_reference_backend.run(state, call))
            return false;
        static_cast<const Fault *>(call->node->data)->spoil(call);
        return true;
    };
    return backend;
}

// Null if the result has no f32 element.
float *first_float(const OwView &view)
{
    return view.type.dtype == OW_F32 && view.count > 0 ? static_cast<float *>(view.data) : nullptr;
}

// A wrong element under some condition.
auto wrong_if(bool (*condition)(const OwCall *call))
{
    return [=](OwCall *call) {
        const OwView &out = call->outputs[0];
        if (out.count > 0 && condition(call))
            ow_store_float(out.type.dtype, out.data, 0,
                           ow_load_float(out.type.dtype, out.data, 0) == 0);
    };
}

const Fault faults[] = {
    {"a_thousandth", "Exp", "differ",
     [](OwCall *call) {
         if (float *y = first_float(call->outputs[0]))
             *y *= 1.001F;
     }},
    {"drops_nan", "Relu", "is 0, not -?nan",
     [](OwCall *call) {
         float *y = first_float(call->outputs[0]);
         for (int64_t i = 0; y && i < call->outputs[0].count; i++)
             y[i] = std::isnan(y[i]) ? 0 : y[i];
     }},
    {"writes_input", "Neg", "Neg: the kernel wrote to its input 0",
     [](OwCall *call) {
         if (float *x = first_float(*call->inputs[0]))
             *x += 1;
     }},
    {"writes_pattern", "sparse.ToDense", "wrote to its input 0",
     [](OwCall *call) {
         if (call->inputs[0]->count > 0)
             ow_index_set(call->inputs[0]->indices, 0, 0);
     }},
    {"overruns", "Neg", "wrote more than 64 bytes past a buffer",
     [](OwCall *call) {
         if (float *y = first_float(call->outputs[0]))
             y[call->outputs[0].count + OW_BUFFER_ALIGNMENT / sizeof *y] = 0;
     }},
    {"leaves_unset", "sparse.FromDense", "left element 0 of result 0 unset",
     [](OwCall *call) {
         if (first_float(call->outputs[0]))
             call->alloc_output(call, 0, call->outputs[0].count);
     }},
    {"unsorted", "sparse.SpGEMM", "unsorted or repeated",
     [](OwCall *call) {
         const OwView &out = call->outputs[0];
         if (out.count > 1 && ow_index_get(out.indptr, 1) > 1)
             ow_index_set(out.indices, 0, ow_index_get(out.indices, 1));
     }},
    {"narrow_indices", "sparse.MatMul", "differ",
     wrong_if([](const OwCall *call) { return call->inputs[0]->indices.width == 2; })},
    {"blocks", "sparse.MatMul", "differ",
     wrong_if([](const OwCall *call) { return call->inputs[1]->type.format == OW_BSR; })},
    {"no_entries", "sparse.MatMul", "differ",
     wrong_if([](const OwCall *call) { return call->inputs[0]->count == 0; })},
    {"one_type", "Add", "differ",
     wrong_if([](const OwCall *call) { return call->outputs[0].type.dtype == OW_U16; })},
    {"long_rows", "MatMul", "differ", wrong_if([](const OwCall *call) {
         return call->outputs[0].type.rank && call->outputs[0].type.dims[0] > 16;
     })},
    {"threads", "Neg", "differ", wrong_if([](const OwCall *call) { return call->threads > 1; })},
    {"unaligned_input", "Neg", "differ", wrong_if([](const OwCall *call) {
         return reinterpret_cast<uintptr_t>(call->inputs[0]->data) % 16 != 0;
     })},
};

using Planted = testing::TestWithParam<Fault>;

TEST_P(Planted, IsFound)
{
    const OwBackend backend = plant(GetParam());
    const Json result = check({.own_backend = &backend, .only = GetParam().op});
    EXPECT_EQ(text_at(result, "/failures/0/name"), GetParam().op);
    EXPECT_THAT(text_at(result, "/failures/0/reason"), ContainsRegex(GetParam().reason));
    EXPECT_TRUE(parse_model(text_at(result, "/failures/0/graph")));
}

INSTANTIATE_TEST_SUITE_P(BackendCheck, Planted, testing::ValuesIn(faults),
                         [](const auto &info) { return info.param.name; });

TEST(BackendCheck, FindsAKernelThatIgnoresBadIndices)
{
    const Fault none = {"", "Gather", "", nullptr};
    OwBackend backend = plant(none);
    backend.run = [](const void *state, OwCall *call) {
        const OwView &out = call->outputs[0];
        memset(out.data, 0, out.count * ow_dtype_size(out.type.dtype));
        ow_reference_backend.run(state, call);
        return true;
    };
    EXPECT_THAT(text_at(check({.own_backend = &backend, .only = "Gather"}), "/failures/0/reason"),
                ContainsRegex("accepts data that the reference refuses"));
}

// A right backend, for Neg and my.Neg on f32.
OwBackend make_negator()
{
    return {
        .abi = OW_BACKEND_ABI,
        .name = "negator",
        .supports =
            [](const OwNodeInfo *node) {
                return string(node->op).ends_with("Neg") && node->inputs[0].type->dtype == OW_F32;
            },
        .run =
            [](const void *, OwCall *call) {
                for (int64_t i = 0; i < call->outputs[0].count; i++)
                    first_float(call->outputs[0])[i] = -first_float(*call->inputs[0])[i];
                return true;
            },
    };
}

TEST(BackendCheck, FindsAPlanThatIsKeptInTheSharedState)
{
    static std::atomic<int64_t> planned;
    OwBackend backend = make_negator();
    backend.plan = [](void *, const OwCall *call, OwPlan *) {
        planned = call->outputs[0].count;
        return true;
    };
    backend.run = [](const void *state, OwCall *call) {
        return planned == call->outputs[0].count && make_negator().run(state, call);
    };
    EXPECT_THAT(text_at(check({.own_backend = &backend, .only = "Neg"}), "/failures/0/reason"),
                ContainsRegex("on running again, after a second caller"));
}

TEST(BackendCheck, TriesOwnRulesAndNamesWhatItCannotReach)
{
    const auto infer = [](const OwNodeInfo *node, OwType *outputs, OwFault *) {
        *outputs = *node->inputs[0].type;
        return true;
    };
    const OwOperator ops[] = {{"my.Neg", 1, infer}, {"my.Lost", 1, infer}, {}};
    const OwRuleText rules[] = {{"my.xml", R"(<rules phase="target">
           <rule name="right"><match>0 - x: dense&lt;f32></match><emit>my.Neg(x)</emit></rule>
           <rule name="wrong"><match>Abs(Sin(x: dense&lt;f32>))</match><emit>my.Neg(x)</emit></rule>
           <rule name="idle"><match>my.Lost(x)</match><emit>x</emit></rule>
         </rules>)"},
                                {}};
    OwBackend backend = make_negator();
    backend.ops = ops;
    backend.rules = rules;
    const Json result = check({.own_backend = &backend});
    EXPECT_EQ(text_at(result, "/failures/0/name"), "wrong");
    EXPECT_EQ(text_at(result, "/failures/0/operators/0"), "my.Neg");
    EXPECT_EQ(text_at(result, "/failures/1"), "");
    EXPECT_EQ(text_at(result, "/rules/0/name"), "right");
    EXPECT_EQ(text_at(result, "/unchecked_operators"), R"([ "my.Lost" ])");
    EXPECT_EQ(text_at(result, "/unchecked_rules"), R"([ "idle" ])");
}

TEST(BackendCheck, RefusesWhatItCannotRun)
{
    const OwRuleText rules[] = {{"my.xml", "<rules"}, {}};
    OwBackend backend = make_negator();
    backend.rules = rules;
    EXPECT_THAT(error_of([&] { check({.own_backend = &backend}); }),
                ContainsRegex("backend 'negator': my.xml:1"));
    backend.run = nullptr;
    EXPECT_THAT(error_of([&] { check({.own_backend = &backend}); }), ContainsRegex("`run`"));
    EXPECT_THAT(error_of([] { check({}); }), ContainsRegex("set one of"));
    const OwObserver cancel = [](const OwEvent *, void *) { return false; };
    EXPECT_THAT(error_of([&] { check({.backend = "cpu", .observer = cancel}); }),
                ContainsRegex("cancelled"));
}

TEST(Plugins, GiveClearErrors)
{
    const TempDir folder;
    std::filesystem::create_directory_symlink(binary_dir() / "tests", folder.path("plugins"));
    EXPECT_GT(play_page(read_text(source_dir() / "tests/backends/plugins.md"), folder.path(), true),
              0);
}

} // namespace
