// `openwork rules`, as an author runs it.
#include "support/command.hpp"
#include "support/paths.hpp"

#include <glib.h>
#include <gmock/gmock.h>

namespace
{

using std::string;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

Outcome run_on_examples(const string &line)
{
    return run_in(source_dir() / "examples/rules", "openwork rules " + line);
}

Outcome check(const string &rule, const string &options = "")
{
    const TempDir folder;
    folder.write("r.xml", "<rules phase='sparsify'><function name='minus(a, b)'>-b + a</function>"
                          "<rule name='r'" +
                              rule + "</rule></rules>");
    return run_in(folder.path(), "openwork rules check r.xml" + options);
}

string rule_of(const string &match, const string &emit, const string &more = "")
{
    return "><match><![CDATA[" + match + "]]></match><emit>" + emit + "</emit>" + more;
}

TEST(RulesCheck, PassesEveryShippedRule)
{
    const Outcome outcome = run_on_examples("check");
    EXPECT_EQ(outcome.status, 0) << outcome.text;
    EXPECT_THAT(outcome.text,
                testing::ContainsRegex("^[1-9][0-9]+ rules passed, 0 failed, 0 unch"));
}

TEST(RulesCheck, CatchesCosAndNotSin)
{
    const Outcome outcome = run_on_examples("check wrong.xml");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.text, AllOf(HasSubstr("wrong for f = Cos"), Not(HasSubstr("Sin")),
                                    HasSubstr("x = csr<f32>[1,1]{}")));
    EXPECT_EQ(run_on_examples("check reassociate.xml").status, 0);
}

TEST(RulesCheck, FindsTheFaultsThatHideInCorners)
{
    const string finite = " assume='finite'";
    const struct {
        const char *corner;
        string rule;
    } cases[] = {
        {"negative numbers", finite + rule_of("Abs(x)", "x")},
        {"fractions", finite + rule_of("Floor(x)", "Ceil(x)")},
        {"integers", finite + rule_of("x / 2 * 2", "x")},
        {"NaN", rule_of("x - x", "Expand(like(0, x), Shape(x))")},
        {"stored zeros", rule_of("Cast(x: csr, to=bool)",
                                 "v = sparse.Values(x); "
                                 "sparse.WithValues(x, Expand(const(1, bool), Shape(v)))")},
        {"empty rows", finite + rule_of("ReduceMax(x: csr<f32>[m, k], [1])",
                                        "sparse.Pool(x, Expand(0.0, [k, 1]), op='max')")},
        {"size 0", rule_of("ReduceProd(x: <i64>[n] * 0)", "[0]")},
        {"broadcasting",
         finite + rule_of("Mul(s: csr, x: dense)",
                          "sparse.WithValues(s, sparse.Values(s) * sparse.Sample(s, x))")},
        {"attributes", rule_of("LeakyRelu(x, **_)", "LeakyRelu(x)")},
        {"a fill", rule_of("Neg(s: csr fill c)", "sparse.WithValues(s, -sparse.Values(s))")},
        {"permutations", rule_of("Transpose(Transpose(x: [n, n, n], perm=p), perm=p)", "x")},
        {"the second root", rule_of("Sin(x); Cos(x)", "Sin(x), Sin(x)")},
        {"a format", "><signature>Sub(csr, dense) -> csr</signature><use>minus</use>"},
        {"a loop", rule_of("a + b", "b + a")},
        {"an expectation",
         rule_of("a.Twice(x)", "x * x", "<example expect='[4, 6]'>x = [2, 3]</example>")},
    };
    for (const auto &c : cases) {
        const Outcome outcome = check(c.rule);
        EXPECT_EQ(outcome.status, 3) << c.corner << ": " << outcome.text;
    }
}

TEST(RulesCheck, NeverPassesWhatItCouldNotExercise)
{
    const string large = "<where>size(x) == 1000</where>";
    for (const string &rule :
         {rule_of("a.Twice(x)", "x + x"), rule_of("Neg(Neg(x))", "x", large),
          rule_of("Neg(Neg(x))", "x", "<example>graph(x: f32[2]) { return Neg(x) }</example>")}) {
        const Outcome outcome = check(rule);
        EXPECT_EQ(outcome.status, 1) << rule;
        EXPECT_THAT(outcome.text, HasSubstr("0 rules passed, 0 failed, 1 unchecked"));
        EXPECT_EQ(check(rule, " --allow-unchecked").status, 0);
    }
    for (const char *example : {"x: [10, 100]", "graph(x: f32[1000]) { return Neg(Neg(x)) }"}) {
        const string more = large + "<example>" + example + "</example>";
        EXPECT_EQ(check(rule_of("Neg(Neg(x))", "x", more)).status, 0) << example;
    }
}

TEST(RulesLint, AcceptsTheExamplesAndGivesTheErrorOfEveryOtherCommand)
{
    EXPECT_EQ(run_on_examples("lint .").status, 0);
    const TempDir folder;
    folder.write("bad.xml", "<rules phase='import'><rule name='r'>" +
                                rule_of("Neg(x)", "y").substr(1) + "</rule></rules>");
    folder.write("m.owt", "graph(x: f32[1]) { return Neg(x) }");
    const Outcome lint = run_in(folder.path(), "openwork rules lint bad.xml");
    const Outcome other = run_in(folder.path(), "openwork sparsify m.owt --rules bad.xml");
    EXPECT_EQ(lint.status, 1);
    EXPECT_EQ(other.status, 1);
    EXPECT_EQ(other.text, "openwork: " + lint.text);
}

TEST(RulesList, MarksAddedAndDisabledRules)
{
    EXPECT_THAT(run_on_examples("list --rules swish.xml --disable-rule gemm").text,
                AllOf(testing::ContainsRegex("acme-swish +import +0 +swish.xml"),
                      testing::ContainsRegex("\ngemm [^\n]*\\(disabled\\)")));
}

TEST(RulesList, HasEachRuleOnce)
{
    EXPECT_EQ(run_in(".", "openwork rules list | awk '{print $1}' | sort | uniq -d").text, "");
}

TEST(RulesApply, ShowsOnlyWhatTheFileChangesAndSavesIt)
{
    const TempDir folder;
    folder.write("r.xml", "<rules phase='simplify'><rule name='r'" + rule_of("Neg(Neg(x))", "x") +
                              "</rule></rules>");
    folder.write("m.owt", "graph(x: f32[2]) { a = Sin(x); b = Cos(a); c = Tan(b); d = Neg(c);"
                          " e = Neg(d); f = Exp(e); g = Log(Abs(Mul(f, 1.0))); return g }");
    const Outcome outcome = run_in(folder.path(), "openwork rules apply r.xml m.owt -o out.owt");
    EXPECT_THAT(outcome.text, testing::MatchesRegex("@@ -3,7 \\+3,5 @@\n"
                                                    "   b = Cos.a.\n   c = Tan.b.\n"
                                                    "-  d = Neg.c.\n-  e = Neg.d.\n-  f = Exp.e.\n"
                                                    "\\+  f = Exp.c.\n"
                                                    "   t[0-9a-f]+ = Abs.f.\n   g = Log[^\n]*\n"
                                                    "r fired 1 time.\nWrote out.owt.*"));
    EXPECT_THAT(read_text(folder.path("out.owt")),
                AllOf(HasSubstr("Exp(c)"), Not(HasSubstr("Neg"))));
}

} // namespace
