// The matcher, the evaluator and the driver, with rules that exist only here.
#include "support/models.hpp"

#include "rewrite/native.h"

#include <gmock/gmock.h>

namespace
{

using std::string;
using testing::HasSubstr;

string rule(const string &match, const string &emit, const string &where = "",
            const string &attributes = "name='r'")
{
    return "<rule " + attributes + "><match><![CDATA[" + match + "]]></match>" +
           (where.empty() ? "" : "<where><![CDATA[" + where + "]]></where>") + "<emit><![CDATA[" +
           emit + "]]></emit></rule>";
}

RuleSet sparsify_rules(const string &rules)
{
    return parse_rules("<rules phase='sparsify'>" + rules + "</rules>");
}

OwRewriteOptions sparsify_options()
{
    OwRewriteOptions options = {};
    options.phase = OW_PHASE_SPARSIFY;
    options.min_sparsity = 0.5;
    return options;
}

string rewrite(const RuleSet &rules, const string &graph,
               const OwRewriteOptions &options = sparsify_options())
{
    const Model model = parse_model(graph);
    or_throw(ow_rewrite, model.get(), rules.get(), &options, nullptr);
    return canonical_text(model.get());
}

struct Case {
    const char *name;
    string rules;
    string inputs, before, after; // An empty `after` means unchanged.
};

const string vectors = "x: f32[n], z: f32[n]";

std::vector<Case> matching_cases()
{
    return {
        {"CommutativeBothWays", rule("Mul(Neg(a), b)", "-(a * b)"), vectors, "y = Mul(z, Neg(x))",
         "y = Neg(Mul(x, z))"},
        {"NotCommutative", rule("Sub(Neg(a), b)", "-(a + b)"), vectors, "y = Sub(z, Neg(x))", ""},
        {"NameTwiceIsOneValue", rule("a + a", "a * 2"), vectors, "y = Sub(Add(x, x), Add(x, z))",
         "y = Sub(Mul(x, 2.0), Add(x, z))"},
        {"NumberWithinRounding", rule("a * 0.1", "a / 10"), vectors,
         "y = Add(Mul(x, 0.1), Mul(z, 0.10001))", "y = Add(Div(x, 10.0), Mul(z, 0.10001))"},
        {"NumberThatRaisesRank", rule("a * 1", "a"), vectors, "y = Mul(x, f32[1,1]{1})", ""},
        {"OmittedAttributeIsDefault", rule("LeakyRelu(a)", "Relu(a)"), vectors,
         "y = Add(LeakyRelu(x, alpha=0.01), LeakyRelu(z, alpha=0.5))",
         "y = Add(Relu(x), LeakyRelu(z, alpha=0.5))"},
        {"UnmentionedForeignAttribute", rule("com.acme.F(a)", "a"), vectors,
         "y = com.acme.F(x, mode=1)", ""},
        {"RestOfAttributes", rule("Elu(a, **rest)", "LeakyRelu(a, **rest)"), vectors,
         "y = Elu(x, alpha=0.25)", "y = LeakyRelu(x, alpha=0.25)"},
        {"OptionalInput", rule("Clip(a, low, high?)", "Max(a, low)", "not present(high)"), vectors,
         "y = Add(Clip(x, 0.0), Clip(z, 0.0, 1.0))", "y = Add(Max(x, 0.0), Clip(z, 0.0, 1.0))"},
        {"Variadic", rule("Max(a, b, c, more...)", "Max(Max(a, b), c, more...)"), vectors,
         "y = Max(x, z, 1.0, 2.0)", "y = Max(Max(Max(x, z), 1.0), 2.0)"},
        {"UnprovedCondition", rule("Relu(a: [k])", "Abs(a)", "not k == 4"), vectors, "y = Relu(x)",
         ""},
        {"ProvedOnSymbols", rule("Relu(a: [k])", "Abs(a)", "k + 1 > k and 2 * k >= k"), vectors,
         "y = Relu(x)", "y = Abs(x)"},
        {"SizesMustBeProvedEqual", rule("Sub(a: [k], b: [k])", "a + b"),
         "x: f32[n], z: f32[n], w: f32[m]", "y = Mul(Sub(x, z), Sub(x, w))",
         "y = Mul(Add(x, z), Sub(x, w))"},
        {"HeldBackByAnotherReader", rule("Exp(Log(a))", "a"), vectors,
         "l = Log(x); y = Add(Exp(l), l)", ""},
        {"HeldBackThroughACheapNode", rule("Exp(Transpose(Log(a)))", "Transpose(a)"), vectors,
         "t = Transpose(Log(x)); y = Add(Exp(t), t)", ""},
        {"SharedAllowed", rule("Exp(Log(a))", "a", "", "name='r' shared='allow'"), vectors,
         "l = Log(x); y = Add(Exp(l), l)", "y = Add(x, Log(x))"},
        {"ReusedByName", rule("Exp(l = Log(a))", "l + a"), vectors,
         "l = Log(x); y = Sub(Exp(l), l)", "l = Log(x); y = Sub(Add(l, x), l)"},
        {"ReleasedWhenTheReaderGoes",
         rule("Exp(Log(a))", "a", "", "name='a' priority='1'") + rule("Sub(a, Sin(b))", "a"),
         vectors, "l = Log(x); y = Sub(Exp(l), Sin(l))", "y = Identity(x)"},
        {"ReaderInABranchHoldsBack", rule("Exp(Log(a))", "a"), "x: f32[n], c: bool[]",
         "l = Log(x); e = Exp(l); y = If(c) { return l } else { return e }", ""},
        {"SeveralRoots", rule("Sin(a); Cos(a)", "t = Tan(a); t * 2, t * 3"), vectors,
         "y = Sub(Sub(Sin(x), Cos(x)), Cos(z))",
         "t = Tan(x); y = Sub(Sub(Mul(t, 2.0), Mul(t, 3.0)), Cos(z))"},
        {"SeveralRootsFormNoCycle", rule("Sub(a, b); Div(a, c)", "t = b + c; t, t"), vectors,
         "y = Div(x, Exp(Sub(x, z)))", ""},
        {"PriorityBeforePosition",
         rule("Sin(a)", "Tan(a)", "", "name='low'") +
             rule("Cos(Sin(a))", "Abs(a)", "", "name='high' priority='1'"),
         vectors, "y = Cos(Sin(x))", "y = Abs(x)"},
        {"ProducersFirst", rule("Cos(Sin(a))", "Abs(a)", "", "name='a'") + rule("Sin(a)", "Tan(a)"),
         vectors, "y = Cos(Sin(x))", "y = Cos(Tan(x))"},
    };
}

std::vector<Case> emitting_cases()
{
    const string matrix = "a: csr<f32>[m,k], x: f32[k,2]";
    return {
        {"NumberTakesTheOperandsType", rule("Neg(a)", "0 - a"), "x: i32[n]", "y = Neg(x)",
         "y = Sub(i32[]{0}, x)"},
        {"FractionIsNoInteger", rule("Neg(a)", "a * 0.5"), "x: i32[n]", "y = Neg(x)", ""},
        {"SymbolicList", rule("Flatten(a: [b, h, w])", "Reshape(a, [b, h * w])"), "x: f32[n,2,3]",
         "y = Flatten(Relu(x))", "y = Reshape(Relu(x), Concat(Shape(x, end=1), [6], axis=0))"},
        {"ListArithmetic",
         rule("Transpose(Transpose(a, perm=p), perm=q)", "Transpose(a, perm=[p[i] for i in q])"),
         "x: f32[2,3,4]", "y = Transpose(Transpose(x, perm=[1,2,0]), perm=[0,2,1])",
         "y = Transpose(x, perm=[1,0,2])"},
        {"SparseThroughToDense", rule("MatMul(s: csr, d: dense)", "sparse.MatMul(s, d)"), matrix,
         "y = MatMul(sparse.ToDense(a), x)", "y = sparse.MatMul(a, x)"},
        {"OtherFormat", rule("MatMul(s: coo, d)", "sparse.MatMul(s, d)"), matrix,
         "y = MatMul(sparse.ToDense(a), x)", ""},
        {"DenseIsNeverToDense", rule("Relu(d: dense)", "Abs(d)"), matrix,
         "y = Relu(sparse.ToDense(a))", ""},
        {"FillIsComputed",
         rule("Exp(s: csr fill c)", "sparse.WithValues(s, Exp(sparse.Values(s)), fill=Exp(c))") +
             rule("MatMul(s: csr, d)", "sparse.MatMul(s, d)", "", "name='only-fill-0'"),
         matrix, "y = MatMul(Exp(sparse.ToDense(a)), x)",
         "y = MatMul(sparse.ToDense(sparse.WithValues(a, Exp(sparse.Values(a)), fill=1.0)), x)"},
        {"PrunedWeight", rule("MatMul(d, w: sparse)", "sparse.MatMul(d, w)"), "x: f32[n,2]",
         "y = MatMul(MatMul(x, f32[2,2]{0, -0.0, 3, 4}), f32[2,2]{0, 2, 3, 4})",
         "y = MatMul(sparse.MatMul(x, csr<f32>[2,2]{0, 0, 3, 4}), f32[2,2]{0, 2, 3, 4})"},
        {"DeclaredOperator",
         "<operator name='com.acme.Twice'><input>a: [k]</input>"
         "<result>dense&lt;f32>[2 * k]</result></operator>" +
             rule("Concat(a, a, axis=0)", "com.acme.Twice(a)"),
         "x: f32[3]", "y = Shape(Concat(x, x, axis=0))", "y = Identity([6])"},
    };
}

std::vector<Case> settling_cases()
{
    const string none = rule("com.acme.None(a)", "a");
    return {
        {"LargeBroadcastIsNotFolded", none, "", "y = Expand(1.0, [1000, 1000])", ""},
        {"FailingNodeIsNotFolded", none, "", "y = Gather(f32[2]{1, 2}, Cast(7.0, to=i64))",
         "y = Gather(f32[2]{1, 2}, 7)"},
        {"OpaqueNodesAreNotMerged", none, vectors, "y = Add(com.acme.Noise(x), com.acme.Noise(x))",
         ""},
        {"ShapeKeepsNothingAlive", none, "x: f32[n,1], z: f32[1,m]", "y = Shape(Add(x, z))",
         "y = Concat(Shape(x, end=1), Shape(z, start=1, end=2), axis=0)"},
        {"ShapeOfABroadcast", none, "x: f32[n], z: f32[m]", "y = Shape(Add(x, z))",
         "s = Shape(x, end=1); y = Where(Equal(s, [1]), Shape(z, end=1), s)"},
        {"ConstantCondition", none, vectors,
         "y = If(false) { return Sin(x) } else { return Cos(x) }", "y = Cos(x)"},
        {"BranchThatDoesNotFit", none, "x: f32[2], z: f32[3], c: bool[]",
         "y = If(c) { return Add(x, z) } else { return x }", ""},
        {"InvariantLeavesTheLoop", none, "x: f32[n], z: f32[n], t: i64[]",
         "y = Loop(t, _, x) graph(i, c, v) { return c, Add(v, Exp(z)) }",
         "e = Exp(z); y = Loop(t, _, x) graph(i, c, v) { return c, Add(v, e) }"},
        {"GrowingCarriedValue", none, "x: f32[2], t: i64[]",
         "y = Loop(t, _, x) graph(i, c, v) { return c, Concat(v, Cast(Shape(v), to=f32), axis=0) }",
         ""},
    };
}

using Engine = testing::TestWithParam<Case>;

TEST_P(Engine, Rewrites)
{
    const Case &c = GetParam();
    const auto graph = [&](const string &body) {
        return "graph(" + c.inputs + ") { " + body + "; return y }";
    };
    // Identity only lets a case name an input or a constant as its result.
    const bool bare = c.after.starts_with("y = Identity");
    const string expected = graph(c.after.empty() ? c.before : c.after);
    EXPECT_EQ(rewrite(sparsify_rules(c.rules), graph(c.before)),
              bare ? rewrite(sparsify_rules(""), expected) : canonical_text(expected));
}

string name_of(const testing::TestParamInfo<Case> &info)
{
    return info.param.name;
}

INSTANTIATE_TEST_SUITE_P(Matching, Engine, testing::ValuesIn(matching_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Emitting, Engine, testing::ValuesIn(emitting_cases()), name_of);
INSTANTIATE_TEST_SUITE_P(Settling, Engine, testing::ValuesIn(settling_cases()), name_of);

const char *const sine = "graph(x: f32[4]) { y = Sin(x) @wave; return y }";

TEST(Driver, NamesRulesThatLoop)
{
    const RuleSet rules = sparsify_rules(rule("Sin(a)", "Cos(a)", "", "name='there'") +
                                         rule("Cos(a)", "Sin(a)", "", "name='back'"));
    EXPECT_THAT(error_of([&] { rewrite(rules, sine); }),
                AllOf(HasSubstr("loop"), HasSubstr("'there'"), HasSubstr("'back'")));
}

TEST(Driver, RefusesAChangeOfType)
{
    for (const char *emit : {"Cast(a, to=i32)", "Unsqueeze(a, [0])", "Concat(a, a, axis=0)"})
        EXPECT_THAT(
            error_of([&] { rewrite(sparsify_rules(rule("Sin(a)", emit)), sine); }),
            AllOf(HasSubstr("rule 'r'"), HasSubstr("'wave'"), HasSubstr("changes the type")));
}

TEST(Driver, StrictLeavesOutAssumptions)
{
    const RuleSet rules = sparsify_rules(rule("Sin(a)", "Cos(a)", "", "name='r' assume='finite'"));
    OwRewriteOptions options = sparsify_options();
    EXPECT_THAT(rewrite(rules, sine, options), HasSubstr("Cos"));
    options.strict = true;
    EXPECT_THAT(rewrite(rules, sine, options), HasSubstr("Sin"));
}

TEST(Driver, UsersRuleComesBeforeAShippedOne)
{
    const string shipped = "<rules phase='sparsify'>" + rule("Sin(a)", "Cos(a)") + "</rules>";
    const string own =
        "<rules phase='sparsify'>" + rule("Sin(a)", "Tan(a)", "", "name='own'") + "</rules>";
    const RuleSet rules(ow_rule_set_new(), ow_rule_set_unref);
    or_throw(ow_rule_set_read, rules.get(), "a.xml", shipped.data(), shipped.size(), true);
    or_throw(ow_rule_set_read, rules.get(), "b.xml", own.data(), own.size(), false);
    EXPECT_THAT(rewrite(rules, sine), HasSubstr("Tan"));
}

TEST(Driver, HandsOnNameTagAndHistory)
{
    const RuleSet rules = sparsify_rules(rule("Sin(a)", "Cos(a)", "", "name='first'") +
                                         rule("Cos(a)", "Tan(a)", "", "name='second'"));
    const Model model = parse_model(sine);
    int tag = 0;
    model->graph->first->tag = &tag;
    const OwRewriteOptions options = sparsify_options();
    or_throw(ow_rewrite, model.get(), rules.get(), &options, nullptr);
    const OwNode *node = model->graph->first;
    EXPECT_STREQ(node->name, "wave");
    EXPECT_EQ(node->tag, &tag);
    EXPECT_STREQ(node->history->rule, "second");
    EXPECT_STREQ(node->history->previous->rule, "first");
    EXPECT_STREQ(node->history->previous->op, "Sin");
}

TEST(Driver, RewritesADeepChainWithoutRecursion)
{
    enum { DEPTH = 100000 };
    const Model model = parse_model("graph(x: f32[n]) { return x }");
    OwValue *value = model->graph->results->in[0];
    for (int i = 0; i < DEPTH; i++)
        value = or_throw(ow_graph_add_op, model->graph, OW_OP_NEG, &value, 1, nullptr);
    ow_graph_set_results(model->graph, &value, 1);
    const OwRewriteOptions options = sparsify_options();
    size_t count = 0;
    or_throw(ow_rewrite, model.get(), sparsify_rules(rule("Neg(Neg(a))", "a")).get(), &options,
             &count);
    EXPECT_EQ(count, DEPTH / 2);
    EXPECT_EQ(model->graph->first, nullptr);
}

TEST(Native, WhatADecliningRuleBuiltIsTakenBack)
{
    const auto halve_vectors = [](OwRewrite *rewrite, void *, OwError **error) {
        ow_rewrite_bind_value(rewrite, "a", ow_rewrite_get_node(rewrite)->in[0]);
        OwValue *half = ow_rewrite_emit(rewrite, nullptr, "a / 2", error);
        if (!half || half->fact.type.rank != 1)
            return half ? OW_DECLINED : OW_FAILED;
        ow_rewrite_bind_value(rewrite, "half", half);
        return ow_rewrite_finish(rewrite, "Cos(half)", error);
    };
    const RuleSet rules(ow_rule_set_new(), ow_rule_set_unref);
    ow_rule_set_add_native(rules.get(), OW_PHASE_SPARSIFY, "halve", "Sin", 0, halve_vectors,
                           nullptr, "");
    const string inputs = "graph(x: f32[2], z: f32[2,2]) ";
    EXPECT_EQ(rewrite(rules, inputs + "{ y = Add(Sin(x), Sin(z)); return y }"),
              canonical_text(inputs + "{ y = Add(Cos(Div(x, 2.0)), Sin(z)); return y }"));
}

TEST(Misses, NameThePartThatFailed)
{
    const auto reason = [](const string &text) {
        const Model model =
            parse_model("graph(x: f32[n]) { y = Elu(Sin(x), alpha=2.0); return y }");
        const OwRewriteOptions options = sparsify_options();
        g_autoptr(GArray) misses =
            ow_rewrite_find_misses(model.get(), sparsify_rules(text).get(), &options, "r", nullptr);
        return string(misses->len == 1 ? g_array_index(misses, OwMiss, 0).reason : "");
    };
    EXPECT_THAT(reason(rule("Elu(a)", "a")), HasSubstr("leaves out `alpha`"));
    EXPECT_THAT(reason(rule("Elu(Cos(a), **_)", "a")), HasSubstr("`Cos(a)` does not match"));
    EXPECT_THAT(reason(rule("Elu(a, alpha=k)", "a", "k > 3")), HasSubstr("is false: k is 2"));
    EXPECT_THAT(reason(rule("Elu(a: [k], **_)", "a", "k > 3")), HasSubstr("cannot be proved"));
    EXPECT_THAT(reason(rule("Elu(a: [k], **_)", "LeakyRelu(a, alpha=1 / k)")),
                HasSubstr("the emit needs `1 / k`"));
}

} // namespace
