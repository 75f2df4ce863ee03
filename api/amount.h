/* Sums of costs, and their text, such as "1.2M*batch + 8*nnz". */
#ifndef OW_API_AMOUNT_H
#define OW_API_AMOUNT_H

#include "api/common.h"
#include "api/cost.h"

G_BEGIN_DECLS

/* What to call the sizes of one model. */
typedef struct OwSizeNames OwSizeNames;

OwSizeNames *ow_size_names_new(const OwModel *model);
void ow_size_names_free(OwSizeNames *names);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OwSizeNames, ow_size_names_free)

/* The sizes of a term, as "batch*length"; "" if it is a plain number. */
char *ow_term_format_sizes(OwTerm term, const OwSizeNames *names);
/* "950", "1.18M". */
char *ow_format_count(double count);

/* These add {value, text}, whose value is null unless the amount is a plain number. `terms` is an
 * array of OwTerm. */
void ow_json_add_flops(json_object *object, const char *key, const GArray *terms,
                       const OwSizeNames *names);
void ow_json_add_bytes(json_object *object, const char *key, const OwType *type, bool as_dense,
                       const OwSizeNames *names);

G_END_DECLS

#endif
