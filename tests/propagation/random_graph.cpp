#include "random_graph.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <sstream>

namespace
{

using Shape = std::vector<int>;
using Words = std::vector<std::string>;

// A value of the graph's element type, and what decides which operators may read it.
struct Value {
    std::string name;
    Shape shape;
    double bound = 3;   // Of its finite elements' magnitudes.
    bool whole = true;  // It holds small integers, so that no rounding can tip a comparison.
    bool finite = true; // Else only the strict rules may multiply it.

    int rank() const
    {
        return static_cast<int>(shape.size());
    }
};

template <typename... Parts> std::string cat(const Parts &...parts)
{
    std::ostringstream out;
    (out << ... << parts);
    return out.str();
}

template <typename Item> std::string join(const std::vector<Item> &items)
{
    std::string text;
    for (const Item &item : items)
        text += cat(text.empty() ? "" : ", ", item);
    return text;
}

std::string list(const Shape &numbers)
{
    return cat("[", join(numbers), "]");
}

int count(const Shape &shape)
{
    return std::accumulate(shape.begin(), shape.end(), 1, std::multiplies<>());
}

std::optional<Shape> broadcast(Shape a, Shape b)
{
    if (a.size() < b.size())
        std::swap(a, b);
    for (size_t i = 0; i < b.size(); i++) {
        int &size = a[a.size() - b.size() + i];
        if (size != b[i] && size != 1 && b[i] != 1)
            return std::nullopt;
        size = size == 1 ? b[i] : size;
    }
    return a;
}

// What holds of a value that is made of the elements of both.
Value either(Value a, const Value &b)
{
    a.bound = std::max(a.bound, b.bound);
    a.whole = a.whole && b.whole;
    a.finite = a.finite && b.finite;
    return a;
}

class Generator
{
  public:
    explicit Generator(uint32_t seed) : rng(seed)
    {
        type = pick(Words{"f32", "f32", "f32", "f64", "f64", "f16", "i32", "i64"});
        real = type[0] == 'f';
        graph.strict = chance(15);
    }

    RandomGraph make()
    {
        Shape shape(pick(Shape{1, 2, 2, 2, 2, 2, 3, 3}), size());
        for (int &n : shape)
            n = chance(40) ? n : size();
        add_argument(shape, true);
        add_steps(1 + below(7));
        Words results{values.back().name};
        if (chance(30))
            results.push_back(define("Identity(" + pick(values).name + ")"));
        graph.text =
            cat("graph(", join(arguments), ") {\n", body, "return ", join(results), "\n}\n");
        graph.tolerance = largest * (type == "f16" ? 2e-2 : type == "f32" ? 1e-4 : 1e-10);
        return graph;
    }

  private:
    // A step returns the expression of a new value, and makes `x`, its first operand, describe it.
    // It returns nothing if it does not apply.
    using Step = std::string (Generator::*)(Value &x);

    std::mt19937 rng;
    RandomGraph graph;
    std::string type, body;
    bool real;
    Words arguments;
    std::vector<Value> values; // Those in scope.
    int names = 0, depth = 0;
    double largest = 1;

    int below(size_t end)
    {
        return static_cast<int>(rng() % end);
    }

    bool chance(int percent)
    {
        return below(100) < percent;
    }

    template <typename Item> Item pick(const std::vector<Item> &items)
    {
        return items[below(items.size())];
    }

    int size()
    {
        return chance(2) ? 0 : 1 + below(4);
    }

    // Counted from either end.
    int spell_axis(int axis, int rank)
    {
        return chance(50) ? axis : axis - rank;
    }

    std::string tensor(const Shape &shape, int percent_stored, bool may_be_wild = false)
    {
        Words elements;
        for (int i = 0; i < count(shape); i++) {
            if (may_be_wild && chance(4))
                elements.push_back(pick(Words{"nan", "inf", "-inf"}));
            else
                elements.push_back(cat(chance(percent_stored) ? below(7) - 3 : 0));
        }
        return cat(type, list(shape), "{", join(elements), "}");
    }

    template <typename Number> std::string number(Number value)
    {
        return cat(type, "[]{", value, "}");
    }

    std::string define(const std::string &expression)
    {
        const std::string name = cat("v", names++);
        body += cat(name, " = ", expression, "\n");
        return name;
    }

    std::string declare(const std::string &dtype, const std::string &dims,
                        const std::string &format, const std::string &input)
    {
        const std::string name = cat("a", arguments.size());
        arguments.push_back(cat(name, ": ", dtype, "[", dims, "]"));
        graph.formats.push_back(format);
        graph.inputs.push_back(input);
        return name;
    }

    // A size is a number, a symbol that all of that size share, or one of its own.
    Value add_argument(const Shape &shape, bool sparse)
    {
        Words dims;
        for (const int n : shape)
            dims.push_back(chance(50) ? cat(n) : chance(75) ? cat("n", n) : cat("m", names++));
        const std::string format = !sparse || shape.empty() ? "dense"
                                   : shape.size() == 1      ? "coo"
                                                       : pick(Words{"csr", "csr", "csc", "coo"});
        const int stored = sparse ? pick(Shape{0, 30, 30, 60, 100}) : 100;
        const std::string input = tensor(shape, stored, graph.strict && real);
        values.push_back({declare(type, join(dims), format, input), shape});
        return values.back();
    }

    // A value of that shape: one that exists, an argument or a constant.
    Value operand(const Shape &shape, bool must_be_finite = true)
    {
        std::vector<Value> fitting;
        for (const Value &value : values)
            if (value.shape == shape && (value.finite || graph.strict || !must_be_finite))
                fitting.push_back(value);
        if (!fitting.empty() && chance(55))
            return pick(fitting);
        if (chance(6) && !shape.empty())
            return {cat("Expand(", number(below(2)), ", ", list(shape), ")"), shape};
        if (chance(25))
            return {tensor(shape, chance(60) ? 25 : 100), shape};
        return add_argument(shape, chance(50));
    }

    Shape broadcasting_with(Shape shape)
    {
        if (chance(55))
            return shape;
        for (int &n : shape)
            n = n == 1 ? size() : chance(40) ? 1 : n;
        if (chance(15))
            shape.insert(shape.begin(), size());
        else if (chance(30))
            shape.erase(shape.begin(), shape.begin() + below(shape.size() + 1));
        return shape;
    }

    bool may_multiply(const Value &x) const
    {
        return x.finite || graph.strict;
    }

    std::string condition(const Value &x)
    {
        std::string test =
            cat(pick(Words{"Greater", "Less", "Equal", "GreaterOrEqual", "LessOrEqual"}), "(",
                x.name, ", ", number(chance(60) ? 0 : below(3) - 1), ")");
        if (chance(15))
            test = cat("Cast(", x.name, ", to=bool)");
        if (chance(15))
            test = cat("Not(", test, ")");
        const Value y = chance(20) ? operand(x.shape) : Value{"", {}, 0, false};
        if (y.whole)
            test = cat(pick(Words{"And", "Or", "Xor"}), "(", test, ", Greater(", y.name, ", ",
                       chance(50) ? x.name : number(0), "))");
        return test;
    }

    std::string unary(Value &x)
    {
        if (!real || chance(40)) {
            const std::string op =
                pick(x.whole ? Words{"Relu", "Abs", "Neg", "Sign"} : Words{"Relu", "Neg"});
            return cat(op, "(", x.name, ")");
        }
        if (x.whole && chance(25)) {
            x.whole = x.finite = false;
            x.bound = std::max(x.bound, 10.0);
            // Absent entries have one sign of zero between them, which Reciprocal would show.
            return chance(30) ? cat("Reciprocal(Abs(", x.name, "))")
                              : cat(pick(Words{"Log(", "Sqrt("}), x.name, ")");
        }
        const std::string op = pick(Words{"Exp", "Cos", "Sin", "Tanh", "Sigmoid", "LeakyRelu",
                                          "Elu", "Erf", "Softplus", "HardSigmoid", "Gelu"});
        x.bound = op == "Exp" ? std::exp(x.bound) : x.bound + 1;
        x.whole = false;
        return cat(op, "(", x.name, ")");
    }

    std::string clip(Value &x)
    {
        x.bound += 2;
        return cat("Clip(", x.name, ", ", chance(70) ? number(below(3) - 1) : "_", ", ",
                   chance(70) ? number(1 + below(2)) : "_", ")");
    }

    std::string binary(Value &x)
    {
        const Value y =
            chance(30) ? Value{number(below(7) - 3), {}} : operand(broadcasting_with(x.shape));
        const std::string op = pick(Words{"Add", "Add", "Sub", "Mul", "Mul", "Max", "Min", "Div"});
        if (!may_multiply(x) || (op == "Div" && !real && !y.whole))
            return "";
        std::string first = x.name, second = y.name;
        if (chance(40))
            std::swap(first, second);
        if (op == "Div")
            second = cat("Add(Abs(", second, "), ", number(1), ")");
        const double bound = op == "Mul" ? x.bound * y.bound : x.bound + y.bound;
        x = either(x, y);
        x.shape = broadcast(x.shape, y.shape).value_or(Shape{});
        x.bound = bound;
        x.whole = x.whole && (op != "Div" || !real);
        return cat(op, "(", first, ", ", second,
                   op[0] == 'M' && op != "Mul" && chance(10) ? ", " + first : "", ")");
    }

    std::string compare(Value &x)
    {
        const std::string test = x.whole ? cat("Cast(", condition(x), ", to=", type, ")") : "";
        x.finite = true;
        return test;
    }

    std::string where(Value &x)
    {
        if (!x.whole)
            return "";
        const std::string test = condition(x);
        Words branches;
        const Shape shape = x.shape;
        for (int i = 0; i < 2; i++) {
            const Value y = chance(45) ? Value{number(chance(50) ? 0 : 2), {}}
                                       : operand(broadcasting_with(shape), false);
            const std::optional<Shape> both = broadcast(x.shape, y.shape);
            if (!both)
                return "";
            x = either(x, y);
            x.shape = *both;
            branches.push_back(y.name);
        }
        return cat("Where(", test, ", ", join(branches), ")");
    }

    std::string matmul(Value &x)
    {
        if (x.rank() == 0 || !may_multiply(x))
            return "";
        const bool left = chance(60);
        const int k = x.shape[left || x.rank() == 1 ? x.rank() - 1 : x.rank() - 2];
        const int n = chance(50) ? k : size();
        Shape shape = chance(15) ? Shape{k} : left ? Shape{k, n} : Shape{n, k};
        if (shape.size() == 2 && chance(25))
            shape.insert(shape.begin(), x.rank() < 3 ? size()
                                        : chance(30) ? 1
                                                     : x.shape[x.rank() - 3]);
        const Value y = operand(shape), a = left ? x : y, b = left ? y : x;
        const auto batch = [](const Value &v) {
            return Shape(v.shape.begin(), v.shape.end() - std::min(2, v.rank()));
        };
        x = either(x, y);
        x.bound = a.bound * b.bound * std::max(k, 1);
        x.shape = broadcast(batch(a), batch(b)).value_or(Shape{});
        if (a.rank() > 1)
            x.shape.push_back(a.shape[a.rank() - 2]);
        if (b.rank() > 1)
            x.shape.push_back(b.shape.back());
        return cat("MatMul(", a.name, ", ", b.name, ")");
    }

    std::string einsum(Value &x)
    {
        if (x.rank() != 2 || !may_multiply(x))
            return "";
        const int i = x.shape[0], j = x.shape[1], k = size();
        struct Form {
            const char *equation;
            Shape other, result;
        };
        const Form form = pick<Form>({{"ij,kj->ki", {k, j}, {k, i}},
                                      {"ij,bjk->bik", {2, j, k}, {2, i, k}},
                                      {"ij,ijk->ik", {i, j, k}, {i, k}},
                                      {"ij,ji->i", {j, i}, {i}},
                                      {"ij,ik->j", {i, k}, {j}},
                                      {"ij,j->ji", {j}, {j, i}}});
        const Value y = operand(form.other);
        const double bound = x.bound * y.bound * 16;
        x = either(x, y);
        x.bound = bound;
        x.shape = form.result;
        return cat("Einsum(", x.name, ", ", y.name, ", equation=\"", form.equation, "\")");
    }

    // A product that only the entries of `x` need.
    std::string masked_product(Value &x)
    {
        if (x.rank() < 2 || !may_multiply(x))
            return "";
        const int m = x.shape[x.rank() - 2], n = x.shape.back(), k = size();
        const Value u = operand({m, k}), v = operand({k, n}), w = operand({n, 1});
        const std::string product = cat("MatMul(", u.name, ", ", v.name, ")");
        const std::string sum = cat("Add(Transpose(", product, "), ", w.name, ")");
        const double bound = x.bound * (u.bound * v.bound * k + w.bound);
        x = either(either(x, u), either(v, w));
        x.bound = bound;
        return cat(
            "Mul(", x.name, ", ",
            pick(Words{product, cat("Transpose(Relu(", sum, "))"), cat("Trilu(", product, ")"),
                       cat("Squeeze(Neg(Unsqueeze(", product, ", [1])), [1])")}),
            ")");
    }

    std::string convolve(Value &x)
    {
        if (!real || x.rank() != 3 || count(x.shape) == 0 || !may_multiply(x))
            return "";
        const int groups = x.shape[1] % 2 == 0 && chance(50) ? 2 : 1,
                  filters = groups * (1 + below(2));
        const int kernel = 1 + below(3), stride = 1 + below(2), dilation = 1 + below(2);
        const Shape pads{below(3), below(3)};
        const int room = x.shape[2] + pads[0] + pads[1] - (kernel - 1) * dilation - 1;
        if (room < 0)
            return "";
        const Shape taps{filters, x.shape[1] / groups, kernel};
        const Value w = chance(60) ? Value{tensor(taps, 30), taps} : operand(taps);
        const double bound = x.bound * w.bound * taps[1] * kernel + 3;
        x = either(x, w);
        x.bound = bound;
        x.shape = {x.shape[0], filters, room / stride + 1};
        return cat("Conv(", x.name, ", ", w.name, ", ", chance(50) ? tensor({filters}, 100) : "_",
                   ", group=", groups, ", strides=[", stride, "], dilations=[", dilation,
                   "], pads=", list(pads), ")");
    }

    std::string reduce(Value &x)
    {
        Words ops{"Sum", "Sum", "Max", "Min", "Mean", "L1", "SumSquare", "Prod"};
        if (real)
            ops.insert(ops.end(), {"L2", "LogSumExp"});
        const std::string op = pick(ops);
        const bool keep = chance(50), all = chance(10);
        Shape axes, shape;
        int length = 1;
        for (int axis = 0; axis < x.rank(); axis++) {
            const bool gone = all || chance(45) || (axes.empty() && axis == x.rank() - 1);
            if (gone)
                axes.push_back(spell_axis(axis, x.rank()));
            length *= gone ? x.shape[axis] : 1;
            if (!gone || keep)
                shape.push_back(gone ? 1 : x.shape[axis]);
        }
        if (axes.empty() || (length == 0 && op != "Sum"))
            return "";
        x.shape = shape;
        x.bound = op == "Prod"        ? std::pow(x.bound, length)
                  : op == "SumSquare" ? x.bound * x.bound * length
                                      : (x.bound + 1) * std::max(length, 1);
        x.whole = x.whole && (!real || (op != "Mean" && op != "L2" && op != "LogSumExp"));
        return cat("Reduce", op, "(", x.name, all ? "" : ", " + list(axes), ", keepdims=", keep,
                   ")");
    }

    std::string find_extreme(Value &x)
    {
        if (x.rank() == 0 || !x.whole || count(x.shape) == 0)
            return "";
        const int axis = below(x.rank()), spelt = spell_axis(axis, x.rank());
        x.bound = x.shape[axis];
        x.shape[axis] = 1;
        return cat("Cast(", chance(50) ? "ArgMax(" : "ArgMin(", x.name, ", axis=", spelt,
                   ", select_last_index=", below(2), "), to=", type, ")");
    }

    std::string softmax(Value &x)
    {
        if (!real || x.rank() == 0)
            return "";
        x.bound = 1;
        x.whole = false;
        return cat("Softmax(", x.name, ", axis=", spell_axis(below(x.rank()), x.rank()), ")");
    }

    // A row without entries comes out as NaN, or uniform, as the mask's number has it.
    std::string attend(Value &x)
    {
        if (!real || x.rank() < 2 || !x.whole)
            return "";
        const int m = x.shape[x.rank() - 2], n = x.shape.back();
        const Value u = operand({m, 1}), v = operand({1, n});
        const Value h = add_argument({n, size()}, false);
        const std::string scores = cat("LeakyRelu(Add(", u.name, ", ", v.name, "))");
        const std::string out = pick(Words{"-inf", "-6e4", "0"});
        const std::string masked = pick(Words{
            cat("Where(Greater(", x.name, ", ", number(0), "), ", scores, ", ", number(out), ")"),
            cat("Where(Equal(", x.name, ", ", number(0), "), ", number(out), ", ", scores, ")"),
            cat("Add(", scores, ", Where(Cast(", x.name, ", to=bool), ", number(0), ", ",
                number("-inf"), "))")});
        x.shape.back() = h.shape.back();
        x.bound = h.bound;
        x.whole = x.finite = false;
        return cat("MatMul(Softmax(", masked, "), ", h.name, ")");
    }

    std::string indices(const Shape &shape, int size)
    {
        Shape numbers(count(shape));
        for (int &index : numbers)
            index = spell_axis(below(size), size);
        const std::string text = cat("i64", list(shape), "{", join(numbers), "}");
        Words dims;
        for (const int n : shape)
            dims.push_back(n == 1 || chance(50) ? cat(n) : cat("n", n));
        return chance(30) ? text : declare("i64", join(dims), "dense", text);
    }

    std::string pass_messages(Value &x)
    {
        if (x.rank() < 2 || count(x.shape) == 0 || !may_multiply(x))
            return "";
        const int edges = below(7), nodes = 1 + below(4);
        Shape all = x.shape, column(x.rank(), 1);
        all[0] = column[0] = edges;
        std::string messages = cat("Gather(", x.name, ", ", indices({edges}, x.shape[0]), ")");
        for (int i = below(3); i > 0; i--) {
            Shape each = column;
            each[1] = chance(30) ? x.shape[1] : 1;
            const Value w = chance(20) ? Value{number(2), {}} : add_argument(each, false);
            messages = cat("Mul(", messages, ", ", w.name, ")");
            x.bound *= w.bound;
        }
        x.shape[0] = nodes;
        const Value base = operand(x.shape);
        const double bound = x.bound * edges + base.bound;
        x = either(x, base);
        x.bound = bound;
        return cat("ScatterElements(", base.name, ", Expand(", indices(column, nodes), ", ",
                   list(all), "), ", messages, ", reduction=\"",
                   pick(Words{"add", "add", "add", "max", "min"}), "\")");
    }

    std::string look_up(Value &x)
    {
        if (x.rank() != 2 || x.shape[0] == 0 || !may_multiply(x))
            return "";
        const Shape bags{size(), 1 + below(4)};
        const int axis = below(2), words = x.shape[0];
        const std::string ids = indices(bags, words), rows = cat("Gather(", x.name, ", ", ids, ")");
        const std::string along = cat(", [", axis, "], keepdims=0)");
        x.shape[0] = bags[1 - axis];
        x.bound *= 12;
        if (chance(25))
            return cat("MatMul(ReduceSum(Cast(OneHot(", ids, ", ", words, ", [0, 1]), to=", type,
                       ")", along, ", ", x.name, ")");
        if (chance(30))
            return cat("ReduceSum(Mul(", rows, ", ",
                       add_argument({bags[0], bags[1], 1}, false).name, ")", along);
        const std::string op = bags[axis] == 0 ? "Sum" : pick(Words{"Sum", "Mean", "Max", "Min"});
        x.whole = x.whole && (op != "Mean" || !real);
        return cat("Reduce", op, "(", rows, along);
    }

    std::string assign(Value &x)
    {
        if (x.rank() == 0 || count(x.shape) == 0)
            return "";
        const int axes = 1 + below(x.rank()), tuples = size();
        Words columns;
        for (int axis = 0; axis < axes; axis++)
            columns.push_back(indices({tuples, 1}, x.shape[axis]));
        const std::string where = cat("Concat(", join(columns), ", axis=1)");
        Shape shape(x.shape.begin() + axes, x.shape.end());
        shape.insert(shape.begin(), tuples);
        if (chance(30)) {
            x.shape = shape;
            return cat("GatherND(", x.name, ", ", where, ")");
        }
        x.bound += 3 * tuples;
        return cat("ScatterND(", x.name, ", ", where, ", ", add_argument(shape, false).name,
                   chance(50) ? ", reduction=\"add\")" : ")");
    }

    std::string add_identity(Value &x)
    {
        if (x.rank() != 2)
            return "";
        x.bound += 1;
        return cat("Add(", x.name, ", EyeLike(", x.name, ", k=", chance(60) ? 0 : below(5) - 2,
                   "))");
    }

    std::string transpose(Value &x)
    {
        Shape perm(x.rank());
        const Shape shape = x.shape;
        for (int i = 0; i < x.rank(); i++) {
            perm[i] = i;
            std::swap(perm[i], perm[below(i + 1)]);
        }
        for (int i = 0; i < x.rank(); i++)
            x.shape[i] = shape[perm[i]];
        return x.rank() > 1 ? cat("Transpose(", x.name, ", perm=", list(perm), ")") : "";
    }

    std::string reshape(Value &x)
    {
        const int axis = below(x.rank() + 1);
        const auto split = x.shape.begin() + axis;
        if (chance(25)) {
            x.shape = {count({x.shape.begin(), split}), count({split, x.shape.end()})};
            return cat("Flatten(", x.name, ", axis=", axis, ")");
        }
        if (axis < x.rank() && *split == 1) {
            x.shape.erase(split);
            return cat("Squeeze(", x.name, ", [", axis, "])");
        }
        if (chance(50)) {
            x.shape.insert(split, 1);
            return cat("Unsqueeze(", x.name, ", [", axis, "])");
        }
        int rest = count(x.shape);
        x.shape.clear();
        for (int tries = below(4); tries > 0; tries--) {
            const int n = 1 + below(4);
            if (rest % n == 0) {
                x.shape.push_back(n);
                rest /= n;
            }
        }
        Shape spelt = x.shape;
        spelt.push_back(chance(50) ? -1 : rest);
        x.shape.push_back(rest);
        return cat("Reshape(", x.name, ", ", list(spelt), ", allowzero=1)");
    }

    std::string repeat(Value &x)
    {
        Shape sizes = broadcasting_with(x.shape);
        if (sizes.empty())
            return "";
        if (chance(60)) {
            x.shape = broadcast(x.shape, sizes).value_or(Shape{});
            return cat("Expand(", x.name, ", ", list(sizes), ")");
        }
        sizes.resize(x.rank());
        for (int i = 0; i < x.rank(); i++)
            x.shape[i] *= sizes[i] = 1 + below(2);
        return sizes.empty() ? "" : cat("Tile(", x.name, ", ", list(sizes), ")");
    }

    std::string slice(Value &x)
    {
        if (x.rank() == 0)
            return "";
        const int axis = below(x.rank()), n = x.shape[axis], step = pick(Shape{1, 1, 2, -1, -2});
        if (n == 0)
            return "";
        const int first = below(n), span = step > 0 ? n - first : first + 1;
        const int length = 1 + below(span);
        const int end = length == span ? 99 * step : step > 0 ? first + length : first - length;
        x.shape[axis] = (length + std::abs(step) - 1) / std::abs(step);
        return cat("Slice(", x.name, ", [", spell_axis(first, n), "], [", end, "], [",
                   spell_axis(axis, x.rank()), "], [", step, "])");
    }

    std::string split(Value &x)
    {
        if (x.rank() == 0)
            return "";
        const int axis = below(x.rank()), first = below(x.shape[axis] + 1), part = below(2);
        const Shape sizes{first, x.shape[axis] - first};
        const Words parts{cat("p", names++), cat("p", names++)};
        body +=
            cat("(", join(parts), ") = Split(", x.name, ", ", list(sizes), ", axis=", axis, ")\n");
        x.shape[axis] = sizes[part];
        return cat("Identity(", parts[part], ")");
    }

    std::string concat(Value &x)
    {
        if (x.rank() == 0)
            return "";
        const int axis = below(x.rank());
        Shape shape = x.shape;
        shape[axis] = chance(50) ? shape[axis] : size();
        const Value y = operand(shape, false);
        x = either(x, y);
        x.shape[axis] += shape[axis];
        return cat("Concat(", x.name, ", ", y.name, ", axis=", spell_axis(axis, x.rank()), ")");
    }

    std::string gather(Value &x)
    {
        if (x.rank() == 0 || count(x.shape) == 0)
            return "";
        const int axis = below(x.rank()), n = x.shape[axis], spelt = spell_axis(axis, x.rank());
        const Shape shape = pick<Shape>({{}, {size()}, {size()}, {2, size()}});
        x.shape.insert(x.shape.erase(x.shape.begin() + axis), shape.begin(), shape.end());
        return cat("Gather(", x.name, ", ", indices(shape, n), ", axis=", spelt, ")");
    }

    std::string pad_or_clear(Value &x)
    {
        if (x.rank() > 1 && chance(50))
            return cat("Trilu(", x.name, ", ", below(3) - 1, ", upper=", below(2), ")");
        Shape pads(2 * x.shape.size());
        for (size_t i = 0; i < pads.size(); i++)
            x.shape[i % x.rank()] += pads[i] = below(2);
        x.bound += 1;
        return pads.empty()
                   ? ""
                   : cat("Pad(", x.name, ", ", list(pads), ", ", number(chance(70) ? 0 : 1), ")");
    }

    // The statements of a nested graph that makes `x` into another value of its shape.
    std::string nest(Value &x)
    {
        const std::vector<Value> outer = values;
        std::string statements;
        std::swap(body, statements);
        values.push_back(x);
        depth++;
        add_steps(below(4));
        depth--;
        x = *std::find_if(values.rbegin(), values.rend(), [&](const Value &value) {
            return value.shape == x.shape && (value.name[0] != 'a' || value.name == x.name);
        });
        std::swap(body, statements);
        values = outer;
        return statements;
    }

    std::string branch(Value &x)
    {
        if (depth > 1)
            return "";
        Value first = x, second = chance(70) ? x : operand(x.shape, false);
        const std::string test =
            declare("bool", "", "dense", chance(50) ? "bool[]{1}" : "bool[]{0}");
        const std::string then = nest(first), otherwise = nest(second);
        x = either(first, second);
        return cat("If(", test, ") {\n", then, "return ", first.name, "\n} else {\n", otherwise,
                   "return ", second.name, "\n}");
    }

    // The body is made for a carried value of a looser description, which its result must fit.
    std::string loop(Value &x)
    {
        if (depth > 1 || !x.finite)
            return "";
        const Value other = operand(x.shape);
        Value first = either(x, other), second = first;
        first.name = cat("c", names++);
        second.name = cat("c", names++);
        first.whole = second.whole = first.whole && (!real || chance(60));
        const std::string go = cat("c", names++),
                          head = cat("graph(c", names++, ", ", go, ", ", first.name, ", ",
                                     second.name, ") {\n");
        values.push_back(second);
        Value next = first;
        const std::string statements = nest(next);
        values.pop_back();
        if (!next.finite || (first.whole && !next.whole))
            return "";
        const std::string limited = cat("Clip(", next.name, ", ", number(-3), ", ", number(3), ")");
        const std::string trips = declare("i64", "", "dense", cat("i64[]{", below(4), "}"));
        const Words results{cat("p", names++), cat("p", names++)};
        const bool zeros = chance(15);
        body += cat("(", join(results), ") = Loop(", trips, ", _, ",
                    zeros ? cat("ConstantOfShape(Shape(", x.name, "), value=", type, "[1]{0})")
                          : x.name,
                    ", ", other.name, ") ", head, statements, "return ", go, ", ", limited, ", ",
                    chance(50) ? first.name : second.name, "\n}\n");
        x = first;
        x.bound = std::max(x.bound, 3.0);
        return cat("Identity(", results[chance(20) ? 1 : 0], ")");
    }

    void add_steps(int wanted)
    {
        using G = Generator;
        static const std::vector<Step> steps{
            &G::unary,   &G::unary,        &G::unary,     &G::clip,          &G::binary,
            &G::binary,  &G::binary,       &G::binary,    &G::binary,        &G::compare,
            &G::where,   &G::where,        &G::matmul,    &G::matmul,        &G::matmul,
            &G::matmul,  &G::einsum,       &G::convolve,  &G::convolve,      &G::masked_product,
            &G::reduce,  &G::reduce,       &G::softmax,   &G::find_extreme,  &G::attend,
            &G::reshape, &G::reshape,      &G::transpose, &G::transpose,     &G::add_identity,
            &G::repeat,  &G::slice,        &G::split,     &G::concat,        &G::gather,
            &G::branch,  &G::pad_or_clear, &G::loop,      &G::pass_messages, &G::look_up,
            &G::assign};
        for (int tries = 0; wanted > 0 && tries < 40; tries++) {
            Value x = chance(75) ? values.back() : pick(values);
            const std::string expression = (this->*pick(steps))(x);
            if (expression.empty() || x.rank() > 4 || count(x.shape) > 200 ||
                !(x.bound < (type == "f16"   ? 60
                             : type == "f32" ? 400
                                             : 2e4)))
                continue;
            x.name = define(expression);
            values.push_back(x);
            largest = std::max(largest, x.bound);
            wanted--;
        }
    }
};

} // namespace

RandomGraph make_random_graph(uint32_t seed)
{
    return Generator(seed).make();
}
