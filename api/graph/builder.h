/* A builder, which adds either to a model of its own or, for a rule in C, beside a node. */
#ifndef OW_API_GRAPH_BUILDER_H
#define OW_API_GRAPH_BUILDER_H

#include "api/common.h"

#include <openwork/graph.h>

G_BEGIN_DECLS

struct OwBuilder {
    OwModel *model;
    OwGraph *base, *graph; /* Where it began, and where it adds now. */
    size_t n_untaken;      /* The graphs that it has begun and that no node has taken. */
    OwError *error;        /* The first. */
    OwRewrite *rewrite;    /* NULL unless it is a rule's; the rest is for the other case. */
    OwListener listener;
    GHashTable *input_names, *output_names;
};

/* Records an error, and is false. */
#define ow_builder_fail(builder, ...) ow_fail(&(builder)->error, OW_ERROR_ARGUMENT, __VA_ARGS__)

/* Whether what is added now may read `value`, which is not NULL. */
bool ow_builder_check_value(OwBuilder *builder, const OwValue *value);
/* Whether each graph that was begun has found its node. */
bool ow_builder_check_complete(OwBuilder *builder);

/* Adds a checked copy of a caller's attribute. */
bool ow_attrs_add_given(OwAttrs *attrs, const OwAttr *given, OwError **error);

/* Refuses a name that has no domain, or openwork's own, unless the table has it. */
bool ow_check_op_name(const char *name, OwError **error);

G_END_DECLS

#endif
