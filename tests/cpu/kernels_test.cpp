// Holds the cpu backend, on every instruction set that this machine runs, against the reference
// over random shapes. A case is a graph in the text form, in one of this folder's .cases files:
//
//   ## name
//   # size n 1..3,8*1..20   Alternatives of products of numbers, ranges and earlier sizes. `$n` in
//                           the graph is drawn for each program, the symbol `n` for each run.
//   # constant w b          These arguments become constants.
//   # range x -2 2          The default is -1 to 1, and 0 to 9 for integers.
//   # values x 0 -inf       In place of a range.
//   # zeros w 0.5 0.99 4    A share in this range is 0, in runs of 4 along the last axis.
//   # runs cpu.Linear       Operators that this backend has to run.
//   # lacks Add cpu.Pack*2  Operators that must be gone, or with *2 not be there twice.
//   # seeds 40              The number of programs.
//   graph(x: f32[n,$k], w: csr<f32>[$k,8], b: f32[8]) { ... }
#include "backends/cpu/cpu.h"
#include "ir/sparse.h"
#include "ir/text.h"
#include "runtime/program.h"
#include "support/models.hpp"
#include "support/paths.hpp"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>
#include <map>
#include <memory>
#include <random>
#include <sstream>

namespace
{

using Words = std::vector<std::string>;
using Sizes = std::map<std::string, int64_t>;
using Tensor = std::shared_ptr<OwTensor>;
using Tensors = std::vector<Tensor>;

Words split(const std::string &text, char separator)
{
    Words words;
    std::istringstream stream(text);
    for (std::string word; std::getline(stream, word, separator);)
        if (!word.empty())
            words.push_back(word);
    return words;
}

struct Case {
    std::string name, graph;
    std::vector<Words> directives;

    // What follows `key` on all of its lines, or with a `subject` on the line about that.
    Words words(const std::string &key, const std::string &subject = "") const
    {
        Words found;
        for (const Words &line : directives)
            if (line.at(0) == key && (subject.empty() || line.at(1) == subject))
                found.insert(found.end(), line.begin() + (subject.empty() ? 1 : 2), line.end());
        return found;
    }
};

void PrintTo(const Case &c, std::ostream *out)
{
    *out << c.name;
}

std::vector<Case> read_cases()
{
    std::vector<Case> cases;
    for (const auto &file : std::filesystem::directory_iterator(source_dir() / "tests/cpu")) {
        if (file.path().extension() != ".cases")
            continue;
        for (const std::string &line : split(read_text(file.path()), '\n')) {
            if (line.starts_with("## "))
                cases.push_back({file.path().stem().string() + "_" + line.substr(3), "", {}});
            else if (line.starts_with("# "))
                cases.back().directives.push_back(split(line.substr(2), ' '));
            else if (!line.starts_with("//"))
                cases.back().graph += line + "\n";
        }
    }
    std::ranges::sort(cases, {}, &Case::name);
    return cases;
}

// Draws from the engine directly, since the distributions differ between standard libraries.
class Draw
{
  public:
    Draw(const Case &c, uint32_t seed) : c(c), engine(seed)
    {
    }

    Sizes sizes()
    {
        Sizes drawn;
        for (const Words &line : c.directives) {
            if (line[0] != "size")
                continue;
            int64_t product = 1;
            for (const std::string &text : split(pick(split(line.at(2), ',')), '*'))
                product *= factor(text, drawn);
            drawn[line[1]] = product;
        }
        return drawn;
    }

    Tensor tensor(const OwValue *argument, const Sizes &sizes)
    {
        const OwType &wanted = argument->fact.type;
        OwType type = ow_type_dense(wanted.dtype, wanted.rank, wanted.dims);
        for (int i = 0; i < type.rank; i++)
            if (!ow_dim_is_number(type.dims[i]))
                type.dims[i] =
                    sizes.at(ow_dim_get_name(argument->graph->model->symbols, type.dims[i]));
        const Tensor dense(ow_tensor_new(&type, 0, nullptr, nullptr), ow_tensor_unref);
        fill(dense->view, argument->name);
        prune(dense->view, argument->name, ow_type_is_sparse(&wanted));
        return {ow_tensor_convert(dense.get(), wanted.format, wanted.block, nullptr),
                ow_tensor_unref};
    }

  private:
    const Case &c;
    std::mt19937 engine;

    double between(double low, double high)
    {
        return low + (high - low) * std::ldexp(static_cast<double>(engine()), -32);
    }

    std::string pick(const Words &words)
    {
        return words[engine() % words.size()];
    }

    int64_t factor(const std::string &text, const Sizes &earlier)
    {
        if (earlier.contains(text))
            return earlier.at(text);
        const Words ends = split(text, '.');
        const int64_t low = std::stoll(ends.front()), high = std::stoll(ends.back());
        return low + static_cast<int64_t>(engine() % (high - low + 1));
    }

    void fill(const OwView &view, const char *name)
    {
        const OwDtype dtype = view.type.dtype;
        const bool whole = !ow_dtype_is_float(dtype);
        const Words values = c.words("values", name), range = c.words("range", name);
        const double low = !range.empty() ? std::stod(range[0]) : whole ? 0 : -1;
        const double high = !range.empty()              ? std::stod(range.at(1))
                            : whole && dtype != OW_BOOL ? 9
                                                        : 1;
        for (int64_t i = 0; i < view.count; i++)
            ow_store_float(dtype, view.data, i,
                           !values.empty() ? std::stod(pick(values))
                           : whole         ? std::floor(between(low, high + 1))
                                           : between(low, high));
    }

    void prune(const OwView &view, const char *name, bool sparse)
    {
        const Words zeros = c.words("zeros", name);
        if (zeros.empty() && !sparse)
            return;
        const double share =
            zeros.empty() ? between(0.3, 1) : between(std::stod(zeros[0]), std::stod(zeros.at(1)));
        const int64_t run = zeros.size() > 2 ? std::stoll(zeros[2]) : 1;
        bool pruned = false;
        for (int64_t i = 0; i < view.count; i++) {
            pruned = i % run ? pruned : between(0, 1) < share;
            if (pruned)
                ow_store_float(view.type.dtype, view.data, i, 0);
        }
    }
};

Model make_model(const Case &c, Draw &draw, const Sizes &sizes)
{
    std::string text = c.graph;
    for (size_t at; (at = text.find('$')) != std::string::npos;) {
        const size_t length =
            text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789", at + 1) - at;
        text.replace(at, length, std::to_string(sizes.at(text.substr(at + 1, length - 1))));
    }
    Model model = parse_model(text);
    const Words constants = c.words("constant");
    for (size_t i = model->graph->arguments->len; i-- > 0;) {
        auto *argument = static_cast<OwValue *>(model->graph->arguments->pdata[i]);
        if (std::ranges::count(constants, argument->name) == 0)
            continue;
        const Tensor tensor = draw.tensor(argument, sizes);
        ow_value_replace(argument, ow_graph_add_constant(model->graph, tensor.get()));
        ow_graph_remove_argument(model->graph, i);
    }
    or_throw(ow_model_tidy, model.get());
    or_throw(ow_model_infer, model.get());
    return model;
}

class Program
{
  public:
    // Without an `isa`, on the reference backend alone.
    Program(const OwModel *model, const char *isa, size_t threads)
    {
        const OwBackend *const backend = &ow_cpu_backend;
        const OwRuntimeOptions options = {
            .backends = &backend, .n_backends = isa ? 1U : 0U, .threads = threads};
        g_setenv("OPENWORK_ISA", isa ? isa : "", true);
        program.reset(or_throw(ow_program_compile, model, &options), ow_program_free);
        g_unsetenv("OPENWORK_ISA");
        runner.reset(ow_runner_new(program.get()), ow_runner_free);
    }

    Tensors run(const Tensors &inputs) const
    {
        std::vector<OwTensor *> in, out(program->model->output_names->len);
        for (const Tensor &input : inputs)
            in.push_back(input.get());
        or_throw(ow_runner_execute, runner.get(), in.data(), out.data());
        Tensors outputs;
        for (OwTensor *output : out)
            outputs.emplace_back(output, ow_tensor_unref);
        return outputs;
    }

    void expect_operators(const Case &c) const
    {
        std::map<std::string, int> all, on_cpu;
        for (size_t i = 0; i < program->nodes->len; i++) {
            const auto *node = static_cast<const OwNode *>(program->nodes->pdata[i]);
            const OwBinding *binding = program->instructions[node->id].binding;
            all[node->op->name]++;
            on_cpu[node->op->name] += binding && ow_binding_get_backend(binding) == &ow_cpu_backend;
        }
        g_autofree char *text = ow_model_to_text_full(program->model, OW_TEXT_ELIDE, nullptr);
        for (const std::string &op : c.words("runs"))
            EXPECT_GT(on_cpu[op], 0) << op << " in\n" << text;
        for (const std::string &word : c.words("lacks")) {
            const Words op = split(word, '*');
            EXPECT_LT(all[op[0]], op.size() > 1 ? std::stoi(op[1]) : 1) << word << " in\n" << text;
        }
    }

  private:
    std::shared_ptr<OwProgram> program;
    std::shared_ptr<OwRunner> runner;
};

// Floats may differ by rounding, which grows with the largest of them. All else must be equal.
testing::AssertionResult agree(const Tensor &got, const Tensor &wanted)
{
    if (!ow_types_equal(&got->view.type, &wanted->view.type))
        return testing::AssertionFailure() << "the types differ";
    const Tensor a(ow_tensor_convert(got.get(), OW_DENSE, nullptr, nullptr), ow_tensor_unref);
    const Tensor b(ow_tensor_convert(wanted.get(), OW_DENSE, nullptr, nullptr), ow_tensor_unref);
    const OwDtype dtype = b->view.type.dtype;
    double largest = 1;
    for (int64_t i = 0; i < b->view.count; i++)
        if (const double y = ow_load_float(dtype, b->view.data, i); std::isfinite(y))
            largest = std::fmax(largest, std::fabs(y));
    const double tolerance = ow_dtype_is_float(dtype) ? 1e-5 * largest : 0;
    for (int64_t i = 0; i < b->view.count; i++) {
        const double x = ow_load_float(dtype, a->view.data, i);
        const double y = ow_load_float(dtype, b->view.data, i);
        if (x != y && !(std::fabs(x - y) <= tolerance) && !(std::isnan(x) && std::isnan(y)))
            return testing::AssertionFailure() << "element " << i << " is " << x << ", not " << y;
    }
    return testing::AssertionSuccess();
}

struct Trial {
    Sizes sizes;
    Tensors inputs, wanted;
};

void check_isa(const Case &c, const OwModel *model, const char *isa, size_t threads,
               const std::vector<Trial> &trials)
{
    const Program alone(model, isa, 1), shared(model, isa, threads);
    alone.expect_operators(c);
    for (const Trial &trial : trials) {
        SCOPED_TRACE(isa + (" with " + testing::PrintToString(trial.sizes)));
        const Tensors got = alone.run(trial.inputs), threaded = shared.run(trial.inputs);
        for (size_t i = 0; i < got.size(); i++) {
            ASSERT_TRUE(agree(got[i], trial.wanted[i])) << "output " << i;
            ASSERT_TRUE(ow_views_equal(&got[i]->view, &threaded[i]->view))
                << "output " << i << " depends on the count of threads";
        }
    }
}

using Kernels = testing::TestWithParam<Case>;

TEST_P(Kernels, MatchTheReferenceOnEveryIsa)
{
    const Case &c = GetParam();
    std::vector<const char *> isas;
    for (int isa = 0; isa < OW_N_ISAS; isa++)
        if (ow_isa_is_runnable(static_cast<OwIsa>(isa)))
            isas.push_back(ow_isa_name(static_cast<OwIsa>(isa)));
    const Words seeds = c.words("seeds");
    for (int seed = 0; seed < (seeds.empty() ? 8 : std::stoi(seeds[0])) && !HasFailure(); seed++) {
        Draw draw(c, seed);
        const Sizes fixed = draw.sizes();
        SCOPED_TRACE("seed " + std::to_string(seed) + ", $ " + testing::PrintToString(fixed));
        const auto model = make_model(c, draw, fixed);
        const Program reference(model.get(), nullptr, 1);
        std::vector<Trial> trials(3);
        for (Trial &trial : trials) {
            trial.sizes = draw.sizes();
            for (size_t i = 0; i < model->graph->arguments->len; i++)
                trial.inputs.push_back(draw.tensor(
                    static_cast<OwValue *>(model->graph->arguments->pdata[i]), trial.sizes));
            trial.wanted = reference.run(trial.inputs);
        }
        // Waiting threads spin, which is slow on a busy machine, so the ISAs take turns at them.
        for (size_t i = 0; i < isas.size() && !HasFailure(); i++)
            check_isa(c, model.get(), isas[i], (seed + i + 1) % isas.size() ? 1 : 3, trials);
    }
}

INSTANTIATE_TEST_SUITE_P(Cpu, Kernels, testing::ValuesIn(read_cases()),
                         [](const auto &info) { return info.param.name; });

TEST(Isa, AnUnknownOneIsRefusedWithTheChoices)
{
    g_setenv("OPENWORK_ISA", "sse9", true);
    g_autoptr(GError) error = nullptr;
    OwIsa isa;
    EXPECT_FALSE(ow_isa_choose(&isa, &error));
    g_unsetenv("OPENWORK_ISA");
    ASSERT_TRUE(g_error_matches(error, OW_ERROR, OW_ERROR_ARGUMENT));
    EXPECT_TRUE(g_str_has_prefix(error->message, "OPENWORK_ISA is 'sse9'"));
    EXPECT_TRUE(g_str_has_suffix(error->message, "scalar"));
}

} // namespace
