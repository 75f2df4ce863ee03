/* The library's opaque objects, and how each of them ends. All that end one accept NULL. */
#ifndef OPENWORK_HANDLES_H
#define OPENWORK_HANDLES_H

#include <openwork/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct OwTensor OwTensor;   /* Dense or sparse, and never changed. Threads may share it. */
typedef struct OwRuleSet OwRuleSet; /* See rules.h. */
typedef struct OwModel OwModel;     /* A graph with its weights. For one thread at a time. */
typedef struct OwProgram OwProgram; /* A compiled model. Threads may share it. */
typedef struct OwRunner OwRunner;   /* One thread's buffers for running a program. */

/* Tensors and rule sets count their references, and end with the last. `_ref` returns its
 * argument. */
OW_API OwTensor *ow_tensor_ref(OwTensor *tensor);
OW_API void ow_tensor_unref(OwTensor *tensor);
OW_API OwRuleSet *ow_rule_set_ref(OwRuleSet *rules);
OW_API void ow_rule_set_unref(OwRuleSet *rules);

/* What was made from a model, such as a program or a report, may outlive it. */
OW_API void ow_model_free(OwModel *model);
/* Its runners must have been freed. */
OW_API void ow_program_free(OwProgram *program);
/* The outputs of its runs may outlive it. */
OW_API void ow_runner_free(OwRunner *runner);

#ifdef __cplusplus
}
#endif

#endif
