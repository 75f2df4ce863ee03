// A caller's operators, rules in C and backends.
#include "graph_support.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <gmock/gmock.h>
#include <set>

namespace
{

using testing::HasSubstr;

// my.Scale(x) multiplies by the factor in `data`.
bool infer_scale(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    if (node->n_inputs != 1 || node->inputs[0].type->dtype != OW_F32) {
        *fault = {OW_ERROR_MODEL, "takes one f32"};
        return false;
    }
    outputs[0] = *node->inputs[0].type;
    return true;
}

constexpr OwOperator scale{"my.Scale", 1, infer_scale};

OwBackend scaling_backend(float *factor)
{
    return {
        .abi = OW_BACKEND_ABI,
        .name = "mine",
        .supports = [](const OwNodeInfo *node) { return std::strcmp(node->op, scale.name) == 0; },
        .run =
            [](const void *, OwCall *call) {
                for (int64_t i = 0; i < call->outputs[0].count; i++)
                    static_cast<float *>(call->outputs[0].data)[i] =
                        static_cast<float *>(call->inputs[0]->data)[i] *
                        *static_cast<float *>(call->node->data);
                return true;
            },
        .data = factor};
}

RuleSet rules_with(const OwOperator &op, void *data = nullptr)
{
    RuleSet rules = shipped_rules();
    or_throw(ow_rule_set_add_operator, rules.get(), &op, data);
    return rules;
}

Model load(const std::string &text, const RuleSet &rules)
{
    const OwModelOptions options{OW_OPTIONS_VERSION, rules.get()};
    return {or_throw(ow_model_new_from_memory, text.data(), text.size(), &options), ow_model_free};
}

TEST(OwnOperator, IsTypedPassesSparsityByARuleAndRunsOnItsKernel)
{
    const RuleSet rules = rules_with(scale);
    or_throw(ow_rule_set_add_text, rules.get(), "mine.xml",
             "<rules phase='sparsify'><rule name='scale'><match>my.Scale(s: sparse)</match>"
             "<emit>sparse.WithValues(s, my.Scale(sparse.Values(s)))</emit></rule></rules>");
    const Builder b(rules.get());
    const OwValue *scaled = add(b, "my.Scale", {b.input("a", f32({1, 2}))}, {.tag = tag("s")});
    EXPECT_EQ(own(ow_value_format_type(scaled)), "dense<f32>[1,2]");
    const char *const formats[] = {"csr", nullptr};
    const Model model = sparsified(
        b.finish(add(b, "MatMul", {scaled, b.constant("f32[2]{1, 10}")})), {.arguments = formats});
    EXPECT_EQ(outline(model), "sparse.Values:s my.Scale:s sparse.WithValues:s sparse.MatMul");
    for (auto [factor, y] : {std::pair{3.0F, "f32[1]{60}"}, {-1.0F, "f32[1]{-20}"}}) {
        const OwBackend backend = scaling_backend(&factor);
        EXPECT_TRUE(gives(model, {"csr<f32>[1,2]{0, 2}"}, y, &backend));
    }
}

TEST(OwnOperator, IsKnownToAModelThatIsLoaded)
{
    const RuleSet rules = rules_with(scale);
    float factor = 2;
    const OwBackend backend = scaling_backend(&factor);
    EXPECT_TRUE(gives(load("graph(x: f32[1]) { return my.Scale(x) }", rules), {"f32[1]{4}"},
                      "f32[1]{8}", &backend));
    EXPECT_THAT(error_of([&] { load("graph(x: i32[1]) { return my.Scale(x) }", rules); }),
                HasSubstr("takes one f32"));
}

// As when a sparse type is copied, and only its format is changed.
TEST(OwnOperator, MayLeaveAFillInADenseTypeAndSoMayAView)
{
    const RuleSet rules =
        rules_with({"my.Scale", 1, [](const OwNodeInfo *node, OwType *outputs, OwFault *) {
                        *outputs = *node->inputs[0].type;
                        outputs->fill = 7;
                        return true;
                    }});
    float factor = 1, numbers[] = {0, 2};
    const OwBackend backend = scaling_backend(&factor);
    OwView view{f32({1, 2}), 2, numbers};
    view.type.fill = 7;
    const Tensor borrowed = own(or_throw(ow_tensor_new_borrowed, &view, nullptr, nullptr));
    for (const bool constant : {false, true}) {
        const Builder b(rules.get());
        const OwValue *x = b.input("x", f32({1, 2}));
        x = constant ? ow_builder_add_constant(b, nullptr, borrowed.get())
                     : add(b, "my.Scale", {x});
        EXPECT_TRUE(gives(b.finish(add(b, "sparse.ToDense", {add(b, "sparse.FromDense", {x})})),
                          {"f32[1,2]{0, 2}"}, "f32[1,2]{0, 2}", &backend))
            << constant;
    }
}

TEST(OwnBackend, IsBlamedByACheckAndNotTheRuleThatFedIt)
{
    float factor = 2;
    const OwBackend scaling = scaling_backend(&factor);
    const OwBackend wrong{
        .abi = OW_BACKEND_ABI,
        .name = "wrong",
        .supports = [](const OwNodeInfo *node) { return !std::strcmp(node->op, "sparse.MatMul"); },
        .run =
            [](const void *, OwCall *call) {
                std::fill_n(static_cast<float *>(call->outputs[0].data), call->outputs[0].count, 9);
                return true;
            }};
    const char *const formats[] = {"a=csr", nullptr};
    OwReport *made = nullptr;
    sparsified(
        load("graph(a: f32[4,4], x: f32[4]) { return MatMul(a, my.Scale(x)) }", rules_with(scale)),
        {.arguments = formats}, &made);
    const std::shared_ptr<OwReport> report(made, ow_report_free);
    const OwBackend *const backends[] = {&scaling, &wrong, nullptr};
    const OwProgramOptions program{.version = OW_OPTIONS_VERSION, .own_backends = backends};
    const OwCheckOptions options{OW_OPTIONS_VERSION, &program};
    bool passed = true;
    or_throw(ow_report_check, made, &options, &passed);
    EXPECT_FALSE(passed);
    EXPECT_THAT(own(ow_report_describe(made)),
                HasSubstr(R"("agrees_on_reference":true,"rule":null)"));
}

TEST(OwnOperator, NeedsADomainAndANewName)
{
    const RuleSet rules = rules_with(scale);
    for (const auto &[op, message] :
         {std::pair{OwOperator{"Scale", 1, infer_scale}, "needs a domain"},
          {{"my.Other", 0, infer_scale}, "a result"},
          {{"my.Other", 1, nullptr}, "`infer`"},
          {{"sparse.MatMul", 1, infer_scale}, "is taken"},
          {scale, "is taken"}})
        EXPECT_THAT(error_of([&, op = op] {
                        or_throw(ow_rule_set_add_operator, rules.get(), &op, nullptr);
                    }),
                    HasSubstr(message));
}

TEST(OwnOperator, CannotGiveAnImpossibleType)
{
    using Spoiler = void (*)(OwType &);
    Spoiler spoil = nullptr;
    const RuleSet rules = rules_with({"my.Scale", 1,
                                      [](const OwNodeInfo *node, OwType *outputs, OwFault *) {
                                          *outputs = *node->inputs[0].type;
                                          (*static_cast<Spoiler *>(node->data))(*outputs);
                                          return true;
                                      }},
                                     &spoil);
    const std::pair<Spoiler, const char *> cases[] = {
        {[](OwType &t) { t.dtype = static_cast<OwDtype>(15); }, "no such element type"},
        {[](OwType &t) { t.rank = 13; }, "rank 13"},
        {[](OwType &t) { t.format = OW_CSR; }, "two axes"},
        {[](OwType &t) { t.dims[0] = -3; }, "negative size"},
        {[](OwType &t) { t.dims[0] -= 1; }, "none of its operands has"},
        {[](OwType &t) { t.dtype = t.dims[0] < 0 ? OW_F32 : OW_U8; }, "before the run"},
    };
    float factor = 1;
    const OwBackend backend = scaling_backend(&factor);
    for (const auto &[spoiler, message] : cases) {
        spoil = spoiler;
        EXPECT_THAT(error_of([&] {
                        (void)gives(load("graph(x: f32[n]) { return my.Scale(x) }", rules),
                                    {"f32[1]{1}"}, "f32[1]{1}", &backend);
                    }),
                    HasSubstr(message));
    }
}

using Rule = std::function<bool(const OwNode *, OwBuilder *, const OwValue **, OwFault *)>;

RuleSet rules_with(const char *op, Rule &rule, OwRuleOptions options = {})
{
    RuleSet rules = shipped_rules();
    options.version = OW_OPTIONS_VERSION;
    const OwRuleFunc func = [](const OwNode *node, OwBuilder *builder, const OwValue **outputs,
                               void *data, OwFault *fault) {
        return (*static_cast<Rule *>(data))(node, builder, outputs, fault);
    };
    or_throw(ow_rule_set_add_callback, rules.get(), "mine", op, func, &rule, &options);
    return rules;
}

TEST(RuleInC, LowersAnOperatorOnImport)
{
    Rule square = [](const OwNode *node, OwBuilder *b, const OwValue **outputs, OwFault *) {
        outputs[0] = add(b, "Mul", {ow_node_get_input(node, 0), ow_node_get_input(node, 0)});
        return true;
    };
    const RuleSet rules = rules_with("my.Square", square, {.phase = "import"});
    const Builder b(rules.get());
    const Model model = b.finish(add(b, "my.Square", {b.input("x", f32({1}))}, {.tag = tag("s")}));
    EXPECT_EQ(outline(model), "Mul:s");
    EXPECT_STREQ(ow_node_get_rule(ow_graph_get_first_node(ow_model_get_graph(model.get()))),
                 "mine");
    EXPECT_TRUE(gives(model, {"f32[1]{3}"}, "f32[1]{9}"));
}

TEST(RuleInC, GivesASparseResultOrDeclinesAndIsReported)
{
    Rule rule = [](const OwNode *node, OwBuilder *b, const OwValue **outputs, OwFault *) {
        const OwNode *producer = ow_value_get_producer(ow_node_get_input(node, 0));
        add(b, "Exp", {ow_node_get_input(node, 0)});
        if (producer && std::strcmp(ow_node_get_op(producer), "sparse.ToDense") == 0) {
            const OwValue *s = ow_node_get_input(producer, 0);
            outputs[0] =
                add(b, "sparse.WithValues", {s, add(b, "Neg", {add(b, "sparse.Values", {s})})});
        }
        return true;
    };
    const RuleSet rules = rules_with("my.Neg", rule, {.assumes_finite = true, .doc = "Negates."});
    const Model dense = load("graph(a: f32[1,2]) { return my.Neg(a) }", rules);
    const char *const formats[] = {"csr", nullptr};
    EXPECT_EQ(outline(sparsified(dense)), "my.Neg");
    EXPECT_EQ(outline(sparsified(dense, {.arguments = formats, .strict = true})),
              "sparse.ToDense my.Neg");

    OwReport *made = nullptr;
    const Model sparse = sparsified(dense, {.arguments = formats}, &made);
    const std::shared_ptr<OwReport> report(made, ow_report_free);
    EXPECT_TRUE(gives(sparse, {"csr<f32>[1,2]{0, 2}"}, "csr<f32>[1,2]{0, -2}"));
    EXPECT_THAT(own(ow_report_describe(made)), HasSubstr("Negates."));
    EXPECT_THAT(own(or_throw(ow_report_explain_rule, made, "mine")), HasSubstr("my.Neg"));
    EXPECT_THAT(own(ow_rule_set_describe(rules.get())), HasSubstr("\"mine\""));
    EXPECT_THAT(own(or_throw(ow_rule_set_check, rules.get(), nullptr)), HasSubstr("\"mine\""));
    or_throw(ow_rule_set_disable, rules.get(), "mine");
    EXPECT_EQ(outline(sparsified(dense, {.arguments = formats})), "sparse.ToDense my.Neg");
}

TEST(RuleInC, IsOffIfItsNameWasDisabledEarlier)
{
    Rule declines = [](const OwNode *, OwBuilder *, const OwValue **, OwFault *) { return true; };
    const RuleSet rules = rules_with("Sin", declines);
    or_throw(ow_rule_set_disable, rules.get(), "mine");
    const OwRuleFunc removes = [](const OwNode *node, OwBuilder *, const OwValue **outputs, void *,
                                  OwFault *) {
        outputs[0] = ow_node_get_input(node, 0);
        return true;
    };
    or_throw(ow_rule_set_add_callback, rules.get(), "mine", "Cos", removes, nullptr, nullptr);
    EXPECT_EQ(outline(sparsified(load("graph(x: f32[2]) { return Cos(x) }", rules))), "Cos");
}

TEST(RuleInC, BuildsControlFlow)
{
    Rule rule = [](const OwNode *node, OwBuilder *b, const OwValue **outputs, OwFault *) {
        const OwGraph *branches[2];
        for (size_t i = 0; i < 2; i++) {
            ow_builder_begin_graph(b);
            ow_builder_add_output(b, nullptr,
                                  add(b, i ? "Neg" : "Abs", {ow_node_get_input(node, 1)}));
            branches[i] = ow_builder_end_graph(b);
        }
        if (ow_node_find_attr(node, "lower"))
            outputs[0] =
                add(b, "If", {ow_node_get_input(node, 0)}, {.graphs = branches, .n_graphs = 2});
        return true;
    };
    const RuleSet rules = rules_with("my.Pick", rule);
    const Model model =
        sparsified(load("graph(c: bool[], x: f32[]) { return my.Pick(c, x, lower=1) }", rules));
    EXPECT_TRUE(gives(model, {"bool[]{0}", "f32[]{2}"}, "f32[]{-2}"));
    EXPECT_EQ(
        outline(sparsified(load("graph(c: bool[], x: f32[]) { return my.Pick(c, x) }", rules))),
        "my.Pick");
}

TEST(RuleInC, FailsWithAnErrorOnEachMisuse)
{
    using N = const OwNode *;
    using B = OwBuilder *;
    const Builder other;
    const OwValue *foreign = other.input("x", f32({2}));
    const OwType type = f32({2});
    const auto x = [](N node) { return ow_node_get_input(node, 0); };
    const auto later = [](N node) { return ow_node_get_output(ow_node_get_next(node), 0); };
    const std::pair<const char *, std::function<const OwValue *(N, B)>> cases[] = {
        {"changes the type", [&](N n, B b) { return add(b, "IsNaN", {x(n)}); }},
        {"another model", [&](N, B) { return foreign; }},
        {"cycle", [&](N n, B) { return later(n); }},
        {"cycle", [&](N n, B b) { return add(b, "Neg", {later(n)}); }},
        {"cycle", [&](N n, B b) { return add(b, "Neg", {ow_node_get_output(n, 0)}); }},
        {"Add has 2 inputs", [&](N n, B b) { return add(b, "Add", {x(n)}); }},
        {"a graph that it has begun", [&](N, B b) { return ow_builder_add_input(b, "z", &type); }},
        {"begun and not ended", [&](N n, B b) { return ow_builder_begin_graph(b), x(n); }},
        {"cannot make a model",
         [&](N n, B b) { return ow_model_new_from_builder(b, nullptr), x(n); }},
        {"the rules loop", [&](N n, B b) { return add(b, "Sin", {add(b, "Cos", {x(n)})}); }},
    };
    Rule rule;
    const RuleSet rules = rules_with("Sin", rule);
    const Model model = load("graph(x: f32[2]) { return Exp(Sin(x)) }", rules);
    const auto error = [&] { return error_of([&] { sparsified(model); }); };
    for (const auto &[message, misuse] : cases) {
        rule = [&, misuse = misuse](N node, B b, const OwValue **outputs, OwFault *) {
            outputs[0] = misuse(node, b);
            return true;
        };
        EXPECT_THAT(error(), testing::AllOf(HasSubstr("'mine'"), HasSubstr(message)));
    }
    rule = [](N, B, const OwValue **, OwFault *) { return false; };
    EXPECT_THAT(error(), HasSubstr("gave no reason"));
    rule = [](N, B, const OwValue **, OwFault *fault) {
        return std::strcpy(fault->message, "no luck"), false;
    };
    EXPECT_THAT(error(), testing::AllOf(HasSubstr("rule 'mine' fails at"), HasSubstr("no luck")));

    EXPECT_THAT(error_of([&] { rules_with("Sinn", rule); }), HasSubstr("did you mean"));
    EXPECT_THAT(error_of([&] { rules_with("Sin", rule, {.phase = "target"}); }),
                HasSubstr("choose import"));
}

// A backend with nothing but `supports`. It takes no BSR.
struct Accepting {
    std::set<std::string> ops;
    OwBackend backend{.abi = OW_BACKEND_ABI,
                      .supports =
                          [](const OwNodeInfo *node) {
                              for (size_t i = 0; i < node->n_inputs; i++)
                                  if (node->inputs[i].type &&
                                      node->inputs[i].type->format == OW_BSR)
                                      return false;
                              return static_cast<Accepting *>(node->data)->ops.contains(node->op);
                          },
                      .data = this};
};

TEST(PassAlone, KeepsOutWhatTheBackendRefusesAndSaysSo)
{
    const Model dense =
        load("graph(a: f32[2,2], x: f32[2]) { return MatMul(Relu(a), x) }", shipped_rules());
    const char *const formats[] = {"a=csr", nullptr};
    const Accepting values{{"sparse.Values", "sparse.WithValues"}}, product{{"sparse.MatMul"}};
    OwReport *made = nullptr;
    const Model model =
        sparsified(dense, {.arguments = formats, .own_backend = &values.backend}, &made);
    const std::shared_ptr<OwReport> report(made, ow_report_free);
    EXPECT_EQ(outline(model), "sparse.Values Relu sparse.WithValues sparse.ToDense MatMul");
    EXPECT_THAT(own(ow_report_describe(made)), HasSubstr("the backend refuses its sparse.MatMul"));
    EXPECT_THAT(
        error_of([&] {
            sparsified(dense,
                       {.arguments = formats, .no_densify = true, .own_backend = &product.backend});
        }),
        HasSubstr("the backend refuses its sparse.Values"));
}

TEST(PassAlone, LetsRulesPassThroughAnOperatorThatDoesNotStay)
{
    const Accepting sddmm{{"sparse.SDDMM", "sparse.Values", "sparse.WithValues"}};
    const Model dense = load("graph(s: csr<f32>[n,n], u: f32[n,4], v: f32[4,n]) {"
                             " return Mul(sparse.ToDense(s), MatMul(u, v)) }",
                             shipped_rules());
    EXPECT_THAT(outline(sparsified(dense, {.no_densify = true, .own_backend = &sddmm.backend})),
                HasSubstr("sparse.SDDMM"));
}

TEST(PassAlone, StoresBlocksOnlyForABackendThatTakesThem)
{
    const OwType type = f32({32, 32});
    const Tensor weight = own(or_throw(ow_tensor_new, &type, 0, nullptr));
    for (int i = 0; i < 32 * 32; i++)
        static_cast<float *>(weight->view.data)[i] =
            i / 32 / 8 == i % 32 / 8 ? static_cast<float>(i + 1) : 0;
    const Builder b;
    const Model dense = b.finish(add(
        b, "MatMul", {b.input("x", f32({4, 32})), ow_builder_add_constant(b, "w", weight.get())},
        {.tag = tag("p")}));
    const Accepting product{{"sparse.MatMul"}};
    for (const auto &[backend, format] : {std::pair{&product.backend, OW_CSR}, {nullptr, OW_BSR}}) {
        const Model model = sparsified(dense, {.own_backend = backend});
        const OwNode *constant = ow_graph_get_first_node(ow_model_get_graph(model.get()));
        EXPECT_EQ(ow_value_get_type(ow_node_get_output(constant, 0))->format, format);
        EXPECT_STREQ(static_cast<char *>(ow_node_get_tag(constant)), "p");
    }
}

TEST(PassAlone, RefusesAModelWhoseOwnOperatorIsNotSupported)
{
    const Model model =
        load("graph(a: csr<f32>[2,2], x: f32[2]) { return sparse.MatMul(a, x) }", shipped_rules());
    Accepting nothing;
    EXPECT_THAT(error_of([&] { sparsified(model, {.own_backend = &nothing.backend}); }),
                HasSubstr("sparsifying cannot avoid"));
    nothing.backend.abi++;
    EXPECT_THAT(error_of([&] { sparsified(model, {.own_backend = &nothing.backend}); }),
                HasSubstr("OW_BACKEND_ABI"));
}

} // namespace
