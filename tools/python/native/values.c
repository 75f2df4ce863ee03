/* The library's handles and strings as Python objects, and back. */
#include "native.h"

static const char *const handle_names[] = {
    [RULES] = "OwRuleSet",   [MODEL] = "OwModel",   [REPORT] = "OwReport",
    [PROGRAM] = "OwProgram", [RUNNER] = "OwRunner", [TENSOR] = "OwTensor",
};

void handle_end(HandleKind kind, void *object)
{
    switch (kind) {
    case RULES:
        ow_rule_set_unref(object);
        break;
    case MODEL:
        ow_model_free(object);
        break;
    case REPORT:
        ow_report_free(object);
        break;
    case PROGRAM:
        ow_program_free(object);
        break;
    case RUNNER:
        ow_runner_free(object);
        break;
    case TENSOR:
        ow_tensor_unref(object);
        break;
    }
}

static void end_capsule(PyObject *handle)
{
    const char *name = PyCapsule_GetName(handle);
    HandleKind kind = RULES;
    while (handle_names[kind] != name)
        kind++;
    handle_end(kind, PyCapsule_GetPointer(handle, name));
    Py_DecRef(PyCapsule_GetContext(handle));
}

PyObject *handle_take(HandleKind kind, void *object, PyObject *parent)
{
    PyObject *handle = PyCapsule_New(object, handle_names[kind], end_capsule);
    if (handle)
        PyCapsule_SetContext(handle, Py_XNewRef(parent));
    else
        handle_end(kind, object);
    return handle;
}

static void *get_object(PyObject *handle, HandleKind kind)
{
    return PyCapsule_GetPointer(handle, handle_names[kind]);
}

int to_rules(PyObject *handle, void *rules)
{
    return (*(OwRuleSet **)rules = get_object(handle, RULES)) != NULL;
}

int to_model(PyObject *handle, void *model)
{
    return (*(OwModel **)model = get_object(handle, MODEL)) != NULL;
}

int to_report(PyObject *handle, void *report)
{
    return (*(OwReport **)report = get_object(handle, REPORT)) != NULL;
}

int to_program(PyObject *handle, void *program)
{
    return (*(OwProgram **)program = get_object(handle, PROGRAM)) != NULL;
}

int to_runner(PyObject *handle, void *runner)
{
    return (*(OwRunner **)runner = get_object(handle, RUNNER)) != NULL;
}

static char *copy_text(PyObject *object)
{
    g_autoptr(PyObject) bytes = PyUnicode_Check(object)
                                    ? PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape")
                                    : Py_NewRef(object);
    char *text;
    return bytes && PyBytes_AsStringAndSize(bytes, &text, NULL) == 0 ? g_strdup(text) : NULL;
}

int to_text(PyObject *object, void *text)
{
    return object == Py_None || (*(char **)text = copy_text(object)) != NULL;
}

int to_texts(PyObject *list, void *texts)
{
    if (list == Py_None)
        return true;
    const Py_ssize_t count = PyList_Size(list);
    if (count < 0)
        return false;
    char **copies = *(char ***)texts = g_new0(char *, count + 1);
    for (Py_ssize_t i = 0; i < count; i++) {
        copies[i] = copy_text(PyList_GetItem(list, i));
        if (!copies[i])
            return false;
    }
    return true;
}

int to_lent_bytes(PyObject *bytes, void *text)
{
    return bytes == Py_None || PyBytes_AsStringAndSize(bytes, text, NULL) == 0;
}

int to_bool(PyObject *object, void *flag)
{
    const int truth = PyObject_IsTrue(object);
    *(bool *)flag = truth > 0;
    return truth >= 0;
}

PyObject *text_new(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}
