// Reading ONNX files, sound and damaged, and what a load's options do to a model.
#include "onnx/running.hpp"
#include "support/paths.hpp"

#include "frontends/names.h"
#include "frontends/onnx/proto.h"
#include "ir/text.h"

#include <random>

namespace
{

namespace fs = std::filesystem;
using std::string;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// Protobuf by hand, so that nothing of the reader's or the exporter's is trusted.

string varint(uint64_t number)
{
    string bytes;
    for (; number >= 0x80; number >>= 7)
        bytes += static_cast<char>(number | 0x80);
    return bytes + static_cast<char>(number);
}

string field(int number, int64_t value)
{
    return varint(number << 3) + varint(value);
}

string field(int number, const string &bytes)
{
    return varint(number << 3 | 2) + varint(bytes.size()) + bytes;
}

template <typename T> string fields(int number, const std::vector<T> &values)
{
    string bytes;
    for (const T &value : values)
        bytes += field(number, value);
    return bytes;
}

template <typename T> string raw(const std::vector<T> &values)
{
    return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)};
}

using Dims = std::vector<int64_t>;
using Names = std::vector<string>;

string tensor(const string &name, int64_t type, const Dims &dims, const string &data)
{
    return fields(TENSOR_DIMS, dims) + field(TENSOR_DATA_TYPE, type) + field(TENSOR_NAME, name) +
           data;
}

string weight(const string &name, const std::vector<float> &values)
{
    return field(GRAPH_INITIALIZER, tensor(name, OW_F32, {static_cast<int64_t>(values.size())},
                                           field(TENSOR_RAW, raw(values))));
}

// A negative size is the symbol n.
string input(const string &name, const Dims &dims, int kind = TYPE_TENSOR)
{
    string shape;
    for (const int64_t size : dims)
        shape += field(SHAPE_DIM, size < 0 ? field(DIM_NAME, "n") : field(DIM_VALUE, size));
    const string type = field(TENSOR_TYPE_ELEMENT, OW_F32) + field(TENSOR_TYPE_SHAPE, shape);
    return field(GRAPH_INPUT, field(VALUE_NAME, name) + field(VALUE_TYPE, field(kind, type)));
}

string output(const string &name)
{
    return field(GRAPH_OUTPUT, field(VALUE_NAME, name));
}

string node(const string &op, const Names &inputs, const Names &outputs, const string &more = "",
            int number = GRAPH_NODE)
{
    return field(number, fields(NODE_INPUT, inputs) + fields(NODE_OUTPUT, outputs) +
                             field(NODE_OP_TYPE, op) + more);
}

string attribute(const string &name, int number, const string &value)
{
    return field(NODE_ATTRIBUTE, field(ATTRIBUTE_NAME, name) +
                                     field(ATTRIBUTE_TYPE, ATTRIBUTE_TYPE_OF(number)) + value);
}

string branches(const string &first, const string &second)
{
    return attribute("then_branch", ATTRIBUTE_GRAPH, field(ATTRIBUTE_GRAPH, first)) +
           attribute("else_branch", ATTRIBUTE_GRAPH, field(ATTRIBUTE_GRAPH, second));
}

string model(const string &graph, int64_t opset = 18)
{
    return field(MODEL_IR_VERSION, 8) + field(MODEL_GRAPH, graph) +
           field(MODEL_OPSET, field(OPSET_VERSION, opset));
}

string constant_model(const string &initializer, int number = GRAPH_INITIALIZER)
{
    return model(field(number, initializer) + output("w"));
}

string sparse_model(const Dims &dims, const Dims &index_dims, const Dims &indices)
{
    const string values = tensor("w", OW_F32, {2}, field(TENSOR_RAW, raw<float>({1, 2})));
    return constant_model(
        field(SPARSE_VALUES, values) + fields(SPARSE_DIMS, dims) +
            field(SPARSE_INDICES, tensor("", OW_I64, index_dims, field(TENSOR_RAW, raw(indices)))),
        GRAPH_SPARSE_INITIALIZER);
}

string external_model(const string &location, const string &offset = "0")
{
    const string entries =
        field(TENSOR_EXTERNAL, field(ENTRY_KEY, "location") + field(ENTRY_VALUE, location)) +
        field(TENSOR_EXTERNAL, field(ENTRY_KEY, "offset") + field(ENTRY_VALUE, offset));
    return constant_model(tensor("w", OW_F32, {1}, entries + field(TENSOR_LOCATION, 1)));
}

// The function `name` calls `callee` twice.
string function(const string &name, const string &callee)
{
    return field(MODEL_FUNCTION, field(FUNCTION_NAME, name) + field(FUNCTION_INPUT, "a") +
                                     field(FUNCTION_OUTPUT, "c") +
                                     node(callee, {"a"}, {"b"}, "", FUNCTION_NODE) +
                                     node(callee, {"b"}, {"c"}, "", FUNCTION_NODE));
}

class OnnxReading : public testing::Test
{
  protected:
    Model read(const string &bytes, const OwLoadOptions &options = {}, OwLoadInfo *info = nullptr)
    {
        return load(folder.write("model.onnx", bytes), options, info);
    }

    string text(const string &bytes, const OwLoadOptions &options = {})
    {
        g_autofree char *printed = ow_model_to_text(read(bytes, options).get());
        return printed;
    }

    string refusal(const string &bytes, const OwLoadOptions &options = {})
    {
        return error_of([&] { read(bytes, options); });
    }

    // Whether the model's output "y" is `expected`, given the input "x".
    testing::AssertionResult gives(const string &bytes, const string &x, const string &expected)
    {
        return agree(run(read(bytes).get(), {{"x", parse_tensor(x)}}).at("y"),
                     parse_tensor(expected), 1e-6);
    }

    TempDir folder;
};

TEST_F(OnnxReading, TakesNumbersInEveryEncoding)
{
    const string packed = field(TENSOR_INT32S, varint(-3) + varint(4));
    EXPECT_THAT(text(constant_model(tensor("w", OW_I8, {3}, packed + field(TENSOR_INT32S, 5)))),
                HasSubstr("i8[3]{-3, 4, 5}"));
    EXPECT_THAT(text(constant_model(tensor("w", OW_F16, {1}, field(TENSOR_INT32S, 0x3e00)))),
                HasSubstr("f16[1]{1.5}"));
    EXPECT_THAT(
        text(constant_model(tensor("w", OW_F64, {1}, field(TENSOR_DOUBLES, raw<double>({0.1}))))),
        HasSubstr("f64[1]{0.1}"));
    const Model flags =
        read(constant_model(tensor("w", OW_BOOL, {2}, field(TENSOR_RAW, string("\0\xff", 2)))));
    EXPECT_TRUE(agree(run(flags.get(), {}).at("w"), parse_tensor("bool[2]{0, 1}"), 0));
}

TEST_F(OnnxReading, LeavesAlignedWeightsInTheFile)
{
    const string bytes = constant_model(tensor("w", OW_U8, {3}, field(TENSOR_RAW, "abc")));
    g_autoptr(GBytes) file = g_bytes_new_static(bytes.data(), bytes.size());
    const RuleSet rules(ow_rule_set_new(), ow_rule_set_unref);
    const Model loaded(or_throw(ow_load_bytes, file, nullptr, rules.get(), nullptr), ow_model_free);
    EXPECT_EQ(loaded->graph->results->in[0]->fact.constant->view.data,
              bytes.data() + bytes.find("abc"));
}

TEST_F(OnnxReading, KeepsSparseTensorsSparse)
{
    const string positions = text(sparse_model({3, 4}, {2}, {2, 4}));
    EXPECT_THAT(positions, HasSubstr("csr<f32>[3,4]{(0,2): 1, (1,0): 2}"));
    EXPECT_EQ(text(sparse_model({3, 4}, {2, 2}, {0, 2, 1, 0})), positions);
    EXPECT_THAT(text(sparse_model({int64_t{1} << 40, 4}, {2}, {2, 4})), HasSubstr("coo<f32>"));
    EXPECT_THAT(text(model(input("a", {-1, 3}, TYPE_SPARSE_TENSOR) + output("a"))),
                HasSubstr("a: csr<f32>[n,3]"));
}

TEST_F(OnnxReading, AcceptsNodesOutOfOrder)
{
    const string branch = node("Neg", {"later"}, {"t"}) + output("t");
    const Model loaded = read(model(
        input("x", {1}) + node("If", {"c"}, {"y"}, branches(branch, output("x"))) +
        node("Less", {"x", "later"}, {"c"}) + node("Add", {"x", "x"}, {"later"}) + output("y")));
    EXPECT_TRUE(agree(run(loaded.get(), {{"x", parse_tensor("f32[1]{2}")}}).at("y"),
                      parse_tensor("f32[1]{-4}"), 0));
}

TEST_F(OnnxReading, GivesOperatorsTheMeaningOfTheirOpset)
{
    const string x = input("x", {2}), y = output("y");
    const string one_hot = x + weight("depth", {2}) + weight("values", {0, 1}) +
                           node("OneHot", {"x", "depth", "values"}, {"y"}) + y;
    EXPECT_TRUE(gives(model(one_hot, 10), "f32[2]{-1,0}", "f32[2,2]{0,0,1,0}"));
    EXPECT_TRUE(gives(model(one_hot, 11), "f32[2]{-1,0}", "f32[2,2]{0,1,1,0}"));
    EXPECT_TRUE(gives(model(one_hot, 11) + field(MODEL_OPSET, field(OPSET_VERSION, 10)),
                      "f32[2]{-1,0}", "f32[2,2]{0,1,1,0}"));

    // Zero queries weigh all the keys that they see equally.
    const string attention = input("x", {1, 1, 2, 1}) + weight("mask", {0}) +
                             node("Sub", {"x", "x"}, {"q"}) +
                             node("Attention", {"q", "x", "x", "mask"}, {"y"}) + y;
    EXPECT_TRUE(gives(model(attention, 23), "f32[1,1,2,1]{1,3}", "f32[1,1,2,1]{2,2}"));
    EXPECT_TRUE(gives(model(attention, 24), "f32[1,1,2,1]{1,3}", "f32[1,1,2,1]{1,1}"));

    const auto ints = [](const string &name, const Dims &numbers) {
        return attribute(name, ATTRIBUTE_INTS, fields(ATTRIBUTE_INTS, numbers));
    };
    const string oldest = x + node("Selu", {"x"}, {"s"}, ints("consumed_inputs", {0})) +
                          node("Reshape", {"s"}, {"r"}, ints("shape", {2, 1})) +
                          node("Concat", {"r", "r"}, {"y"}) + y;
    EXPECT_TRUE(gives(model(oldest, 1), "f32[2]{-99,0}", "f32[2,2]{-1.758031,-1.758031,0,0}"));
}

TEST_F(OnnxReading, GivesARemainderOfZeroTheDivisorsSign)
{
    const string graph = input("x", {2}) + weight("by", {-2, 2}) + weight("zero", {0}) +
                         node("Mod", {"x", "by"}, {"rest"}) + node("Reciprocal", {"rest"}, {"r"}) +
                         node("Less", {"r", "zero"}, {"y"}) + output("y");
    EXPECT_TRUE(gives(model(graph, 28), "f32[2]{4,-4}", "bool[2]{1,0}"));
}

TEST_F(OnnxReading, CountsThePartsOfASplitThatHaveNoName)
{
    EXPECT_TRUE(gives(model(input("x", {2}) + node("Split", {"x"}, {"y", ""}) + output("y"), 13),
                      "f32[2]{1,2}", "f32[1]{1}"));
}

// The size n copies the input's where it is 0.
TEST_F(OnnxReading, NeverTakesAComputedZeroForASize)
{
    const string rest =
        field(GRAPH_INITIALIZER, tensor("rest", OW_I64, {1}, field(TENSOR_INT64S, -1)));
    const string sizes =
        rest + input("x", {2, -1}) +
        node("Shape", {"x"}, {"n"}, attribute("start", ATTRIBUTE_INT, field(ATTRIBUTE_INT, 1))) +
        node("Concat", {"n", "rest"}, {"sizes"}, attribute("axis", ATTRIBUTE_INT, ""));
    const string other =
        model(sizes + weight("w", {1, 2, 3, 4}) + node("Reshape", {"w", "sizes"}, {"r"}) +
              node("Shape", {"r"}, {"y"}) + output("y"));
    EXPECT_TRUE(gives(other, "f32[2,2]{0,0,0,0}", "i64[2]{2,2}"));
    EXPECT_TRUE(gives(other, "f32[2,0]{}", "i64[2]{4,1}"));

    const string itself = model(sizes + node("Reshape", {"x", "sizes"}, {"y"}) + output("y"));
    EXPECT_TRUE(gives(itself, "f32[2,1]{1,2}", "f32[1,2]{1,2}"));
    EXPECT_THAT(error_of([&] {
                    run(read(itself).get(), {{"x", parse_tensor("f32[2,0]{}")}});
                }),
                HasSubstr("the size computed for axis 0 is 0"));
}

TEST_F(OnnxReading, KeepsResultsOfOtherElementTypesOpaque)
{
    const string six_bits = tensor("w", 27, {5}, fields(TENSOR_INT32S, Dims{1, 2, 3, 63, 5}));
    EXPECT_THAT(text(constant_model(six_bits)), HasSubstr("u8[4]{129, 48, 252, 5}"));
    EXPECT_EQ(text(constant_model(six_bits)),
              text(constant_model(tensor("w", 27, {5}, field(TENSOR_RAW, "\x81\x30\xfc\5")))));

    const string to_int4 = attribute("output_dtype", ATTRIBUTE_INT, field(ATTRIBUTE_INT, 22));
    const string float8 = field(ATTRIBUTE_TENSOR, tensor("", 17, {1}, field(TENSOR_RAW, "a")));
    const Model opaque = read(model(
        input("x", {1}) + node("QuantizeLinear", {"x", "x"}, {"y"}, to_int4) +
            node("Shape", {"x"}, {"n"}) +
            node("ConstantOfShape", {"n"}, {"z"}, attribute("value", ATTRIBUTE_TENSOR, float8)) +
            output("y") + output("z"),
        21));
    EXPECT_THAT(error_of([&] { run(through_onnx(opaque.get()).get(), {}); }),
                HasSubstr("onnx.ConstantOfShape (1 node), onnx.QuantizeLinear (1 node)"));
}

TEST_F(OnnxReading, SaysWhatIsWrong)
{
    const string x = input("x", {2}), y = output("y"),
                 calls = model(x + node("F0", {"x"}, {"y"}) + y);
    string doubling, nested = output("x");
    for (int i = 0; i < 40; i++)
        doubling += function("F" + std::to_string(i), i < 39 ? "F" + std::to_string(i + 1) : "Neg");
    for (int i = 0; i < 100; i++)
        nested = node("If", {"x"}, {"y"}, branches(nested, output("x"))).append(y);
    const std::pair<string, string> cases[] = {
        {"", "this is empty"},
        {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
        {"\x93NUMPY\1", "tensors, not a model"},
        {"\x80\4\x95", "pickle"},
        {model(x + y).substr(0, 12), "byte 4: the model needs"},
        {model(x + y), "'y' is read, but no input, initializer or node defines it"},
        {model(x), "has no outputs"},
        {model(x + x + y), "'x' is defined twice"},
        {model(x + node("Neg", {"y"}, {"t"}) + node("Neg", {"t"}, {"y"}) + y),
         "depends on its own result"},
        {model(x + node("Neg", {"x", "x"}, {"y"}) + y), "node 'y' (Neg)"},
        {model(x + weight("w", {1, 2, 3}) + node("Add", {"x", "w"}, {"y"}) + y), "node 'y' (Add)"},
        {model(x + node("Neg", {"x"}, {"y"}) + y, 99), "opset 99 is newer"},
        {model(x + node("Binarizer", {"x"}, {"y"}, field(NODE_DOMAIN, "ai.onnx.ml")) + y) +
             field(MODEL_OPSET, field(OPSET_DOMAIN, "ai.onnx.ml") + field(OPSET_VERSION, 6)),
         "opset 6 is newer"},
        {model(x + node("Neg", {string("x\0z", 3)}, {"y"}) + y), "NUL"},
        {model(x + node("If", {"x"}, {"y"}) + y), "needs the attribute 'then_branch'"},
        {model(x + nested), "64"},
        {model(input("x", Dims(13, 1)) + output("x")), "input 'x': it has 13 axes"},
        {calls + function("F0", "F0"), "calls itself"},
        {calls + doubling, "inlining the model's functions"},
        {constant_model(tensor("w", OW_F32, {2}, field(TENSOR_RAW, "abcd"))),
         "initializer 'w': its shape needs 8 bytes, but it has 4"},
        {constant_model(tensor("w", OW_F32, {1 << 30, 1 << 20}, "")), "numbers, but it has 0"},
        {constant_model(tensor("w", OW_F32, Dims(3, 1 << 30), "")), "too many elements"},
        {constant_model(tensor("w", OW_F32, {-1}, "")), "negative size"},
        {constant_model(tensor("w", 77, {}, "")), "element type 77"},
        {sparse_model({3, 4}, {2, 2}, {0, 0, 1, 4}), "sparse initializer 'w'"},
        {sparse_model({3, 4}, {2}, {-1, 4}), "sparse initializer 'w'"},
        {sparse_model({3, 4}, {2}, {4, 4}), "sparse initializer 'w'"},
        {sparse_model({3, 4}, {1}, {4}), "as many positions"},
    };
    for (const auto &[bytes, message] : cases)
        EXPECT_THAT(refusal(bytes),
                    AllOf(testing::StartsWith(folder.path("model.onnx: ")), HasSubstr(message)));
}

TEST_F(OnnxReading, SurvivesDamage)
{
    for (const char *name : {"scan.onnx", "functions.onnx", "narrow_integers.onnx"}) {
        const string sound = read_text(source_dir() / "tests/data/onnx" / name);
        for (size_t length = 0; length < sound.size() / 2; length += 7)
            EXPECT_NE(refusal(sound.substr(0, length)), "") << name << " cut at " << length;
        for (uint32_t seed = 0; seed < 300; seed++) {
            std::mt19937 rng(seed);
            string bytes = sound;
            bytes[rng() % bytes.size()] = static_cast<char>(rng());
            EXPECT_THAT(refusal(bytes),
                        testing::AnyOf("", testing::StartsWith(folder.path("model.onnx: "))))
                << name << ", seed " << seed;
        }
    }
}

TEST_F(OnnxReading, ConfinesExternalDataToTheModelsFolder)
{
    const TempDir elsewhere;
    const string outside = elsewhere.write("data", raw<float>({7}));
    folder.write("data", "?" + raw<float>({1.5}));
    folder.write("pointer", "version https://git-lfs.github.com/spec/v1\n");
    fs::create_symlink(outside, folder.path("link"));
    EXPECT_THAT(text(external_model("data", "1")), HasSubstr("1.5"));
    EXPECT_THAT(refusal(external_model("data", "2")),
                HasSubstr("data: byte 2: its data needs 4 bytes"));
    EXPECT_THAT(refusal(external_model("data", "-1")), HasSubstr("is not a size"));
    EXPECT_THAT(refusal(external_model("absent")), HasSubstr("keep that file beside the model"));
    EXPECT_THAT(refusal(external_model("pointer")), HasSubstr("git lfs pull"));
    for (const string &location :
         {outside, string("link"), fs::relative(outside, folder.path()).string()})
        EXPECT_THAT(refusal(external_model(location)), HasSubstr("outside the model's folder"));
    // A download cache links both files into one folder of blobs.
    fs::create_symlink(elsewhere.write("blob", external_model("link")), folder.path("cached.onnx"));
    EXPECT_TRUE(agree(run(load(folder.path("cached.onnx")).get(), {}).at("w"),
                      parse_tensor("f32[1]{7}"), 0));
}

TEST_F(OnnxReading, CarriesWhatItCannotReadThroughAnExport)
{
    const string binary("a\0b", 3), acme = field(NODE_DOMAIN, "sparse");
    const string words = field(
        GRAPH_INITIALIZER, tensor("words", DATA_TYPE_STRING, {1}, field(TENSOR_STRINGS, "hello")));
    const string body = attribute("inner", ATTRIBUTE_GRAPH,
                                  field(ATTRIBUTE_GRAPH, node("Neg", {"x"}, {"t"}) + output("t")));
    const Model loaded = read(model(
        input("x", {2}) + words + output("y") +
        node("MatMul", {"words"}, {"y"},
             acme + body + attribute("blob", ATTRIBUTE_STRING, field(ATTRIBUTE_STRING, binary)))));
    g_autofree char *again = ow_model_to_text(through_onnx(loaded.get()).get());
    EXPECT_THAT(again,
                AllOf(HasSubstr("onnx.sparse.MatMul("), HasSubstr("\"hello\""), HasSubstr("Neg(x)"),
                      HasSubstr("onnx.raw.blob"), HasSubstr("97, 0, 98")));
    EXPECT_THAT(error_of([&] { run(loaded.get(), {}); }), HasSubstr("onnx.sparse.MatMul"));
}

struct List {
    List(std::initializer_list<const char *> names) : items(names)
    {
        items.push_back(nullptr);
    }
    operator const char * const *() const
    {
        return items.data();
    }
    std::vector<const char *> items;
};

// y = Mystery(Softmax(x + w) * z), in opset 11, with w listed as an input.
string chain()
{
    return model(input("x", {-1, 2}) + input("z", {-1, 1}) + input("w", {2}) + weight("w", {1, 2}) +
                     node("Add", {"x", "w"}, {"a/sum"}) + node("Softmax", {"a/sum"}, {"a/out"}) +
                     node("Mul", {"a/out", "z"}, {"b/out"}) + node("Mystery", {"b/out"}, {"y"}) +
                     output("y"),
                 11);
}

TEST_F(OnnxReading, TakesAListedInitializerAsAConstantUnlessItIsNamed)
{
    g_auto(OwLoadInfo) info = {};
    EXPECT_EQ(read(chain(), {}, &info)->graph->arguments->len, 2U);
    EXPECT_STREQ(info.format, "onnx");
    EXPECT_TRUE(g_strv_contains(info.constants, "w"));
    const Model open = read(chain(), {.inputs = List{"w"}, .outputs = List{"sum"}});
    Tensors inputs = {{"x", parse_tensor("f32[1,2]{0, 0}")}};
    EXPECT_TRUE(agree(run(open.get(), inputs).at("a/sum"), parse_tensor("f32[1,2]{1, 2}"), 0));
    inputs["w"] = parse_tensor("f32[2]{5, 6}");
    EXPECT_TRUE(agree(run(open.get(), inputs).at("a/sum"), parse_tensor("f32[1,2]{5, 6}"), 0));
}

TEST_F(OnnxReading, CutsTheGraph)
{
    EXPECT_THAT(text(chain(), {.inputs = List{"a/out"}, .outputs = List{"b/out"}}),
                AllOf(HasSubstr("graph(\"a/out\": dense<f32>[n,2], z: dense<f32>[n,1])"),
                      Not(HasSubstr("Mystery")), Not(HasSubstr("Softmax"))));
    EXPECT_THAT(refusal(chain(), {.outputs = List{"out"}}),
                HasSubstr("--outputs: 'out' fits more than one value: 'a/out', 'b/out'"));
    EXPECT_THAT(refusal(chain(), {.inputs = List{"summ"}}), HasSubstr("did you mean 'sum'?"));
    EXPECT_THAT(refusal(chain(), {.inputs = List{"sum", "a/sum"}}),
                HasSubstr("'a/sum' is named twice"));
}

TEST_F(OnnxReading, SetsTheTypesOfInputs)
{
    EXPECT_THAT(text(chain(), {.shapes = List{"x=3x?"}}),
                HasSubstr("graph(x: dense<f32>[3,?], z: dense<f32>[3,1])"));
    EXPECT_THAT(text(model(input("x", {1}) + output("x")),
                     {.shapes = List{"x=rows"}, .dtypes = List{"x=i32"}}),
                HasSubstr("x: dense<i32>[rows]"));
    EXPECT_THAT(refusal(chain(), {.shapes = List{"x=3"}}),
                HasSubstr("--shape x=3: the input 'x' is dense<f32>[n,2]"));
    EXPECT_THAT(refusal(chain(), {.shapes = List{"x=3,2"}}), HasSubstr("'3,2' is not a size"));
    EXPECT_THAT(refusal(chain(), {.dtypes = List{"x=float"}}),
                HasSubstr("'float' is not an element type"));
    EXPECT_THAT(refusal(chain(), {.dtypes = List{"q=f32"}}), HasSubstr("no input is named 'q'"));
    // What openwork saved may have been folded for its sizes.
    EXPECT_THAT(refusal("graph(x: f32[2]) { return x }", {.shapes = List{"x=3"}}),
                HasSubstr("which this file fixes"));
}

} // namespace
