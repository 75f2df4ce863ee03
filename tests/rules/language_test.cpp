// The front end of the rule language: what text means, and what is said of text that is wrong.
#include "support/models.hpp"
#include "support/paths.hpp"

#include "rewrite/builtins.h"
#include "rewrite/language/document.h"
#include "rules/shipped.h"

#include <gmock/gmock.h>
#include <json.h>
#include <libxml/xmlschemas.h>

namespace
{

using std::string;
using testing::HasSubstr;
using testing::StartsWith;
using Json = std::unique_ptr<json_object, decltype(&json_object_put)>;

struct Case {
    string text, expected;
};

string print(const OwExpr *expr)
{
    g_autoptr(GString) out = g_string_new(nullptr);
    ow_expr_append(out, expr);
    return out->str;
}

string join(OwExpr *const *items, size_t count, const string &separator)
{
    string text;
    for (size_t i = 0; i < count; i++)
        text += (i ? separator : "") + print(items[i]);
    return text;
}

string print(const OwRule *rule)
{
    string text = join(rule->roots, rule->n_roots, "; ");
    for (size_t i = 0; i < rule->n_conditions; i++)
        text += " where " + print(rule->conditions[i]);
    text += " => ";
    for (size_t i = 0; i < rule->emit.n_steps; i++)
        text += print(rule->emit.steps[i]) + "; ";
    return text + join(rule->emit.results, rule->emit.n_results, ", ");
}

std::vector<const OwRule *> list_rules(const RuleSet &rules)
{
    const GPtrArray *all = ow_rule_set_get_rules(rules.get());
    const auto *first = reinterpret_cast<const OwRule *const *>(all->pdata);
    return {first, first + all->len};
}

string print(const RuleSet &rules)
{
    string text;
    for (const OwRule *rule : list_rules(rules))
        text += (text.empty() ? "" : "\n") + print(rule);
    return text;
}

string file_of(const string &content)
{
    return "<rules phase=\"simplify\">" + content + "</rules>";
}

string rule_of(const string &match, const string &emit, const string &options = "name=\"r\"")
{
    return "<rule " + options + "><match><![CDATA[" + match + "]]></match><emit><![CDATA[" + emit +
           "]]></emit></rule>";
}

void add(const RuleSet &rules, const string &text, bool shipped = false)
{
    or_throw(ow_rule_set_read, rules.get(), "f", text.data(), text.size(), shipped);
}

RuleSet load(const string &text)
{
    RuleSet rules(ow_rule_set_new(), ow_rule_set_unref);
    add(rules, text);
    return rules;
}

string fault_of(const string &text)
{
    return error_of([&] { load(text); });
}

string repeat(const string &text, int count)
{
    string all;
    for (int i = 0; i < count; i++)
        all += text;
    return all;
}

TEST(Expression, GroupsAsWritten)
{
    const Case cases[] = {
        {"a +\u00a0(b * a) - (a - b)", "a + b * a - (a - b)"},
        {"((a + b) // 2) % -3", "(a + b) // 2 % -3"},
        {"(not (a < b)) or (a in [1, 2.0] and b not in [])",
         "not a < b or a in [1, 2.0] and not b in []"},
        {"(a if b else a) if a else (b if a else _)", "(a if b else a) if a else b if a else _"},
        {"-(a[0]) + (-a)[1:][:-1]", "-a[0] + (-a)[1:][:-1]"},
        {"[[i * 2 for i in a]..., 1e-5, .5, -inf, true, f16, 'a\\'\\n',]",
         "[[i * 2 for i in a]..., 1e-05, 0.5, -inf, true, f16, \"a'\\n\"]"},
        {"-9223372036854775808 # the least\n", "-9223372036854775808"},
        {"(p, _) = Split(a, axis=-1); a = p; Concat(a, b..., axis=0);",
         "(p, _) = Split(a, axis=-1); a = p; Concat(a, b..., axis=0)"},
    };
    for (const Case &c : cases)
        for (const string &text : {c.text, c.expected})
            EXPECT_EQ(print(load(file_of(rule_of("a + b", text)))), "Add(a, b) => " + c.expected);
}

TEST(Pattern, IsHeldAsCalls)
{
    const Case cases[] = {
        {"-x * 2 / (y - -0.5)", "Div(Mul(Neg(x), 2), Sub(y, -0.5))"},
        {"Relu(y = x + 1)", "Relu(y = Add(x, 1))"},
        {"(v, _) = TopK(x: csr<t>[lead..., _, 3] fill -inf, [k], axis=a?, **_)",
         "(v, _) = TopK(x: csr<t>[lead..., _, 3] fill -inf, [k], axis=a?, **_)"},
        {"Clip(x: <f32>, _, b?: scalar); a.B(x, r...: dense, s=\"t\");",
         "Clip(x: <f32>, _, b?: scalar); a.B(x, r...: dense, s=\"t\")"},
    };
    for (const Case &c : cases)
        EXPECT_EQ(print(load(file_of(rule_of(c.text, "x")))), c.expected + " => x");
}

TEST(Names, ShareASlotInAPatternAndGetANewOneInAStep)
{
    const RuleSet rules = load(file_of(rule_of("Add(x, x)", "x = Neg(x); x")));
    const OwRule *rule = list_rules(rules)[0];
    const int matched = rule->roots[0]->args[0]->slot;
    EXPECT_EQ(rule->roots[0]->args[1]->slot, matched);
    EXPECT_EQ(rule->emit.steps[0]->args[0]->args[0]->slot, matched);
    EXPECT_NE(rule->emit.results[0]->slot, matched);
    EXPECT_EQ(rule->emit.results[0]->slot, rule->emit.steps[0]->args[1]->slot);
    EXPECT_EQ(rule->n_slots, 2);
}

TEST(For, PutsInOperatorsLiteralsAndNames)
{
    EXPECT_EQ(print(load(file_of(
                  rule_of("f(x, p)", "x * p", "name='r' for='f, p in (Pow, 2), (Mul, x)'")))),
              "Pow(x, 2) => x * 2\nMul(x, x) => x * x");
}

TEST(For, TakesTheElementwiseOperatorsThatFit)
{
    const string all =
        print(load(file_of(rule_of("f(x)", "x", "name='r' for='f in elementwise'"))));
    EXPECT_THAT(all, HasSubstr("Relu(x)"));
    EXPECT_THAT(all, HasSubstr("Clip(x)"));
    for (const char *misfit : {"Add", "Cast", "Softmax"})
        EXPECT_THAT(all, testing::Not(HasSubstr(misfit)));
}

TEST(Signature, PassesOnTheAttributesThatTheTargetHas)
{
    EXPECT_EQ(print(load(file_of(R"x(
        <rule name="op"><signature>a.Leak(csr) -> dense</signature><use>LeakyRelu</use></rule>
        <rule name="fn"><signature>a.Scale(a: coo, dense) -> sparse</signature>
                        <where>rank(a) > 1</where><use>scale</use></rule>
        <function name="scale(a, b, gain)">a * b * gain</function>)x"))),
              "a.Leak(x1: csr, alpha=alpha?) => LeakyRelu(x1, alpha=alpha)\n"
              "a.Scale(a: coo, x2: dense, gain=gain?) where rank(a) > 1 => scale(a, x2, gain)");
}

TEST(Operator, IsDescribedByItsDeclaration)
{
    const string text = R"x({"phase": " Import ", "operators": [{"name": "a.B",
        "inputs": ["s: csr<t>[m, k]", "i: <i64>", "b?: <t>", "rest..."], "ignore": "debug",
        "attributes": [{"name": "by", "type": "floats", "default": [1, 2.5]},
                       {"name": "mode", "type": "string", "default": "sum"}, {"name": "k", "type": "int"}],
        "results": "dense<t>[m * 2]"}]})x";
    const RuleSet rules = load(text);
    const OwOp *op = ow_rule_set_find_op(rules.get(), "a.B");
    EXPECT_STREQ(op->inputs, "TIta*");
    EXPECT_TRUE(op->traits & OW_TRAIT_SPARSE);
    EXPECT_EQ(ow_op_find_attr(op, "by")->attr.floats[1], 2.5);
    EXPECT_STREQ(ow_op_find_attr(op, "mode")->attr.strings[0], "sum");
    EXPECT_EQ(ow_op_find_attr(op, "k")->presence, OW_ATTR_OPTIONAL);
    EXPECT_EQ(ow_op_find_attr(op, "debug")->presence, OW_ATTR_IGNORED);

    add(rules, text);
    EXPECT_EQ(ow_rule_set_get_ops(rules.get())->len, 1);
    EXPECT_THAT(error_of([&] { add(rules, file_of("<operator name='a.B'/>")); }),
                HasSubstr("already declared in another way"));
}

TEST(Errors, PointAtTheColumnThroughEscapes)
{
    const Case cases[] = {
        {"<rules phase='import'>\r\n  <rule name='r'><match>Neg(x: &lt;t&#62;)</match>\r\n"
         "\t<emit><!-- é -->x if 1 &lt; <![CDATA[2]]> else bais</emit></rule></rules>",
         "f:3:50: rule 'r': nothing binds 'bais'; bind it or fix the name\n"
         "    <emit><!-- é -->x if 1 &lt; <![CDATA[2]]> else bais</emit></rule></rules>\n"
         "                                                   ^"},
        {R"x({"phase": "import", "rules": [{"doc": "\"", "priority": 1, "name": "r", "match": "Neg(x)",
"emit": "\"\u00e9\ud83d\ude00\"\n+ xx"}]})x",
         R"x(f:2:36: rule 'r': nothing binds 'xx'; did you mean 'x'?
    "emit": "\"\u00e9\ud83d\ude00\"\n+ xx"}]}
                                       ^)x"},
    };
    for (const Case &c : cases)
        EXPECT_EQ(fault_of(c.text), c.expected);
}

TEST(Errors, SayWhatIsWrongWithAnExpression)
{
    const struct {
        string match, emit, expected;
    } cases[] = {
        {"Matmul(a, b)", "a", "unknown operator 'Matmul'; did you mean 'MatMul'?"},
        {"sparse.Value(a)", "a", "did you mean 'sparse.Values'?"},
        {"Softmax(x, axes=1)", "x", "Softmax has no attribute 'axes'; did you mean 'axis'?"},
        {"Softmax(x, axis=[1])", "x", "'axis' of Softmax has the type int"},
        {"Cast(x)", "x", "Cast always has the attribute 'to'"},
        {"Relu(x, y)", "x", "Relu takes 1 input, not 2"},
        {"Relu(x)", "Conv(x)", "Conv takes at least 2 inputs, not 1"},
        {"Relu(x)", "rnak(x)", "unknown function 'rnak'; did you mean 'rank'?"},
        {"Relu(x)", "rank(x, x)", "rank takes 1 argument, not 2"},
        {"Relu(x)", "max(x...)", "max is not an operator"},
        {"Relu(x)", "acme.Foo(x)", "unknown operator 'acme.Foo'; declare it"},
        {"Relu(x)", "If(x)", "cannot emit If"},
        {"Relu(x)", "x, x", "the match has 1 result, but the emit has 2"},
        {"Relu(x)", "(a, b) = Neg(x); a", "Neg has at most 1 result, not 2"},
        {"Relu(x)", "[i for i in x][i]", "nothing binds 'i'"},
        {"Relu(x)", "1 < x < 2", "comparisons do not chain"},
        {"Relu(x)", "x && x", "write 'and' in place of '&'"},
        {"Relu(x)", "rank(x) = 2", "write == to compare"},
        {"Relu(x)", "x; x", "results are separated by commas"},
        {"Relu(x)", "\"open", "not closed"},
        {"Relu(x)", "x \u2212 1", "U+2212"},
        {"Relu(x)", "9223372036854775808", "does not fit 64 bits"},
        {"Relu(x)", "", "but the text ends"},
        {"Relu(x", "x", "expected ',' or ')', but the text ends"},
        {"x", "x", "a match starts with an operator"},
        {"Relu(rank(x))", "x", "move rank to a where"},
        {"Relu(x: spars)", "x", "expected dense, sparse, csr"},
        {"Relu(x: dense fill 1)", "x", "only a sparse value has a fill"},
        {"Relu(x: [a..., b...])", "x", "only one name here may take the rest"},
        {"Softmax(x, axis=1, axis=2)", "x", "'axis' is given twice"},
        {"Relu(f32 = Neg(x))", "x", "'f32' is a constant"},
        {"Relu(x)", repeat("(", 100000) + "x", "nested more than 200 deep"},
        {"Relu(x)", repeat("-", 100000) + "x", "nested more than 200 deep"},
        {"Relu(x)", repeat("x + ", 100000) + "x", "nested more than 200 deep"},
        {repeat("x + ", 100000) + "x", "x", "nested more than 200 deep"},
    };
    for (const auto &c : cases)
        EXPECT_THAT(fault_of(file_of(rule_of(c.match, c.emit))), HasSubstr(c.expected));
}

TEST(Errors, SayWhatIsWrongWithAFile)
{
    const string good = rule_of("Neg(x)", "x");
    const auto where = [](const string &text) {
        return file_of("<rule name='r'><match>Neg(x)</match><where>" + text +
                       "</where><emit>x</emit></rule>");
    };
    const auto with = [](const string &options) {
        return file_of(rule_of("Neg(x)", "x", options));
    };
    string doubling = "<function name='f0(x)'>x</function>";
    for (int i = 1; i < 40; i++)
        doubling += "<function name='f" + std::to_string(i) + "(x)'>f" + std::to_string(i - 1) +
                    "(x) + f" + std::to_string(i - 1) + "(x)</function>";
    const Case cases[] = {
        {"", "not a rule file"},
        {"<model/>", "outermost element is <rules>"},
        {"<rules/>", "needs the attribute phase"},
        {"<rules phase='late'/>", "there is no phase 'late'"},
        {"<rules phase='import'>", "not well-formed XML"},
        {"<!DOCTYPE r [<!ENTITY e 'x'>]><rules phase='import'/>", "may not have a DOCTYPE"},
        {"<rules phase='import' doc='caf\xe9'/>", "f:1:31: this byte is not UTF-8"},
        {where("1 < 2"), "f:1:70: XML takes this < for the start of a tag; write &lt;"},
        {where("1 <= 2"), "write &lt;"},
        {where("1 <x"), "write &lt;"},
        {where("x: csr<f32>"), "write &lt;"},
        {where("x & x"), "write &amp;"},
        {file_of("<rul/>"), "did you mean 'rule'?"},
        {file_of("stray" + good), "holds no text of its own"},
        {file_of(good + good), "two rules named 'r'"},
        {file_of("<rule name='r' match='Neg(x)'/>"), "write 'match' as an element"},
        {file_of("<rule name='r'><match>Neg(x)</match></rule>"), "either a 'match' and an 'emit'"},
        {file_of("<rule name='r'><emit>x</emit><emit>x</emit></rule>"), "only one 'emit'"},
        {with("name='r' priorty='1'"), "did you mean 'priority'?"},
        {with("name='r' priority='1.5'"), "a whole number"},
        {with("name='r' priority='high'"), "a whole number"},
        {with("name='r' assume='nothing'"), "'assume' can only be \"finite\""},
        {with("name='a b'"), "made of letters"},
        {with("name='r' for='f, g in Sin'"), "the 'for' names 2, but this gives 1"},
        {file_of("<function name='f(x)'>g(x)</function><function name='g(x)'>f(x)</function>"),
         "ends up calling itself"},
        {file_of("<function name='f(x, x)'>x</function>"), "two parameters are named 'x'"},
        {file_of(doubling), "too large once it is written out"},
        {file_of("<operator name='Relu'/>"), "this name is reserved"},
        {file_of("<operator name='a.B'><attribute name='k' type='int' default='0.5'/></operator>"),
         "not of the type int"},
        {file_of("<operator name='a.B'><result>dense[n]</result></operator>"), "nothing binds 'n'"},
        {file_of("<operator name='a.B'><input>x</input><result>dense</result></operator>"
                 "<rule name='r'><signature>Neg(csr) -> csr</signature><use>a.B</use></rule>"),
         "declared with a result of another format"},
        {R"({"phase": "import",})", "remove this last comma"},
        {R"({"phase": "import"} {})", "not valid JSON"},
        {R"({"phase": "import" /* why */})", "JSON has no comments"},
        {R"({'phase': "import"})", "not valid JSON"},
        {R"({"phase": "import", "ph\u0061se": "simplify"})", "appears twice"},
        {R"({"phase": "import", "rule": []})", "did you mean 'rules'?"},
        {R"({"phase": 1})", "\"phase\" must be a string"},
        {R"({"phase": "import", "rules": [null]})", "must be an object"},
        {R"({"phase": "import", "rules": [{}]})", "needs the key \"name\""},
    };
    for (const Case &c : cases)
        EXPECT_THAT(fault_of(c.text), HasSubstr(c.expected)) << c.text;
}

TEST(RuleSet, TakesNothingOfABrokenFileAndNamesEachFault)
{
    const RuleSet rules = load(file_of(""));
    const string fault = error_of([&] {
        add(rules,
            file_of("<operator name='a.B'/>" + rule_of("Neg(x)", "x", "name='good'") +
                    rule_of("Neg(x)", "y", "name='one'") + rule_of("Neg(", "x", "name='two'")));
    });
    EXPECT_THAT(fault, testing::AllOf(HasSubstr("rule 'one'"), HasSubstr("rule 'two'")));
    EXPECT_EQ(print(rules), "");
    EXPECT_EQ(ow_rule_set_find_op(rules.get(), "a.B"), nullptr);
}

TEST(RuleSet, KeepsAUsersFunctionsFromShippedRules)
{
    const RuleSet rules = load(file_of("<function name='rank(x)'>7</function>"));
    add(rules, file_of(rule_of("Neg(x)", "rank(x)")));
    add(rules, file_of(rule_of("Neg(x)", "rank(x)")), true);
    EXPECT_NE(list_rules(rules)[0]->emit.results[0]->function, nullptr);
    EXPECT_NE(list_rules(rules)[1]->emit.results[0]->builtin, nullptr);
}

TEST(RuleSet, ReadsAFolderInOrderAndDisablesByName)
{
    const TempDir folder;
    folder.write("b.XML", file_of(rule_of("Neg(x)", "f(x)", "name='negate'")));
    folder.write("a.json",
                 R"x({"phase": "import", "functions": [{"name": "f(x)", "body": "x"}]})x");
    folder.write("notes.txt", "not rules");
    const RuleSet rules = load(file_of(""));
    or_throw(ow_rule_set_add_path, rules.get(), folder.path().c_str());
    or_throw(ow_rule_set_disable, rules.get(), "negate");
    EXPECT_TRUE(list_rules(rules).at(0)->disabled);
    EXPECT_THAT(error_of([&] { or_throw(ow_rule_set_disable, rules.get(), "negat"); }),
                HasSubstr("did you mean 'negate'?"));
}

TEST(RuleSet, KeepsShippedFunctionsAndAUsersApart)
{
    const RuleSet rules = load(file_of("<function name='mine(x)'>Neg(x)</function>"));
    add(rules, file_of("<function name='theirs(x)'>Abs(x)</function>"), true);
    const auto fault = [&](const char *emit, bool shipped) {
        return error_of([&] { add(rules, file_of(rule_of("Sin(x)", emit)), shipped); });
    };
    EXPECT_EQ(fault("mine(x)", false), "");
    EXPECT_EQ(fault("theirs(x)", true), "");
    EXPECT_THAT(fault("theirs(x)", false), HasSubstr("'theirs' is private to the shipped rules"));
    EXPECT_THAT(fault("mine(x)", true), HasSubstr("unknown function 'mine'"));
}

TEST(RuleSet, DisablesAnImportRuleBeforeItIsAdded)
{
    const RuleSet imports = load(file_of("")), rules = load(file_of(""));
    or_throw(ow_rule_set_add_shipped, imports.get(), "import/");
    or_throw(ow_rule_set_disable, rules.get(), list_rules(imports).front()->name);
    or_throw(ow_rule_set_add_shipped, rules.get(), "import/");
    EXPECT_TRUE(list_rules(rules).front()->disabled);
    EXPECT_FALSE(list_rules(rules).back()->disabled);
}

TEST(Encodings, MeanTheSame)
{
    const string body = file_of(rule_of("a.B(x, s=\"é\")", "x"));
    const Case cases[] = {
        {"\xef\xbb\xbf\n<?xml version='1.0'?>", "UTF-8"},
        {"<?xml version='1.0' encoding='UTF-16'?>", "UTF-16"},
        {"<?xml version='1.0' encoding='UTF-8'?>", "UTF-16BE"},
        {"<?xml version='1.0' encoding='windows-1252'?>", "CP1252"},
    };
    for (const Case &c : cases) {
        gsize size = 0;
        g_autofree char *bytes = g_convert((c.text + body).c_str(), -1, c.expected.c_str(), "UTF-8",
                                           nullptr, &size, nullptr);
        EXPECT_EQ(print(load(string(bytes, size))), print(load(body))) << c.expected;
    }
}

TEST(Damage, GivesAnErrorWithAPlaceOrLoads)
{
    for (const char *name : {"propagate.json", "reassociate.xml", "wrong.xml"}) {
        const string text = read_text(source_dir() / "examples/rules" / name);
        for (size_t i = 1; i + 2 < text.size(); i++) {
            EXPECT_THAT(fault_of(text.substr(0, i)), StartsWith("f:")) << name << " cut at " << i;
            for (const char damage : string("<\"\\([ ")) {
                string damaged = text;
                damaged[i] = damage;
                EXPECT_THAT(fault_of(damaged), testing::AnyOf("", StartsWith("f:")));
            }
        }
    }
}

TEST(Lint, FindsRulesThatNeverFire)
{
    const auto after = [](const string &first, const string &second) {
        return rule_of(first, "x", "name='first'") + rule_of(second, "x");
    };
    const auto where = [](const string &text) {
        return "<rule name='r'><match>Neg(x: [n])</match><where>" + text +
               "</where><emit>x</emit></rule>";
    };
    const Case cases[] = {
        {rule_of("Add(x: dense, x: sparse)", "x"), "contradicts the earlier constraint on 'x'"},
        {rule_of("Add(x: [2], x: [2, n])", "x"), "contradicts"},
        {rule_of("MatMul(x: [2, 3], y: [4, 5])", "x"), "can never fire: MatMul"},
        {rule_of("Neg(Identity(x))", "x"), "each Identity is removed"},
        {where("n > 1 and n > n"), "always false"},
        {where("1 >= 2"), "always false"},
        {after("Add(x, y)", "Add(x: csr, Neg(z))"), "'first' (f:1) shadows it"},
        {after("Softmax(x: sparse, **_)", "Softmax(x: csr[m, 2], axis=1)"), "shadows it"},
        {after("Add(x, x)", "Add(x, y)"), ""},
        {after("Add(x, 1)", "Add(x, 2)"), ""},
        {after("Softmax(x)", "Softmax(x, axis=0)"), ""},
        {after("Neg(x: sparse)", "Neg(x: sparse fill c)"), ""},
        {after("Clip(x, low)", "Clip(x, low?)"), ""},
        {rule_of("Neg(x)", "x", "name='first'") + rule_of("Neg(x)", "x", "name='r' priority='1'"),
         "rule 'first' can never fire"},
        {where("n >= n and 2 != 3") + rule_of("Neg(x: [n])", "x", "name='rest'"), ""},
    };
    for (const Case &c : cases) {
        g_autoptr(GPtrArray) found = ow_rule_set_find_dead_rules(load(file_of(c.text)).get());
        ASSERT_EQ(found->len, !c.expected.empty()) << c.text;
        EXPECT_THAT(found->len ? static_cast<char *>(found->pdata[0]) : "", HasSubstr(c.expected));
    }
}

// The schemas.

bool fits_xsd(const string &text)
{
    const string path = source_dir() / "docs/schemas/rules.xsd";
    xmlSchemaParserCtxt *parser = xmlSchemaNewParserCtxt(path.c_str());
    xmlSchema *schema = xmlSchemaParse(parser);
    xmlSchemaValidCtxt *validator = xmlSchemaNewValidCtxt(schema);
    xmlSchemaSetValidStructuredErrors(
        validator, [](void *, auto *) {}, nullptr);
    xmlDoc *document =
        xmlReadMemory(text.data(), static_cast<int>(text.size()), "f", nullptr, XML_PARSE_NONET);
    const bool fits = xmlSchemaValidateDoc(validator, document) == 0;
    xmlFreeDoc(document);
    xmlSchemaFreeValidCtxt(validator);
    xmlSchemaFree(schema);
    xmlSchemaFreeParserCtxt(parser);
    return fits;
}

std::vector<json_object *> items_of(json_object *value)
{
    if (!json_object_is_type(value, json_type_array))
        return value ? std::vector{value} : std::vector<json_object *>{};
    std::vector<json_object *> items(json_object_array_length(value));
    for (size_t i = 0; i < items.size(); i++)
        items[i] = json_object_array_get_idx(value, i);
    return items;
}

// Knows the keywords that the schema uses.
bool fits(json_object *value, json_object *schema, json_object *root)
{
    const auto keyword = [&](const char *name) { return json_object_object_get(schema, name); };
    const auto holds = [&](const char *name, long least, long most, auto test) {
        const long count = std::ranges::count_if(items_of(keyword(name)), test);
        return !keyword(name) || (count >= least && count <= most);
    };
    if (keyword("$ref")) {
        json_object *target = nullptr;
        json_pointer_get(root, json_object_get_string(keyword("$ref")) + 1, &target);
        return target && fits(value, target, root);
    }
    const char *text = json_object_get_string(value);
    const bool is_object = json_object_is_type(value, json_type_object);
    const string type = json_type_to_name(json_object_get_type(value));
    bool fine = holds("type", 1, 9, [&](json_object *wanted) {
        const string name = json_object_get_string(wanted);
        return name == type || (type == "int" && name == "integer") ||
               (name == "number" && (type == "int" || type == "double"));
    });
    fine &= holds("enum", 1, 1, [&](json_object *one) { return json_object_equal(one, value); });
    fine &= holds("oneOf", 1, 1, [&](json_object *one) { return fits(value, one, root); });
    fine &= holds("required", 0, 0, [&](json_object *key) {
        return is_object && !json_object_object_get(value, json_object_get_string(key));
    });
    fine &= holds("pattern", 1, 1, [&](json_object *pattern) {
        return g_regex_match_simple(json_object_get_string(pattern), text, {}, {});
    });
    if (keyword("items") && type == "array")
        for (json_object *item : items_of(value))
            fine &= fits(item, keyword("items"), root);
    if (keyword("properties") && is_object) {
        json_object_object_foreach(value, key, member)
        {
            json_object *property = json_object_object_get(keyword("properties"), key);
            fine &= property ? fits(member, property, root) : !keyword("additionalProperties");
        }
    }
    return fine;
}

bool fits_json_schema(const string &text)
{
    const string schema_text = read_text(source_dir() / "docs/schemas/rules.schema.json");
    const Json schema(json_tokener_parse(schema_text.c_str()), json_object_put);
    const Json value(json_tokener_parse(text.c_str()), json_object_put);
    return fits(value.get(), schema.get(), schema.get());
}

json_object *to_json(const OwItem *item)
{
    const string name = item->field->name;
    if (name == "priority")
        return json_tokener_parse(item->value.text);
    if (!item->field->fields || name == "ignore")
        return json_object_new_string((item->first ? item->first : item)->value.text);
    json_object *object = json_object_new_object();
    for (const OwItem *child = item->first; child; child = child->next) {
        const char *key = child->field->json_name;
        const bool repeats = child->field->flags & OW_FIELD_REPEATS;
        if (!json_object_object_get(object, key))
            json_object_object_add(object, key, repeats ? json_object_new_array() : to_json(child));
        if (repeats)
            json_object_array_add(json_object_object_get(object, key), to_json(child));
    }
    return object;
}

string to_json(const string &text)
{
    g_auto(OwRuleSource) source = {};
    or_throw(ow_rule_source_init, &source, "f", text.data(), text.size());
    const Json json(to_json(or_throw(ow_document_read, &source)), json_object_put);
    return json_object_to_json_string(json.get());
}

TEST(Schemas, AcceptEveryShippedFileInBothContainers)
{
    std::vector<Case> files;
    for (const OwRuleText *file = ow_shipped_rules; file->name; file++)
        files.push_back({file->text, file->name});
    for (const auto &entry : std::filesystem::directory_iterator(source_dir() / "examples/rules"))
        files.push_back({read_text(entry.path()), entry.path()});
    for (const auto &[text, name] : files) {
        EXPECT_TRUE(text[0] == '{' ? fits_json_schema(text) : fits_xsd(text)) << name;
        EXPECT_TRUE(fits_json_schema(to_json(text))) << name;
    }
}

TEST(Schemas, RefuseWhatTheLoaderRefuses)
{
    for (const string &text : {string("<rules phase='late'/>"), file_of("<rule name='r'/>"),
                               file_of(rule_of("Neg(x)", "x", "name='r' assume='x'"))})
        EXPECT_FALSE(fits_xsd(text)) << text;
    for (const char *text : {R"({"phase": "late"})", R"({"phase": "import", "rule": []})",
                             R"({"phase": "import", "rules": [{"name": "r", "emit": "x"}]})"})
        EXPECT_FALSE(fits_json_schema(text)) << text;
}

TEST(Containers, GiveTheShippedRulesOneMeaning)
{
    const RuleSet as_xml = load(file_of("")), as_json = load(file_of(""));
    for (const OwRuleText *file = ow_shipped_rules; file->name; file++) {
        if (g_str_has_prefix(file->name, "simplify/") ||
            g_str_has_prefix(file->name, "sparsify/")) {
            add(as_xml, file->text);
            add(as_json, to_json(file->text));
        }
    }
    EXPECT_GT(list_rules(as_xml).size(), 100);
    EXPECT_EQ(print(as_json), print(as_xml));
}

TEST(Reference, ListsEveryBuiltin)
{
    const string page = read_text(source_dir() / "docs/rules.md");
    for (const OwBuiltin *builtin = ow_builtins; builtin->name; builtin++)
        EXPECT_NE(page.find(string("| `") + builtin->usage + "`"), string::npos) << builtin->usage;
}

} // namespace
