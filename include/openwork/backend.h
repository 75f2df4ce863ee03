/* The kernel backend interface. The built-in backends use exactly this, and so does a plugin: a
 * shared object that exports ow_backend_get and needs to link nothing of openwork's. A program that
 * links the library may also hand it an OwBackend of its own: see OwProgramOptions.
 *
 * No entry may unwind, by an exception or longjmp. Threads may call any of them at once, but for
 * what `plan` promises. */
#ifndef OPENWORK_BACKEND_H
#define OPENWORK_BACKEND_H

#include <openwork/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions only append to OwNodeInfo, OwPlan, OwCall and OwBackend. */
#define OW_BACKEND_ABI 1

/* Dense outputs and the workspace start on this boundary, and as many bytes may be touched past
 * their ends. Inputs promise neither, unless their layout is the backend's own. */
enum { OW_BUFFER_ALIGNMENT = 64 };

/* Where an entry that returns false says why. The host adds the node's name. */
typedef struct OwFault {
    OwErrorCode code;
    char message[252];
} OwFault;

typedef struct OwOperand {
    const OwType *type;     /* NULL for an absent optional input. */
    const OwView *constant; /* NULL unless the value is a constant. */
} OwOperand;

/* A node of the graph. From `prepare` on, it and all that it points to last until `release`. */
typedef struct OwNodeInfo {
    const char *op;
    OwAttrs attrs;
    size_t n_inputs, n_outputs;
    const OwOperand *inputs;
    const OwType *outputs; /* NULL while `infer` finds them. */
    void *data;            /* That of the OwBackend, or that which came with the OwOperator. */
} OwNodeInfo;

/* An operator that openwork lacks, which a graph may hold and rules may emit. */
typedef struct OwOperator {
    const char *name; /* With a domain, as in "cpu.Pack". */
    size_t n_outputs;
    /* Fills in the types of the results, or refuses operands that do not fit. It is called with
     * symbolic sizes while rewriting, and with the real ones before each `plan`. A size that it
     * gives is a number, one of its operands' or OW_DIM_UNKNOWN. Nodes with the same operands and
     * attributes are taken to have the same results. */
    bool (*infer)(const OwNodeInfo *node, OwType *outputs, OwFault *fault);
} OwOperator;

/* A rule file, XML or JSON. */
typedef struct OwRuleText {
    const char *name, *text;
} OwRuleText;

/* What `plan` decides for one set of shapes. It starts zeroed, and each `run` gets it back. */
typedef struct OwPlan {
    const char *kernel;   /* A static string, for profiles. */
    size_t workspace;     /* Bytes. */
    size_t *output_bytes; /* One for each output; to be set where the layout is not 0. */
    const void *data;     /* The backend's, such as the packed weights to use. */
} OwPlan;

/* One of `parallel_for`'s items. No two run at once with the same `thread`, < OwCall.threads. */
typedef void (*OwTask)(void *context, size_t item, size_t thread);

/* One evaluation of a node. The operator's shape function has accepted the inputs' types, so a
 * kernel checks only what depends on their data, such as indices. */
typedef struct OwCall OwCall;
struct OwCall {
    const OwNodeInfo *node;
    const OwView *const *inputs; /* NULL for an absent one. Never to be written. */
    /* Dense ones of known size are allocated, and not cleared. The others have their type, with
     * OW_DIM_UNKNOWN where a size depends on the data, and wait for `alloc_output`. */
    OwView *outputs;
    const OwPlan *plan;
    void *workspace;
    size_t threads;
    OwFault *fault;

    /* Allocates outputs[index], whose sizes the kernel has completed, with `count` stored values
     * if it is sparse. The host picks index widths of 4 or 8. A second call replaces the
     * output. On failure it has set the fault. Not to be called from a task. */
    bool (*alloc_output)(OwCall *call, size_t index, int64_t count);
    /* Uncleared, aligned memory that lasts until `run` returns, for needs that depend on the data.
     * On failure returns NULL and has set the fault. Not to be called from a task. */
    void *(*alloc_scratch)(OwCall *call, size_t count, size_t size);
    /* Runs task(context, item, thread) for each item below `items`, and waits. Does not nest. */
    void (*parallel_for)(OwCall *call, size_t items, OwTask task, void *context);
    /* A long kernel may poll this and return false. */
    bool (*cancelled)(const OwCall *call);
};

typedef struct OwBackend {
    uint32_t abi; /* OW_BACKEND_ABI */
    const char *name;

    /* Optional: its own operators, and rules that rewrite its nodes into them. A NULL name ends
     * each list. */
    const OwOperator *ops;
    const OwRuleText *rules;

    /* Each node goes to the first backend in the caller's list that supports it. */
    bool (*supports)(const OwNodeInfo *node);
    /* Optional: make and free one node's state, which threads share. A child that was forked
     * during a `plan` abandons that state, and prepares another. */
    bool (*prepare)(const OwNodeInfo *node, void **state, OwFault *fault);
    void (*release)(void *state);
    /* Optional. Called before the first run and when the shapes change, by one thread at a time
     * for one state, while others may be running older plans: what it caches in the state has to
     * stay until `release`. Of `call`, it may read the node, the types and `threads`. */
    bool (*plan)(void *state, const OwCall *call, OwPlan *plan);
    /* Computes the outputs. One that is asked only what it supports may leave it NULL. */
    bool (*run)(const void *state, OwCall *call);

    void *data; /* Optional: every entry finds it in its OwNodeInfo. */
} OwBackend;

/* What a plugin exports. Returns NULL if it cannot serve a host of that version. */
OW_API const OwBackend *ow_backend_get(uint32_t host_abi);

#ifdef __cplusplus
}
#endif

#endif
