/* What one rule file defines, while it is being read. The set takes all of it, or nothing. */
#ifndef OW_REWRITE_LANGUAGE_UNIT_H
#define OW_REWRITE_LANGUAGE_UNIT_H

#include "rewrite/language/document.h"
#include "rewrite/language/parser.h"

G_BEGIN_DECLS

typedef struct OwDefinitions {
    OwArena arena;
    GPtrArray *rules, *ops;
    GHashTable *ops_by_name;
    /* Of OwDefinedFunction. Users' files and shipped ones each see only their own kind, so that
     * neither changes the other's meaning, and the shipped functions are free to change. */
    GHashTable *functions, *shipped_functions;
} OwDefinitions;

void ow_definitions_init(OwDefinitions *definitions);
void ow_definitions_clear(OwDefinitions *definitions);
void ow_definitions_add_op(OwDefinitions *definitions, const OwOp *op);

typedef struct OwDefinedFunction {
    OwFunction function;
    const OwExpr *heading, *body; /* As parsed; NULL once it is resolved. */
    char **parameters;
    bool resolving;
    int depth;     /* How deep it nests, and */
    size_t size;   /* how many expressions it has, with those of the functions it calls. */
    OwArena arena; /* Used only by one that belongs to no set. */
} OwDefinedFunction;

typedef struct OwUnit {
    OwRuleSource source;
    const OwDefinitions *earlier;
    OwDefinitions own;
    OwRule prototype; /* With what all rules of the file have in common. */
} OwUnit;

/* The unit must be cleared after a failure too. */
bool ow_unit_init(OwUnit *unit, const OwDefinitions *earlier, const char *file, const char *text,
                  size_t length, OwError **error);
void ow_unit_clear(OwUnit *unit);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(OwUnit, ow_unit_clear)

/* Reads the file into `own`. The error lists every rule that is at fault. */
bool ow_unit_read(OwUnit *unit, OwError **error);
/* Each reads one item of that kind. */
bool ow_unit_read_operator(OwUnit *unit, const OwItem *item, OwError **error);
bool ow_unit_read_rule(OwUnit *unit, const OwItem *item, OwError **error);

/* The tree lies in the source's scratch. */
OwExpr *ow_unit_parse(OwUnit *unit, const OwItem *item, OwSyntax syntax, OwError **error);
/* Has errors say that they are about this `kind` of thing. */
void ow_unit_set_subject(OwUnit *unit, const char *kind, const char *name);

const OwOp *ow_unit_find_op(const OwUnit *unit, const char *name);
/* Those that the unit may call. */
GHashTable *ow_unit_get_earlier_functions(const OwUnit *unit);
/* The file's own functions hide earlier ones. */
OwDefinedFunction *ow_unit_find_function(const OwUnit *unit, const char *name);

G_END_DECLS

#endif
