/* A small compiler that uses openwork as a pass. It lowers an expression over n x n matrices to a
 * graph, has that sparsified for the operators that it can generate, and prints the result with the
 * column of the source that each line stems from.
 *
 *   expr 'cube(M * (q @ k)) @ v'
 *
 * A letter is a matrix, which is sparse if it is a capital. There are + and *, element by element,
 * @ for the product, and the functions relu, exp and cube. */
#include <ctype.h>
#include <openwork/graph.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { MAX_DEPTH = 100 };

/* The compiler's own operator, with a rule that tells openwork that it keeps zeros. */

static bool infer_cube(const OwNodeInfo *node, OwType *outputs, OwFault *fault)
{
    if (node->n_inputs != 1) {
        *fault = (OwFault){OW_ERROR_MODEL, "takes one operand"};
        return false;
    }
    outputs[0] = *node->inputs[0].type;
    return true;
}

static const OwOperator cube = {"expr.Cube", 1, infer_cube};

static const char cube_rule[] = "<rules phase='sparsify'><rule name='cube'>"
                                "  <match>expr.Cube(s: sparse)</match>"
                                "  <emit>sparse.WithValues(s, expr.Cube(sparse.Values(s)))</emit>"
                                "</rule></rules>";

/* The sparse operators for which it could generate code. */
static bool supports(const OwNodeInfo *node)
{
    static const char *const known[] = {"sparse.MatMul", "sparse.SDDMM", "sparse.Values",
                                        "sparse.WithValues"};
    for (size_t i = 0; i < COUNT(known); i++)
        if (strcmp(node->op, known[i]) == 0)
            return true;
    return false;
}

/* Lowering. A node's tag is its place in the source. */

typedef struct Parser {
    char *source, *next;
    int depth;
    OwBuilder *builder;
    const OwValue *matrices['z' + 1]; /* By letter. */
} Parser;

static _Noreturn void expected(const Parser *parser, const char *what)
{
    fprintf(stderr, "column %td: expected %s\n", parser->next - parser->source + 1, what);
    _Exit(1);
}

/* Returns where `token` stands if it comes next, and passes it; else NULL. */
static char *accept(Parser *parser, const char *token)
{
    char *place = parser->next += strspn(parser->next, " ");
    if (strncmp(place, token, strlen(token)) != 0)
        return NULL;
    parser->next += strlen(token);
    return place;
}

static const OwValue *emit(Parser *parser, char *place, const char *op, const OwValue *a,
                           const OwValue *b)
{
    const OwValue *const inputs[] = {a, b};
    const OwNodeOptions options = {.version = OW_OPTIONS_VERSION, .tag = place};
    return ow_node_get_output(ow_builder_add_node(parser->builder, op, inputs, b ? 2 : 1, &options),
                              0);
}

static const OwValue *parse_matrix(Parser *parser)
{
    const unsigned char letter = (unsigned char)*parser->next;
    if (!isalpha(letter))
        expected(parser, "a matrix");
    parser->next++;
    if (!parser->matrices[letter]) {
        const OwDim n = ow_builder_get_symbol(parser->builder, "n");
        const OwType type = {.dtype = OW_F32,
                             .format = isupper(letter) ? OW_CSR : OW_DENSE,
                             .rank = 2,
                             .dims = {n, n}};
        const char name[] = {(char)letter, '\0'};
        parser->matrices[letter] = ow_builder_add_input(parser->builder, name, &type);
    }
    return parser->matrices[letter];
}

static const OwValue *parse_sum(Parser *parser);

static const OwValue *parse_factor(Parser *parser)
{
    static const struct {
        const char *opening, *op;
    } calls[] = {{"(", NULL}, {"relu(", "Relu"}, {"exp(", "Exp"}, {"cube(", "expr.Cube"}};
    for (size_t i = 0; i < COUNT(calls); i++) {
        char *place = accept(parser, calls[i].opening);
        if (!place)
            continue;
        if (++parser->depth > MAX_DEPTH)
            expected(parser, "fewer parentheses");
        const OwValue *inner = parse_sum(parser);
        parser->depth--;
        if (!accept(parser, ")"))
            expected(parser, "')'");
        return calls[i].op ? emit(parser, place, calls[i].op, inner, NULL) : inner;
    }
    return parse_matrix(parser);
}

static const OwValue *parse_product(Parser *parser)
{
    const OwValue *left = parse_factor(parser);
    for (char *sign; (sign = accept(parser, "*")) || (sign = accept(parser, "@"));)
        left = emit(parser, sign, *sign == '*' ? "Mul" : "MatMul", left, parse_factor(parser));
    return left;
}

static const OwValue *parse_sum(Parser *parser)
{
    const OwValue *left = parse_product(parser);
    for (char *sign; (sign = accept(parser, "+"));)
        left = emit(parser, sign, "Add", left, parse_product(parser));
    return left;
}

static OwModel *lower(char *source, OwRuleSet *rules, OwError **error)
{
    const OwBuilderOptions options = {.version = OW_OPTIONS_VERSION, .rules = rules};
    Parser parser = {.source = source, .next = source, .builder = ow_builder_new(&options, error)};
    if (!parser.builder)
        return NULL;
    ow_builder_add_output(parser.builder, "result", parse_sum(&parser));
    if (*parser.next)
        expected(&parser, "an operator");
    OwModel *model = ow_model_new_from_builder(parser.builder, error);
    ow_builder_free(parser.builder);
    return model;
}

/* Reading the result back */

/* An input by its name, and any other value by the number of the line that computes it. */
static void print_value(const OwGraph *graph, const OwValue *value)
{
    const OwNode *producer = ow_value_get_producer(value);
    if (!producer) {
        printf(" %s", ow_value_get_name(value));
        return;
    }
    size_t line = 1;
    for (const OwNode *node = ow_graph_get_first_node(graph); node != producer; line++)
        node = ow_node_get_next(node);
    printf(" %%%zu", line);
}

static void print_graph(const OwGraph *graph, const char *source)
{
    for (const OwNode *node = ow_graph_get_first_node(graph); node; node = ow_node_get_next(node)) {
        const OwValue *result = ow_node_get_output(node, 0);
        print_value(graph, result);
        printf(" = %s", ow_node_get_op(node));
        for (size_t i = 0; i < ow_node_count_inputs(node); i++)
            if (ow_node_get_input(node, i))
                print_value(graph, ow_node_get_input(node, i));
        char *type = ow_value_format_type(result);
        printf(" : %s", type);
        ow_string_free(type);
        const char *place = ow_node_get_tag(node);
        if (place)
            printf(", from column %td", place - source + 1);
        putchar('\n');
    }
    fputs(" return", stdout);
    print_value(graph, ow_graph_get_output(graph, 0));
    putchar('\n');
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: expr EXPRESSION\n", stderr);
        return 2;
    }
    const OwBackend backend = {.abi = OW_BACKEND_ABI, .supports = supports};
    const OwSparsifyOptions options = {.version = OW_OPTIONS_VERSION, .own_backend = &backend};
    OwError *error = NULL;
    OwModel *dense = NULL;
    OwRuleSet *rules = ow_rule_set_new_shipped(&error);
    if (rules && ow_rule_set_add_operator(rules, &cube, NULL, &error) &&
        ow_rule_set_add_text(rules, "cube.xml", cube_rule, &error))
        dense = lower(argv[1], rules, &error);
    OwModel *sparse = dense ? ow_model_sparsify(dense, &options, NULL, &error) : NULL;

    const int status = sparse ? 0 : 1;
    if (sparse)
        print_graph(ow_model_get_graph(sparse), argv[1]);
    else
        fprintf(stderr, "%s\n", ow_error_get_message(error));
    ow_model_free(sparse);
    ow_model_free(dense);
    ow_rule_set_unref(rules);
    ow_error_free(error);
    return status;
}
