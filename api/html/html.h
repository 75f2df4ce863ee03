/* The parts of the HTML report. */
#ifndef OW_API_HTML_HTML_H
#define OW_API_HTML_HTML_H

#include "ir/graph.h"

G_BEGIN_DECLS

extern const char ow_html_style[], ow_html_script[];

/* Where a weight is not 0, as a data: URL of a small picture; NULL if memory is short. It shows all
 * of the matrix, shaded by density, or else its top left `corner`, a pixel for each element. */
char *ow_draw_pattern(OwTensor *weight, bool corner);

/* An <svg> element, by Graphviz. The error says why there is none. */
char *ow_draw_graph(const OwModel *model, OwError **error);

G_END_DECLS

#endif
