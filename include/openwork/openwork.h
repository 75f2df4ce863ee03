/* openwork: load a model, sparsify it, and save or run the result.
 *
 * These hold for every function:
 *
 * - One that can fail takes `error` last, and returns NULL or false after setting `*error`, which
 *   the caller frees. `error` may be NULL; otherwise `*error` must be NULL on entry.
 * - Options may be NULL, for the defaults. Otherwise set `version` to OW_OPTIONS_VERSION and zero
 *   what you do not need: later versions only append fields, for which 0 is the default.
 * - A list of strings is NULL, or ends at a NULL. The library keeps no pointer to an option unless
 *   it says so. Other pointers must not be NULL unless it says so.
 * - A `char *` result is the caller's, for ow_string_free. docs/cli.md gives the keys of each
 *   JSON result. Names and messages quote the model, so escape them for a terminal or a page.
 * - A value may be named by any part of its name that follows a ':' or '/' and fits no other.
 * - The library does not print, exit or keep global state. */
#ifndef OPENWORK_OPENWORK_H
#define OPENWORK_OPENWORK_H

#include <openwork/handles.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OW_OPTIONS_VERSION 1

typedef struct OwBackend OwBackend; /* See backend.h. */

/* The library's version, such as "1.0.0". */
OW_API const char *ow_get_version(void);
/* Frees a string that the library returned. Accepts NULL. */
OW_API void ow_string_free(char *text);

/* Errors and events */

/* The kind of fault, for programs. */
OW_API OwErrorCode ow_error_get_code(const OwError *error);
/* The file, the place in it, the cause and what to do. It lasts as long as `error`. */
OW_API const char *ow_error_get_message(const OwError *error);
/* Accepts NULL. */
OW_API void ow_error_free(OwError *error);

typedef enum OwEventKind {
    OW_EVENT_PASS,    /* The pass `text` begins. */
    OW_EVENT_REWRITE, /* The rule `rule` is about to replace the node that `text` describes. */
    OW_EVENT_NOTE,    /* `text` is a sentence that the user should see. */
    OW_EVENT_TICK,    /* A long pass goes on, and may be cancelled. `text` is empty. */
    OW_EVENT_FILE,    /* Loading a model is about to read, list or look for the path `text`. */
} OwEventKind;

typedef struct OwEvent {
    OwEventKind kind;
    const char *text;
    const char *rule; /* NULL for the other kinds. */
} OwEvent;

/* Follows a call's progress, on the calling thread. The event lasts until it returns. Returning
 * false for any kind but a note or a file makes the call fail with OW_ERROR_CANCELLED. Later
 * versions may add kinds of event. */
typedef bool (*OwObserver)(const OwEvent *event, void *data);

/* Tensors */

/* Reads a .npy, .npz, Matrix Market, .smtx or safetensors file, or a table of numbers. PATH#KEY
 * names one tensor of several, or a weight of a model. The file may stay mapped, and must not be
 * changed in place, until the tensor ends. */
OW_API OwTensor *ow_tensor_new_from_file(const char *path, OwError **error);

/* A tensor over the caller's arrays, which must stay unchanged until `release(data)` is called.
 * That happens once, on failure too; `release` may be NULL. Sparse indices are checked, and the
 * arrays are copied only if the entries are unsorted or repeated, in which case repeats add up. */
OW_API OwTensor *ow_tensor_new_borrowed(const OwView *view, void (*release)(void *data), void *data,
                                        OwError **error);

typedef struct OwEdgeListOptions {
    uint32_t version;
    int64_t nodes;       /* 0 for one more than the largest node number. */
    bool undirected;     /* Gives each edge once in both directions. */
    bool edge_index;     /* Gives i64 [2, edges], sources first, in place of an adjacency matrix. */
    OwObserver observer; /* Is told how the list was read. */
    void *observer_data;
} OwEdgeListOptions;

/* Reads rows of source, target and optionally weight as csr<f32>[nodes, nodes], with a row for each
 * source. Repeated edges add up. */
OW_API OwTensor *ow_tensor_new_from_edges(const char *path, const OwEdgeListOptions *options,
                                          OwError **error);

/* Its type and arrays, which last as long as it does and must not be written. */
OW_API const OwView *ow_tensor_get_view(const OwTensor *tensor);
/* As JSON: its type, size, share of zeros and range. */
OW_API char *ow_tensor_describe(OwTensor *tensor);

typedef struct OwSaveOptions {
    uint32_t version;
    bool dense_weights;  /* For .onnx: no sparse initializers. */
    OwObserver observer; /* Is told what the format could not keep. */
    void *observer_data;
} OwSaveOptions;

/* Writes the format that the extension names: .npy, .npz, .mtx or .safetensors. The file appears
 * whole, or an existing one stays as it was. */
OW_API bool ow_tensor_save(OwTensor *tensor, const char *path, const OwSaveOptions *options,
                           OwError **error);
/* Like ow_model_can_save. */
OW_API bool ow_tensor_can_save(const char *path, OwError **error);

/* An element agrees with the expected one if they differ by at most absolute + relative times the
 * latter's magnitude. NaN agrees with NaN. Where a tolerance is NULL or a field is negative,
 * `relative` is 0 for integers, 1e-2 for 16-bit floats and else 1e-4, and `absolute` is that
 * default times the typical magnitude of the expected elements. */
typedef struct OwTolerance {
    double relative, absolute;
} OwTolerance;

/* Compares tensors of any formats and element types; two sparse ones are not expanded. Sets
 * `*difference` to NULL if they agree, and else to a sentence on how they differ. */
OW_API bool ow_tensor_compare(OwTensor *actual, OwTensor *expected, const OwTolerance *tolerance,
                              char **difference, OwError **error);

/* Files */

/* Whether the content of `path` is that of a model, damaged or not. A pipe is not read, and
 * counts as none. */
OW_API bool ow_file_is_model(const char *path);
/* As JSON: the format of a file of tensors, and each of them, or the one that PATH#KEY names. */
OW_API char *ow_file_describe_tensors(const char *path, OwError **error);
/* Reads all of a .ow file and compares it with its checksum, which loading does not do. */
OW_API bool ow_file_verify(const char *path, OwError **error);

/* Models */

typedef struct OwModelOptions {
    uint32_t version;
    /* NULL for the shipped rules. The model keeps a reference, and sparsifies with them. Loading
     * adds the format's import rules to the set, so no other thread may be using it. */
    OwRuleSet *rules;
    const char *const *inputs, *const *outputs; /* The values at which to cut the graph. */
    const char *const *shapes;                  /* Of inputs, as "NAME=2x?x8". */
    const char *const *dtypes;                  /* Of inputs, as "NAME=i32". */
    /* A format that has no such thing refuses these two. */
    const char *weights;   /* MXNet, OpenVINO, SavedModel: the weights, if not the usual file. */
    const char *signature; /* SavedModel, TFLite: the signature, if not the default one. */
    OwObserver observer;
    void *observer_data;
} OwModelOptions;

/* Loads a model of any format, recognised by its content. An operator that openwork lacks is kept,
 * and stops only ow_program_new. Weights stay in the mapped file, which must not be changed in
 * place until the model and all that was made from it have ended. */
OW_API OwModel *ow_model_new_from_file(const char *path, const OwModelOptions *options,
                                       OwError **error);
/* The same for a copy of `size` bytes, which cannot refer to other files. */
OW_API OwModel *ow_model_new_from_memory(const void *data, size_t size,
                                         const OwModelOptions *options, OwError **error);

/* Writes the format that the extension names: .ow, .owt, .onnx, .mlir or .dot. The file appears
 * whole, or an existing one stays as it was. Until then it has no name, or on a file system that
 * cannot do that, one that starts with ".openwork-". */
OW_API bool ow_model_save(const OwModel *model, const char *path, const OwSaveOptions *options,
                          OwError **error);
/* Fails, before any work is spent, if saving would for the extension or the place of `path`. It
 * changes no file. */
OW_API bool ow_model_can_save(const char *path, OwError **error);

/* The format that it was loaded from, such as "onnx" or "ow"; or "builder" for one that was built.
 * The string is static. */
OW_API const char *ow_model_get_format(const OwModel *model);
/* As JSON: its inputs, outputs, weights and operators, and which of those openwork lacks. */
OW_API char *ow_model_describe(const OwModel *model);

/* Sparsifying keeps the names and the order of both. */
OW_API size_t ow_model_count_inputs(const OwModel *model);
OW_API size_t ow_model_count_outputs(const OwModel *model);
/* These last as long as the model, and are NULL for an index past the last. */
OW_API const char *ow_model_get_input_name(const OwModel *model, size_t index);
OW_API const OwType *ow_model_get_input_type(const OwModel *model, size_t index);
OW_API const char *ow_model_get_output_name(const OwModel *model, size_t index);
/* Sets `*index` to that of the named output. The error suggests the nearest name. */
OW_API bool ow_model_find_output(const OwModel *model, const char *name, size_t *index,
                                 OwError **error);

/* Samples. A sample is the caller's array with an element for each of a model's inputs: NULL, or a
 * reference to a tensor, which the caller drops. */

/* Sets the element for the input `name`, which must still be NULL, to `tensor` in that input's
 * element type. Numbers may be rounded to a float type, but must fit any other exactly. A sparse
 * tensor given for a tf.SparseTensor argument sets the three inputs that stand for it. */
OW_API bool ow_model_bind_input(const OwModel *model, const char *name, OwTensor *tensor,
                                OwTensor **sample, OwError **error);
/* Binds each tensor of a file, such as an .npz, by its key. A failure may leave some bound. */
OW_API bool ow_model_bind_file(const OwModel *model, const char *path, OwTensor **sample,
                               OwError **error);

/* Running */

typedef struct OwProgramOptions {
    uint32_t version;
    /* "cpu", which is the default, "reference", or a plugin's name or path. What it does not
     * support goes to those two. */
    const char *backend;
    size_t threads;      /* 0 for as many as affinity and cgroup allow. */
    uint64_t max_memory; /* The bytes of the largest value; 0 for the machine's memory. */
    bool strict;         /* See OwSparsifyOptions. A model that was sparsified so always is. */
    /* NULL, or the caller's own backends and then a NULL. Each node goes to the first that supports
     * it, and else to `backend`. They must outlive the program. */
    const OwBackend *const *own_backends;
} OwProgramOptions;

/* Compiles a model as it is, sparsified or not. One error names all operators without a kernel. */
OW_API OwProgram *ow_program_new(const OwModel *model, const OwProgramOptions *options,
                                 OwError **error);
/* The threads that each run uses. */
OW_API size_t ow_program_count_threads(const OwProgram *program);
/* The cores that affinity and cgroup allow this process. */
OW_API size_t ow_count_cores(void);
/* The instruction set that the cpu backend picks here, such as "avx2". The string is static. */
OW_API const char *ow_get_isa(void);

/* `program` must outlive the runner. */
OW_API OwRunner *ow_runner_new(const OwProgram *program);
/* Runs on a sample, in which only an input with a default may be NULL, and sets an element of
 * `outputs` for each of the model's to a new reference. An input in another format than the
 * model's is converted. Drop the outputs before the next run, and it reuses their memory. */
OW_API bool ow_runner_execute(OwRunner *runner, OwTensor *const *sample, OwTensor **outputs,
                              OwError **error);
/* From now on, no output shares an array with an input, a weight or another output: one that would
 * is copied. The caller may then write an output's arrays, if all that it does with the tensor
 * afterwards is to drop it. */
OW_API void ow_runner_isolate_outputs(OwRunner *runner);
/* Has `cancelled(data)` polled during runs, possibly on other threads. When it says true, the run
 * fails with OW_ERROR_CANCELLED. NULL removes it. */
OW_API void ow_runner_watch(OwRunner *runner, bool (*cancelled)(void *data), void *data);
/* Forgets earlier timings, and times every node from now on. */
OW_API void ow_runner_start_profile(OwRunner *runner);
/* As JSON: an array with the backend, the kernel and the time of each node that ran since then. */
OW_API char *ow_runner_describe_profile(const OwRunner *runner);

/* Fills the NULL elements of `sample` with random inputs, the same on every call, on which
 * `program`, compiled from `model`, runs. It finds them by running it. Sizes that neither the model
 * nor the other inputs fix are about `size`, or 1 for a batch. */
OW_API bool ow_model_generate_inputs(const OwModel *model, const OwProgram *program, int64_t size,
                                     OwTensor **sample, OwError **error);

/* Backends */

/* As JSON: the built-in backends, and the plugins that were installed with the library. It loads
 * none of them. */
OW_API char *ow_backend_describe_all(void);

typedef struct OwBackendCheckOptions {
    uint32_t version;
    const char *backend;          /* A name or a path, as in OwProgramOptions, */
    const OwBackend *own_backend; /* or else the caller's own. */
    const char *only;             /* NULL, or the one operator, layer or rule to try. */
    OwObserver observer;          /* Gets a pass for each of those. */
    void *observer_data;
} OwBackendCheckOptions;

/* Runs seeded random graphs on a backend, in this process, and compares it with `reference`. As
 * JSON: what took part, and each failure with its case; docs/backends.md gives the keys. Fails if
 * the backend or its rules do not load, or if it takes part in no case. */
OW_API char *ow_backend_check(const OwBackendCheckOptions *options, OwError **error);

/* Sparsifying */

/* What one sparsification did and why. It holds the model from before and after. */
typedef struct OwReport OwReport;

typedef struct OwSparsifyOptions {
    uint32_t version;
    /* The formats of the inputs: all as "NAME=csr", all as "INDEX=csr", or one "csr" for each
     * input in order. A format is dense, csr, csc or coo. */
    const char *const *arguments;
    /* Optional. An input that `arguments` leaves out is sparse if it is sparse here. */
    OwTensor *const *sample;
    /* The share of zeros from which a weight is stored sparse: 0 for a half, over 1 for never. */
    double min_sparsity;
    bool strict;        /* An absent entry times NaN or infinity is NaN, as in the dense model. */
    bool no_densify;    /* Fail if any sparse value has to be made dense. */
    bool dense_outputs; /* Make every output dense. */
    bool simplify_only; /* Apply no sparsify rule, for a dense baseline. */
    OwObserver observer;
    void *observer_data;
    /* NULL, or a backend of which only `abi`, `supports` and `data` are read. The result has no
     * node of a sparse.* operator that it refuses, but for sparse.ToDense; the passes may start
     * over to get there. The report asks it again, so its data must last as long. */
    const OwBackend *own_backend;
} OwSparsifyOptions;

/* Returns a new model that computes the same with sparse operators, and shares the weights that
 * stay. Unless `report` is NULL, also sets `*report`, for ow_report_free. */
OW_API OwModel *ow_model_sparsify(const OwModel *model, const OwSparsifyOptions *options,
                                  OwReport **report, OwError **error);
/* Accepts NULL. */
OW_API void ow_report_free(OwReport *report);

/* As JSON: each weight and argument with its costs before and after, each densification with its
 * cause and remedy, the rules that fired, and the result of ow_report_check. */
OW_API char *ow_report_describe(OwReport *report);
/* The same as one HTML page that needs no other file. It runs Graphviz's `dot`, if that is on the
 * PATH, to draw the graph. */
OW_API char *ow_report_to_html(OwReport *report);

/* As JSON: why each value that `pattern` names is sparse, or is not. The pattern is a name, in
 * which * and ? are wildcards, or NULL for the inputs, the weights and the outputs. */
OW_API char *ow_report_explain_values(OwReport *report, const char *pattern, OwError **error);
/* As JSON: where the named rule fired, and the nodes at which it came nearest without firing. */
OW_API char *ow_report_explain_rule(OwReport *report, const char *rule, OwError **error);

typedef struct OwCheckOptions {
    uint32_t version;
    const OwProgramOptions *program;
    OwTensor *const *const *samples; /* What they lack, or a whole one, is generated. */
    size_t n_samples;
    const OwTolerance *tolerance;
    OwObserver observer;
    void *observer_data;
} OwCheckOptions;

/* Runs the model from before and after, and sets `*passed` to whether their outputs agree. If they
 * do not, finds the rewrite that made them differ, for ow_report_describe. Fails if the original
 * does not run. */
OW_API bool ow_report_check(OwReport *report, const OwCheckOptions *options, bool *passed,
                            OwError **error);

#ifdef __cplusplus
}
#endif

#endif
