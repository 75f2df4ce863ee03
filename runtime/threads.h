/* The threads that a program lends to its kernels. */
#ifndef OW_RUNTIME_THREADS_H
#define OW_RUNTIME_THREADS_H

#include "ir/base.h"
#include <openwork/backend.h>

G_BEGIN_DECLS

enum { OW_MAX_THREADS = 1024 };

typedef struct OwThreads OwThreads;

/* `count` includes the caller. The others start at their first use, and again in a forked child. */
OwThreads *ow_threads_new(size_t count);
void ow_threads_free(OwThreads *threads);

/* OwCall.parallel_for on `data`, an OwThreads. A caller that finds them busy works alone. */
void ow_threads_run(void *data, size_t items, OwTask task, void *context);

G_END_DECLS

#endif
