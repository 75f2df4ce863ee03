/* What the files of the extension openwork._native share. _native.pyi gives its Python side.
 *
 * A function that takes an `error` runs without the GIL. Any other fails by setting an exception,
 * and a converter for "O&" leaves what it made to its caller even then. */
#ifndef OW_PYTHON_NATIVE_H
#define OW_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <glib.h>
#include <openwork/openwork.h>
#include <pthread.h>
#include <stdatomic.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(PyObject, Py_DecRef)

/* call.c */

/* Work in the library, during which other Python threads run and Ctrl-C is heard. */
typedef struct Call {
    OwError *error;
    PyThreadState *state;
    pthread_t thread;
    int64_t next_poll;
    atomic_bool interrupted;
    GPtrArray *notes;
} Call;

/* Releases the GIL. */
void call_begin(Call *call);
/* Takes the GIL back, raises the call's error or interruption, and gives its notes as warnings. */
bool call_end(Call *call);
/* For ow_runner_watch, and an OwObserver. Their data is the Call. */
bool call_is_cancelled(void *data);
bool call_observe(const OwEvent *event, void *data);

/* values.c */

typedef enum HandleKind { RULES, MODEL, REPORT, PROGRAM, RUNNER, TENSOR } HandleKind;

/* A capsule that ends `object`, and only then drops `parent`, which may be NULL. */
PyObject *handle_take(HandleKind kind, void *object, PyObject *parent);
/* Ends an object that never got one. Accepts NULL. */
void handle_end(HandleKind kind, void *object);

/* Converters for "O&": from a capsule to the object that it lends. */
int to_rules(PyObject *handle, void *rules);
int to_model(PyObject *handle, void *model);
int to_report(PyObject *handle, void *report);
int to_program(PyObject *handle, void *program);
int to_runner(PyObject *handle, void *runner);
/* From str or bytes to a `char *` for g_free, and from a list of those to a GStrv. None gives NULL.
 * In text, a lone surrogate stands for a byte that is not UTF-8, as in a file's name. */
int to_text(PyObject *object, void *text);
int to_texts(PyObject *list, void *texts);
/* From bytes to the string in them, or from None to NULL. */
int to_lent_bytes(PyObject *bytes, void *text);
int to_bool(PyObject *object, void *flag);

PyObject *text_new(const char *text);

/* tensors.c */

/* Named tensors in Python's memory, which stays in place until they are freed. */
typedef struct Inputs Inputs;

/* Converter for "O&": from a list of Input to new Inputs. */
int to_inputs(PyObject *list, void *inputs);
/* Checks them, and makes a sample for `model` that lasts as long as they do. */
OwTensor **inputs_bind(Inputs *inputs, const OwModel *model, OwError **error);
void inputs_free(Inputs *inputs);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inputs, inputs_free)

/* The same for a list of such lists. */
typedef struct Samples Samples;

int to_samples(PyObject *list, void *samples);
size_t samples_count(const Samples *samples);
OwTensor *const *const *samples_bind(Samples *samples, const OwModel *model, OwError **error);
void samples_free(Samples *samples);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Samples, samples_free)

/* An Output that holds a reference to `tensor`. */
PyObject *output_new(OwTensor *tensor);
/* Room for `count` tensors, which it drops when it ends. */
GPtrArray *tensor_array_new(size_t count);

#endif
