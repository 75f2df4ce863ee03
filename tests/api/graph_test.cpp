// Building graphs in memory, walking them, and the tags of their nodes.
#include "graph_support.hpp"

#include <functional>
#include <gmock/gmock.h>

namespace
{

using testing::HasSubstr;

const OwType bool_type{.dtype = OW_BOOL}, i64_type{.dtype = OW_I64};

TEST(Builder, MakesAModelThatIsSparsifiedWalkedAndRun)
{
    const Builder b;
    const OwDim m = ow_builder_get_symbol(b, "m"), n = ow_builder_get_symbol(b, "n");
    const OwValue *a = b.input("a", f32({m, n}, OW_CSR)), *x = b.input("x", f32({n, 2}));
    const OwValue *product = add(b, "MatMul", {a, x}, {.name = "product", .tag = tag("p")});
    const double slope = 0.5;
    const OwAttr alpha{.name = "alpha", .kind = OW_ATTR_FLOAT, .floats = &slope};
    add(b, "Exp", {x});
    const Model dense =
        b.finish(add(b, "LeakyRelu", {product}, {.tag = tag("r"), .attrs = &alpha, .n_attrs = 1}));
    EXPECT_EQ(outline(dense), "sparse.ToDense:p MatMul:p LeakyRelu:r");

    const Model sparse = sparsified(dense);
    EXPECT_EQ(outline(sparse), "sparse.MatMul:p LeakyRelu:r");
    EXPECT_TRUE(gives(sparse, {"csr<f32>[1,2]{0, 2}", "f32[2,2]{1, 1, 3, -4}"}, "f32[1,2]{6, -4}"));

    const OwGraph *graph = ow_model_get_graph(sparse.get());
    const OwValue *y = ow_graph_get_output(graph, 0);
    EXPECT_EQ(own(ow_value_format_type(y)), "dense<f32>[m,2]");
    EXPECT_EQ(ow_value_get_type(y)->dims[0], m);
    EXPECT_EQ(ow_node_find_attr(ow_value_get_producer(y), "alpha")->floats[0], slope);
    const OwNode *first = ow_graph_get_first_node(graph);
    EXPECT_STREQ(ow_node_get_name(first), "product");
    EXPECT_NE(ow_node_get_rule(first), nullptr);
    EXPECT_EQ(ow_node_get_rule(ow_node_get_next(first)), nullptr);
    EXPECT_EQ(ow_node_get_input(first, 0), ow_graph_get_input(graph, 0));
    EXPECT_EQ(ow_value_count_uses(ow_node_get_output(first, 0)), 1);
    EXPECT_EQ(ow_node_get_input(first, ow_node_count_inputs(first)), nullptr);
    EXPECT_EQ(ow_graph_get_input(graph, ow_graph_count_inputs(graph)), nullptr);
    EXPECT_EQ(ow_graph_get_output(graph, ow_graph_count_outputs(graph)), nullptr);
}

TEST(Builder, TakesFormatsLaterAndGivesAReport)
{
    const Builder b;
    const Model dense = b.finish(add(b, "Relu", {b.input("a", f32({2, 2}))}, {.name = "relu"}));
    const char *const formats[] = {"a=coo", nullptr};
    OwReport *made = nullptr;
    const Model sparse = sparsified(dense, {.arguments = formats}, &made);
    const std::shared_ptr<OwReport> report(made, ow_report_free);
    EXPECT_STREQ(ow_model_get_format(sparse.get()), "builder");
    EXPECT_EQ(ow_model_get_input_type(sparse.get(), 0)->format, OW_COO);
    EXPECT_THAT(own(or_throw(ow_report_explain_values, made, "relu")), HasSubstr("coo<f32>"));
    EXPECT_THAT(own(ow_report_to_html(made)), HasSubstr("</html>"));
    bool passed = false;
    or_throw(ow_report_check, made, nullptr, &passed);
    EXPECT_TRUE(passed);
}

TEST(Builder, CopiesTheTensorOfAnAttribute)
{
    const Builder b;
    float number = 7;
    const OwView view{.type = f32({1}), .count = 1, .data = &number};
    const OwAttr value{.name = "value", .kind = OW_ATTR_TENSOR, .tensor = &view};
    const OwValue *y =
        add(b, "ConstantOfShape", {b.constant("i64[1]{2}")}, {.attrs = &value, .n_attrs = 1});
    number = 0;
    EXPECT_TRUE(gives(b.finish(y), {}, "f32[2]{7, 7}"));
}

TEST(Builder, AddsManyOutputsInOrder)
{
    enum { COUNT = 100000 };
    const Builder b;
    const OwValue *inputs[] = {b.input("a", f32({})), b.input("b", f32({}))};
    for (int i = 0; i < COUNT; i++)
        ow_builder_add_output(b, std::to_string(i).c_str(), inputs[i % 2]);
    const Model model = b.finish(inputs[0]);
    const OwGraph *graph = ow_model_get_graph(model.get());
    for (int i = 0; i <= COUNT; i++)
        ASSERT_EQ(ow_graph_get_output(graph, i), ow_graph_get_input(graph, i % 2));
    EXPECT_TRUE(or_throw(ow_model_verify, model.get()));
}

const OwGraph *branch(OwBuilder *b, const std::function<const OwValue *()> &body)
{
    ow_builder_begin_graph(b);
    ow_builder_add_output(b, nullptr, body());
    return ow_builder_end_graph(b);
}

TEST(Builder, BuildsBranchesIntoWhichReadersSinkWithTheirTags)
{
    const Builder b;
    const OwValue *a = b.input("a", f32({1, 2}, OW_CSR)), *d = b.input("d", f32({1, 2}));
    const OwValue *c = b.input("c", bool_type), *w = b.input("w", f32({2, 1}));
    const OwGraph *const branches[] = {branch(b, [&] { return a; }), branch(b, [&] {
                                           return add(b, "Neg", {d}, {.tag = tag("neg")});
                                       })};
    const OwValue *z = add(b, "If", {c}, {.tag = tag("if"), .graphs = branches, .n_graphs = 2});
    const Model model = sparsified(b.finish(add(b, "MatMul", {z, w}, {.tag = tag("p")})));
    EXPECT_EQ(outline(model), "If:if{sparse.MatMul:p}{Neg:neg MatMul:p}");
    for (const auto &[taken, y] :
         {std::pair{"bool[]{1}", "f32[1,1]{20}"}, {"bool[]{0}", "f32[1,1]{-43}"}})
        EXPECT_TRUE(
            gives(model, {"csr<f32>[1,2]{0, 2}", "f32[1,2]{3, 4}", taken, "f32[2,1]{1, 10}"}, y));
}

TEST(Builder, BuildsALoopThatCarriesASparseValue)
{
    const Builder b;
    const OwValue *a = b.input("a", f32({2, 2}, OW_CSR));
    ow_builder_begin_graph(b);
    b.input(nullptr, i64_type);
    ow_builder_add_output(b, nullptr, b.input(nullptr, bool_type));
    const OwValue *carried = b.input(nullptr, f32({2, 2}));
    ow_builder_add_output(b, nullptr, add(b, "Transpose", {carried}, {.tag = tag("t")}));
    const OwGraph *body = ow_builder_end_graph(b);
    const Model model =
        sparsified(b.finish(add(b, "Loop", {b.constant("i64[]{3}"), nullptr, a},
                                {.tag = tag("l"), .graphs = &body, .n_graphs = 1})));
    EXPECT_THAT(outline(model), testing::StartsWith("Loop:l{sparse.Transpose:t"));
    EXPECT_TRUE(gives(model, {"csr<f32>[2,2]{0, 1, 0, 0}"}, "csr<f32>[2,2]{0, 0, 1, 0}"));
}

TEST(Builder, KeepsAnUnknownOperatorWithTheGivenTypes)
{
    const Builder b;
    const OwType type = f32({3});
    const OwValue *y =
        add(b, "my.Op", {b.input("a", f32({2, 2}, OW_CSR))}, {.output_types = &type});
    EXPECT_EQ(own(ow_value_format_type(y)), "dense<f32>[3]");
    const Model model = sparsified(b.finish(y));
    EXPECT_EQ(outline(model), "sparse.ToDense my.Op");
    EXPECT_THAT(error_of([&] { (void)gives(model, {}, ""); }),
                HasSubstr("no backend supports my.Op"));
}

TEST(Builder, KeepsTheFirstErrorOfEachMisuse)
{
    using X = const OwValue *;
    using B = const Builder &;
    const RuleSet rules = shipped_rules();
    const Builder other(rules.get());
    const X foreign = other.input("x", f32({2}));
    const OwGraph *foreign_graph = branch(other, [&] { return foreign; });
    const int64_t one = 1;
    const OwAttr axis{.name = "axis", .kind = OW_ATTR_INT, .ints = &one}, twice[] = {axis, axis};
    const OwAttr empty{.name = "axis", .kind = OW_ATTR_INT};
    const OwType vector = f32({2});
    const auto choose = [](B b, std::vector<const OwGraph *> graphs) {
        add(b, "If", {b.input("c", bool_type)},
            {.graphs = graphs.data(), .n_graphs = graphs.size()});
    };
    const auto pass = [](B b, X x) { return branch(b, [&] { return x; }); };

    const std::pair<const char *, std::function<void(B, X)>> cases[] = {
        {"input 2: the value belongs to another model", [&](B b, X x) { add(b, "Add", {x, foreign}); }},
        {"output 'z': the value belongs to another", [&](B b, X) { ow_builder_add_output(b, "z", foreign); }},
        {"node 'n' (Add): Add has 2 inputs, not 1", [](B b, X x) { add(b, "Add", {x}, {.name = "n"}); }},
        {"lacks its input 1", [](B b, X x) { add(b, "Add", {nullptr, x}); }},
        {"has 1 result, not 2", [](B b, X x) { add(b, "Neg", {x}, {.n_outputs = 2}); }},
        {"needs", [](B b, X x) { add(b, "Add", {x, b.input("w", f32({3}))}); }},
        {"did you mean 'Relu'", [](B b, X x) { add(b, "ReLu", {x}); }},
        {"no operator 'sparse.Nothing'", [](B b, X x) { add(b, "sparse.Nothing", {x}); }},
        {"no operator is named", [](B b, X x) { add(b, nullptr, {x}); }},
        {"not an operator", [](B b, X x) { add(b, "Return", {x}); }},
        {"is NULL", [](B b, X) { ow_builder_add_node(b, "Neg", nullptr, 1, nullptr); }},
        {"no attribute 'axis'", [&](B b, X x) { add(b, "Neg", {x}, {.attrs = &axis, .n_attrs = 1}); }},
        {"given twice", [&](B b, X x) { add(b, "Softmax", {x}, {.attrs = twice, .n_attrs = 2}); }},
        {"lacks the pointer", [&](B b, X x) { add(b, "Softmax", {x}, {.attrs = &empty, .n_attrs = 1}); }},
        {"types are inferred", [&](B b, X x) { add(b, "Neg", {x}, {.output_types = &vector}); }},
        {"of that name already", [](B b, X) { b.input("x", f32({})); }},
        {"of that name already", [](B b, X x) { ow_builder_add_output(b, "y", x); }},
        {"needs a name", [](B b, X) { b.input(nullptr, f32({})); }},
        {"has no value", [](B b, X) { ow_builder_add_output(b, "z", nullptr); }},
        {"has no tensor", [](B b, X) { ow_builder_add_constant(b, "w", nullptr); }},
        {"symbol has no name", [](B b, X) { ow_builder_get_symbol(b, nullptr); }},
        {"negative size", [](B b, X) { b.input("w", f32({-1})); }},
        {"no symbol that this builder", [](B b, X) { b.input("w", f32({OW_DIM_UNKNOWN - 99})); }},
        {"no symbol that this builder", [](B b, X x) { b.input("w", *ow_value_get_type(add(b, "NonZero", {x}))); }},
        {"rank 13", [](B b, X) { b.input("w", {.dtype = OW_F32, .rank = 13}); }},
        {"only a sparse type has a fill", [](B b, X) { b.input("w", {.dtype = OW_F32, .fill = 1}); }},
        {"needs an element type", [](B b, X) { b.input("w", {}); }},
        {"use coo for a vector", [](B b, X) { b.input("w", f32({2}, OW_CSR)); }},
        {"ended and not begun", [](B b, X) { ow_builder_end_graph(b); }},
        {"begun and not ended", [](B b, X) { ow_builder_begin_graph(b); }},
        {"no If or Loop took it", pass},
        {"two branches", [&](B b, X x) { choose(b, {pass(b, x)}); }},
        {"graph 2 was not built", [&](B b, X x) { choose(b, {pass(b, x), foreign_graph}); }},
        {"graph 2 was not built", [&](B b, X x) { choose(b, std::vector(2, pass(b, x))); }},
        {"only If and Loop", [&](B b, X x) { add(b, "Neg", {x}, {.n_outputs = 1, .graphs = &foreign_graph, .n_graphs = 1}); }},
        {"make it an output of that graph", [](B b, X x) {
             branch(b, [&] { return x = add(b, "Neg", {x}); });
             add(b, "Neg", {x});
         }},
        {"nested more than", [](B b, X) {
             for (int i = 0; i <= OW_MAX_NESTING; i++)
                 ow_builder_begin_graph(b);
         }},
        {"made its model already", [](B b, X x) { b.finish(x); }},
    };
    for (const auto &[message, misuse] : cases) {
        const Builder b(rules.get());
        const X x = b.input("x", vector);
        misuse(b, x);
        EXPECT_THAT(error_of([&] { b.finish(add(b, "Neg", {x})); }), HasSubstr(message));
    }
}

TEST(Tags, GoToWhatIsFoldedOrReadsSizesElsewhere)
{
    const Builder b;
    const OwValue *x = b.input("x", f32({ow_builder_get_symbol(b, "n"), 2}));
    const OwValue *exp = add(b, "Exp", {x}, {.tag = tag("exp")});
    ow_builder_add_output(b, "sizes", add(b, "Shape", {exp}, {.tag = tag("s")}));
    const Model model =
        sparsified(b.finish(add(b, "Neg", {b.constant("f32[]{2}")}, {.tag = tag("folded")})));
    EXPECT_THAT(outline(model), testing::MatchesRegex("([A-Za-z]+:s ?)+"));
    const OwValue *y = ow_graph_get_output(ow_model_get_graph(model.get()), 1);
    EXPECT_EQ(text_of(own(ow_tensor_ref(ow_value_get_constant(y)))),
              text_of(parse_tensor("f32[]{-2}")));
    EXPECT_STREQ(static_cast<char *>(ow_node_get_tag(ow_value_get_producer(y))), "folded");
}

TEST(Tags, SurviveTheMergingOfIdenticalNodes)
{
    const struct {
        const char *first, *second, *expected;
    } cases[] = {{"1", "2", "Exp:1 Add"}, {nullptr, "2", "Exp:2 Add"}, {"1", nullptr, "Exp:1 Add"}};
    for (const auto &c : cases) {
        const Builder b;
        const OwValue *x = b.input("x", f32({2}));
        const OwValue *first = add(b, "Exp", {x}, {.tag = tag(c.first)});
        const OwValue *second = add(b, "Exp", {x}, {.tag = tag(c.second)});
        EXPECT_EQ(outline(sparsified(b.finish(add(b, "Add", {first, second})))), c.expected);
    }
}

TEST(Tags, FollowEachRootOfARule)
{
    const RuleSet rules = shipped_rules();
    or_throw(ow_rule_set_add_text, rules.get(), "pair.xml",
             "<rules phase='simplify'><rule name='pair'><match>Sin(x); Cos(x)</match>"
             "<emit>Sinh(x), Cosh(x)</emit></rule></rules>");
    const Builder b(rules.get());
    const OwValue *x = b.input("x", f32({2}));
    ow_builder_add_output(b, "sin", add(b, "Sin", {x}, {.tag = tag("s")}));
    EXPECT_EQ(outline(sparsified(b.finish(add(b, "Cos", {x}, {.tag = tag("c")})))),
              "Sinh:s Cosh:c");
}

} // namespace
