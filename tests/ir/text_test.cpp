#include "ir/numbers.h"
#include "support/tensors.hpp"

#include <cstring>
#include <gmock/gmock.h>
#include <random>

using testing::HasSubstr;
using testing::StartsWith;

namespace
{

std::string reprint(const std::string &text, unsigned flags = 0)
{
    const Model model = parse_model(text);
    return own(ow_model_to_text_full(model.get(), flags, nullptr));
}

TEST(Text, PrintsWhatItParsed)
{
    const char *const text = R"(openwork 1
metadata(author="A. \"N.\" Other",
    "key two"="\n\t\\\x01\xffé")
graph(
    "in:0": csr<f32>["batch size",n] fill -inf,
    x: dense<f32>[n,2*n+1,?1],
    y: dense<f32>[?1,?],
    any,
    "return": dense<i32>[2] = i32[2]{1, -2}) {
  unused = bsr1x2<i8>[1,4]{(0,2): 0, (0,3): -128}
  w = f32[2,1]{0.1, -1e+30} @"layer/w"
  (a: dense<f16>[?1], %0) = acme.Op(x, _, w, e=[], f=floats[], g=[1.0, 2.5], i=-3, r=2.0, s="", t=u8[]{7}, u=["a"], v=strings[]) @first
  () = "odd op"()
  a%1 = Cast(any, to=bool)
  (%1, %2) = Split(y, axis=1, num_outputs=2)
  %3 = If(a%1) {
    %4 = Mul(%1, 2.0)
    return %4
  } else {
    return %2
  }
  z = Loop(3, _, %3) graph(i, c, v) {
    next = Reshape(v, [0, -1])
    return true, next
  }
  return z, again = z, "out:1" = "in:0"
}
)";
    EXPECT_EQ(reprint(text, OW_TEXT_VERSIONED), text);
    EXPECT_EQ(reprint(reprint(text, OW_TEXT_TYPES), OW_TEXT_VERSIONED), text);
}

TEST(Text, ReadsShorthand)
{
    EXPECT_EQ(reprint("\xef\xbb\xbf# comment\r\ngraph(x: f32[2]) { p, _ = Split(x, num_outputs=2); "
                      "return Relu(Softmax(p, axis=-1)), }"),
              "graph(x: dense<f32>[2]) {\n  (p, %0) = Split(x, num_outputs=2)\n"
              "  %1 = Softmax(p)\n  output0 = Relu(%1)\n  return output0\n}\n");
    EXPECT_EQ(text_of(parse_tensor("csc<i32>[2,2]{0, 1, 2, 0}")),
              "csc<i32>[2,2]{(1,0): 2, (0,1): 1}");
    EXPECT_EQ(text_of(parse_tensor("[1, 2.5]")), "f32[2]{1, 2.5}");
}

TEST(Text, FlagsChooseWhatIsShown)
{
    EXPECT_EQ(
        reprint("metadata(a=\"b\") graph(x: f32[17]) { k = 2.0 w = f32[17]{0, 0, 0, 0, 0, 0, 0, "
                "0, 0, 0, 0, 0, 0, 0, 0, 0, 0} t = Mul(x, k) @m y = Add(t, w) return y }",
                OW_TEXT_TYPES | OW_TEXT_NO_NODE_NAMES | OW_TEXT_NO_VALUE_NAMES | OW_TEXT_ELIDE),
        "graph(x: dense<f32>[17]) {\n  %0: dense<f32>[17] = Mul(x, 2.0)\n  %1 = f32[17]{...}\n"
        "  y: dense<f32>[17] = Add(%0, %1)\n  return y\n}\n");
}

TEST(Text, StatedTypesAddToInference)
{
    EXPECT_THAT(
        reprint("graph(x: f32[6], s: i64[2]) { y: f32[2,3] = Reshape(x, s) z = Neg(y) return z }",
                OW_TEXT_TYPES),
        HasSubstr("z: dense<f32>[2,3]"));
}

TEST(Text, KeepsEveryBitOfEveryType)
{
    std::mt19937 rng(1);
    for (const OwDtype dtype : {OW_F32, OW_F64, OW_F16, OW_BF16, OW_I8, OW_U8, OW_I16, OW_U16,
                                OW_I32, OW_U32, OW_I64, OW_U64}) {
        const OwDim count = 5000;
        const OwType type = ow_type_dense(dtype, 1, &count);
        const Tensor tensor = own(or_throw(ow_tensor_new, &type, 0, nullptr));
        std::generate_n(static_cast<uint8_t *>(tensor->view.data), ow_view_bytes(&tensor->view),
                        std::ref(rng));
        const Tensor back = parse_tensor(text_of(tensor));
        EXPECT_TRUE(ow_views_equal(&tensor->view, &back->view)) << ow_dtype_name(dtype);
    }
    const char *const special = "f32[6]{-0, inf, -inf, nan, -nan, 0x7f800001}";
    EXPECT_EQ(text_of(parse_tensor(special)), special);
}

TEST(Text, ErrorsHaveAPlaceAndACause)
{
    const std::pair<const char *, const char *> cases[] = {
        {"", "1:1: expected 'graph', but found the end of the text"},
        {"openwork 2 graph() { return }", "1:1: this is version 2 of the text form"},
        {"graph(x) {\n  y = Neg(z)\n  return y }", "2:11: 'z' is not defined here"},
        {"graph(x) { x = Neg(x) return x }", "1:12: 'x' is already defined"},
        {"graph(c) { y = If(c) { t = 1 return t } { return t } return y }", "1:50: 't' is not"},
        {"graph(c) { return If(c) { return c } }", "1:19: If has 2 nested graphs, not 1"},
        {"graph(x) { y = Neg(x) }", "1:23: expected 'return', but found '}'"},
        {"graph(x) { return Neg(x x) }", "1:25: expected ')', but found 'x'"},
        {"graph(x) { return Softmax(x, axis=0, axis=1) }",
         "1:38: the attribute 'axis' is given twice"},
        {"graph(x: f32[2]) { y: f32[3] = Neg(x) return y }",
         "1:20: this value is dense<f32>[2], not"},
        {"graph(x: f32[2]) {\nreturn Add(x, [1.0, 2, 3]) }", "2:8: "},
        {"graph(x: f32[2] = [1.0]) { return x }", "1:7: the default of 'x' does not fit"},
        {"graph(x: f32[-1]) { return x }", "1:14: a size cannot be negative"},
        {"graph(x: csr<f32>[4]) { return x }", "1:10: csr needs at least two axes"},
        {"graph(\"é) { return }", "1:7: this string does not end"},
        {"graph(\"é\\x00\") { return }", "1:9: a string's escapes are"},
        {"graph() { return u8[1]{256} }", "1:24: expected a number that fits u8, but found '256'"},
        {"graph() { return 1e39 }", "1:18: expected a number that fits f32"},
        {"graph() { return f32[900000000000]{1} }", "1:18: 1 elements do not fill"},
        {"graph() { return csr<f32>[900000000000,1]{} }",
         "1:18: csr<f32>[900000000000,1] is too large"},
        {"graph() { return coo<f32>[2]{(2): 1} }", "1:18: "},
        {"graph() { return } x", "1:20: expected the end of the text"},
    };
    for (const auto &c : cases)
        EXPECT_THAT(error_of([&] { parse_model(c.first); }), StartsWith(c.second)) << c.first;
}

TEST(Text, LimitsNestingButNotLength)
{
    std::string calls = "graph(x) { return ", graphs = calls,
                chain = "graph(x: f32[n]) { %0 = Neg(x)";
    for (int i = 0; i < 100000; i++) {
        calls += "Neg(";
        graphs += "If(x) { return ";
        chain += " %" + std::to_string(i + 1) + " = Neg(%" + std::to_string(i) + ")";
    }
    EXPECT_THAT(error_of([&] { parse_model(calls); }), HasSubstr("nest more than 128 deep"));
    EXPECT_THAT(error_of([&] { parse_model(graphs); }), HasSubstr("64"));
    EXPECT_THAT(reprint(chain + " return %100000 }"), HasSubstr("output0 = Neg(%99999)"));
}

TEST(Numbers, ParseAsTheCLibraryDoes)
{
    std::mt19937_64 rng(2);
    for (int i = 0; i < 20000; i++) {
        std::string text = std::to_string(rng() >> rng() % 64);
        text.insert(rng() % (text.size() + 1), ".");
        text += "e" + std::to_string(static_cast<int>(rng() % 61) - 30);
        double number = 0;
        ASSERT_TRUE(ow_parse_double(text.data(), text.size(), &number)) << text;
        ASSERT_EQ(number, g_ascii_strtod(text.c_str(), nullptr)) << text;
    }
    for (const char *text : {"", ".", "-", "1e", "1,5", "0x10", "1 ", "--1", "1e999", "infinite"}) {
        double number;
        EXPECT_FALSE(ow_parse_double(text, std::strlen(text), &number)) << text;
    }
}

} // namespace
