/* Rules as they are held after parsing. docs/rules.md describes the language. */
#ifndef OW_REWRITE_RULE_H
#define OW_REWRITE_RULE_H

#include "ir/ops.h"

#include <openwork/rules.h>

G_BEGIN_DECLS

typedef enum OwPhase {
    OW_PHASE_IMPORT,
    OW_PHASE_SIMPLIFY,
    OW_PHASE_SPARSIFY,
    OW_PHASE_TARGET, /* A backend's or an exporter's own rules. */
} OwPhase;

typedef enum OwExprKind {
    OW_EXPR_INT,    /* 3; also true and false */
    OW_EXPR_FLOAT,  /* 0.5, inf, nan */
    OW_EXPR_STRING, /* "add" */
    OW_EXPR_ABSENT, /* _ */
    OW_EXPR_NAME,   /* x; in a pattern also x? and x: csr */
    OW_EXPR_SPREAD, /* xs...; outside a pattern, any list: args[0]... */
    OW_EXPR_LIST,   /* [args] */
    OW_EXPR_CALL,   /* text(args, attrs, **rest): an operator, a function or a builtin */
    OW_EXPR_UNARY,  /* text args[0]: "-", "not" */
    OW_EXPR_BINARY, /* args[0] text args[1]: + - * / // % == != < <= > >= in and or */
    OW_EXPR_INDEX,  /* args[0][args[1]] */
    OW_EXPR_SLICE,  /* args[0][args[1]:args[2]], where a bound that is left out is ABSENT */
    OW_EXPR_CHOICE, /* args[1] if args[0] else args[2] */
    OW_EXPR_EACH,   /* [args[0] for text in args[1]] */
    OW_EXPR_BIND,   /* args[1], args[2].. = args[0]: the names are NAME or ABSENT */
} OwExprKind;

typedef enum OwClass {
    OW_CLASS_ANY,
    OW_CLASS_DENSE,
    OW_CLASS_SPARSE,
    OW_CLASS_FORMAT, /* One sparse format. */
    OW_CLASS_CONST,  /* A dense constant. */
    OW_CLASS_SCALAR, /* A dense constant of one element. */
} OwClass;

typedef struct OwExpr OwExpr;

/* What follows the colon in `x: csr<f32>[m, k] fill c`; also a declared operator's result. Each
 * part is a pattern or NULL. An element type such as f32 is an INT, the number of its OwDtype. */
typedef struct OwConstraint {
    OwClass klass;
    OwFormat format;
    OwExpr *dtype, *dims, *fill;
} OwConstraint;

/* `constraint` may be NULL. */
static inline bool ow_constraint_is_sparse(const OwConstraint *constraint)
{
    return constraint &&
           (constraint->klass == OW_CLASS_SPARSE || constraint->klass == OW_CLASS_FORMAT);
}

typedef struct OwAttrExpr {
    char *name;
    OwExpr *value;
} OwAttrExpr;

typedef struct OwFunction OwFunction;

/* In a pattern, infix arithmetic has been turned into CALLs, and a minus sign into its number. */
struct OwExpr {
    OwExprKind kind;
    unsigned line, column; /* In the file. */
    int64_t integer;
    double number;
    char *text; /* A name, a string, a sign. */
    int slot;   /* NAME, EACH, and SPREAD in a pattern: the variable's place in its frame. */
    bool optional;
    OwConstraint *constraint;
    size_t n_args, n_attrs;
    OwExpr **args;
    OwAttrExpr *attrs;
    OwExpr *rest; /* The NAME after **, or NULL. */
    /* What a CALL calls: one of these, or a foreign operator that has no declaration. */
    const OwOp *op;
    const OwFunction *function;
    const struct OwBuiltin *builtin;
};

/* What a BIND names; any other expression itself. */
static inline const OwExpr *ow_expr_unbind(const OwExpr *expr)
{
    return expr->kind == OW_EXPR_BIND ? expr->args[0] : expr;
}

/* `name = expr;` steps, which are BINDs, and then the results. */
typedef struct OwBody {
    size_t n_steps, n_results;
    OwExpr **steps, **results;
} OwBody;

struct OwFunction {
    char *name;
    size_t n_parameters; /* The first slots. */
    size_t n_slots;
    OwBody body;
};

/* An `operator` declaration. op.data points back here and op.infer is ow_infer_declared, if the
 * results have types: the inputs' patterns bind the names that the results' types use. */
typedef struct OwDeclaration {
    OwOp op;
    size_t n_slots, n_inputs, n_results;
    OwExpr **inputs;     /* NAME or SPREAD patterns. */
    OwExpr **attr_names; /* A NAME for each of op.attrs, bound to its value. */
    OwConstraint *results;
    char *text; /* All of it, written out: two that are alike have the same. */
} OwDeclaration;

/* NULL unless a rule file declared `op`. */
const OwDeclaration *ow_op_get_declaration(const OwOp *op);

typedef struct OwRewrite OwRewrite;

typedef enum OwOutcome { OW_DECLINED, OW_DONE, OW_FAILED } OwOutcome;

/* A rule in C: see rewrite/native.h. */
typedef OwOutcome (*OwNativeFunc)(OwRewrite *rewrite, void *data, OwError **error);

/* A case for `rules check`: a graph in the text form, or what some of the pattern's names stand
 * for. Its names have no slots. */
typedef struct OwExample {
    unsigned line;
    char *graph;
    OwExpr *givens;   /* A LIST of constrained NAMEs, and of BINDs of a literal to one NAME. */
    OwExpr *expected; /* A LIST with a literal for each result, or NULL. */
} OwExample;

/* A `for` rule is held once for each operator, under one name; a `signature` as its long form. */
typedef struct OwRule {
    char *name, *doc, *file;
    unsigned line;
    OwPhase phase;
    int priority;
    bool shipped, assumes_finite, allows_shared, disabled;
    char *root_op; /* The operator of the first root. */
    size_t n_slots, n_roots, n_conditions;
    OwExpr **roots; /* Each a CALL, or a BIND of one. */
    OwExpr **conditions;
    OwBody emit;
    OwNativeFunc native; /* If set, there are no roots, conditions or emit. */
    void *native_data;
    char *variant;    /* What the `for` variables stand for, as in "f = Cos"; or NULL. */
    OwExpr *promised; /* A LIST of constrained NAMEs: the results of a `signature`; or NULL. */
    bool grouped; /* Its operator comes from a `for` over a whole group, such as `elementwise`. */
    const char *source; /* The text of a user's file, for messages; or NULL. */
    size_t n_examples;
    OwExample *examples;
} OwRule;

OwRuleSet *ow_rule_set_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwRuleSet, ow_rule_set_unref)

/* A set that shares the operators of `rules`, and those of its rules for which `keep` is true. */
OwRuleSet *ow_rule_set_new_subset(OwRuleSet *rules, bool (*keep)(const OwRule *rule));

/* Adds all of an XML or JSON rule file, or nothing. It may use what earlier files declared. */
bool ow_rule_set_read(OwRuleSet *rules, const char *file, const char *text, size_t length,
                      bool shipped, OwError **error);
/* Adds the files compiled in from rules/ whose names start with `prefix`, such as "simplify/". */
bool ow_rule_set_add_shipped(OwRuleSet *rules, const char *prefix, OwError **error);
/* Adds a shipped rule in C, which is tried on each node of the operator `op`. */
OwRule *ow_rule_set_add_native(OwRuleSet *rules, OwPhase phase, const char *name, const char *op,
                               int priority, OwNativeFunc native, void *data, const char *doc);
/* Gives a rule in C a graph, in the text form, on which `rules check` exercises it. */
void ow_rule_set_add_example(OwRuleSet *rules, OwRule *rule, const char *graph);
/* Declares an operator from C, as a backend's are. `op` must outlive the set. */
void ow_rule_set_add_op(OwRuleSet *rules, const OwOp *op);
/* Has `destroy(data)` called when the set is freed. */
void ow_rule_set_keep(OwRuleSet *rules, void *data, GDestroyNotify destroy);

/* For each of a user's rules that can never fire, a message in the form of an error's. */
GPtrArray *ow_rule_set_find_dead_rules(const OwRuleSet *rules);

/* How many rules from that index on come from one `for`; 1 if it has none. */
size_t ow_rule_set_count_variants(const OwRuleSet *rules, size_t first);
/* Of OwRule, in the order in which they were added. */
const GPtrArray *ow_rule_set_get_rules(const OwRuleSet *rules);
/* Of OwOp: every declared operator. */
const GPtrArray *ow_rule_set_get_ops(const OwRuleSet *rules);
/* The table's or the declared operator of that name, or NULL. */
const OwOp *ow_rule_set_find_op(const OwRuleSet *rules, const char *name);

/* Parses an emit whose free names are `parameters`, with the set's operators and shipped
 * functions. */
OwFunction *ow_function_new_from_text(const OwRuleSet *rules, const char *const *parameters,
                                      size_t n_parameters, const char *text, OwError **error);
void ow_function_free(OwFunction *function);

/* "import", "simplify", "sparsify" or "target". */
const char *ow_phase_name(OwPhase phase);

/* Appends `expr` as it would be written. */
void ow_expr_append(GString *out, const OwExpr *expr);
void ow_constraint_append(GString *out, const OwConstraint *constraint);

G_END_DECLS

#endif
