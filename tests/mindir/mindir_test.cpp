// The MindIR frontend against MindSpore's own outputs (see data/mindir/make.py), and on bad files.
#include "support/oracle.hpp"
#include "support/paths.hpp"

#include <gmock/gmock.h>

namespace
{

using std::string;
using testing::HasSubstr;

using MindSpore = testing::TestWithParam<const char *>;

TEST_P(MindSpore, ComputesWhatMindSporeDoes)
{
    const string stem = source_dir() / "tests/data/mindir" / GetParam();
    EXPECT_EQ(differences_from_oracle(load_model(stem + ".mindir"), stem, true), "");
}

INSTANTIATE_TEST_SUITE_P(Cells, MindSpore, testing::Values("vision", "text", "loops"),
                         [](const auto &info) { return string(info.param); });

// Files in the old encoding, written by hand.

string field(int number, const string &bytes)
{
    string out(1, static_cast<char>(number << 3 | 2));
    size_t size = bytes.size();
    for (; size >= 128; size >>= 7)
        out += static_cast<char>(size | 128);
    return out + static_cast<char>(size) + bytes;
}

string node(const string &output, const string &op, const std::vector<string> &inputs)
{
    string body = field(2, output) + field(4, op);
    for (const string &input : inputs)
        body += field(1, input);
    return field(1, body);
}

// Each parameter is an f32[2].
string graph(const string &name, const std::vector<string> &parameters, const string &nodes,
             const string &output)
{
    string body = field(2, name) + nodes + field(6, field(1, output));
    for (const string &parameter : parameters)
        body += field(5, field(1, parameter) + field(2, "\x08\x02\x10\x01"));
    return body;
}

Model load_graphs(const string &top, const std::vector<string> &functions = {})
{
    string file = field(1, "0.1.0") + field(2, "MindSpore") + field(7, top);
    for (const string &function : functions)
        file += field(8, function);
    return load_model(TempDir().write("m.mindir", file));
}

const string call_f = graph("top", {"x", "w"}, node("y", "REF::f", {"x", "w"}), "y");

TEST(MindIr, TailRecursionIsALoopThatReadsInvariantsFromOutside)
{
    const string header =
        graph("f", {"a", "b"},
              node("c", "com.Test", {"a"}) + node("on", "Partial", {"g", "a", "b"}) +
                  node("off", "Partial", {"done", "a"}) + node("s", "Switch", {"c", "on", "off"}) +
                  node("r", "REF::s", {}),
              "r");
    const string body =
        graph("g", {"p", "q"}, node("n", "Mul", {"p", "q"}) + node("t", "REF::f", {"n", "q"}), "t");
    EXPECT_EQ(
        canonical_text(load_graphs(call_f, {header, body, graph("done", {"e"}, "", "e")}).get()),
        canonical_text("graph(x: f32[2], w: f32[2]) { y = Loop(_, true, x) graph(i, c, a) {"
                       "  (on, next) = If(ms.com.Test(a)) { return true, Mul(a, w) }"
                       "               else { return false, a }; return on, next }; return y }"));
}

TEST(MindIr, WhatItCannotExpressIsRefused)
{
    const string deep =
        graph("f", {"a", "b"}, node("r", "REF::f", {"a", "b"}) + node("s", "Neg", {"r"}), "s");
    EXPECT_THAT(error_of([&] { load_graphs(call_f, {deep}); }), HasSubstr("tail position"));
    const string aliased = node("y", "InplaceMul", {"x", "x"}) + node("z", "Add", {"x", "y"});
    EXPECT_THAT(error_of([&] { load_graphs(graph("top", {"x"}, aliased, "z")); }),
                HasSubstr("changed in place"));
    EXPECT_THAT(error_of([] { load_model(TempDir().write("m.mindir", "\xd8\x5e\x3a\x7f...")); }),
                HasSubstr("encrypted"));
}

TEST(MindIr, FaultsAreNamed)
{
    EXPECT_THAT(error_of([] { load_graphs(graph("top", {"x"}, node("y", "Neg", {"z"}), "y")); }),
                HasSubstr("node 'y': nothing before it defines 'z'"));
    EXPECT_THAT(error_of([] { load_graphs(call_f, {graph("f", {"a"}, "", "a")}); }),
                HasSubstr("'f' takes 1 arguments, not 2"));
    const string whole = read_text(source_dir() / "tests/data/mindir/text.mindir");
    for (size_t size = 20; size < whole.size() / 2; size += 97)
        EXPECT_THAT(
            error_of([&] { load_model(TempDir().write("m.mindir", whole.substr(0, size))); }),
            HasSubstr("m.mindir"))
            << size;
}

TEST(MindIr, CallsThatMultiplyAreStopped)
{
    std::vector<string> functions = {graph("f60", {"a", "b"}, "", "a")};
    for (int i = 0; i < 60; i++) {
        const string next = "REF::f" + std::to_string(i + 1);
        functions.push_back(graph(i > 0 ? "f" + std::to_string(i) : "f", {"a", "b"},
                                  node("p", next, {"a", "b"}) + node("q", next, {"p", "b"}), "q"));
    }
    EXPECT_THAT(error_of([&] { load_graphs(call_f, functions); }), HasSubstr("calls inlined"));
}

} // namespace
