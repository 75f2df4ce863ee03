/* Binds nodes to backends, and runs them. */
#include "backends/host.h"

#include "backends/loader.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

/* Who computes a node: a kernel, or the host by sharing buffers. */
typedef enum Method { BY_KERNEL, AS_VIEW, AS_VALUES, AS_WITH_VALUES } Method;

struct OwBinding {
    const OwOp *op;
    Method method;
    OwNodeInfo info;
    const OwBackend *backend;
    void *state;
    bool prepared;
    /* The process in which a thread is planning, or 0. Unlike a mutex, it tells a forked child
     * that the holder is not there to release it. */
    _Atomic(pid_t) planner;
};

/* An input as inference last saw it. */
typedef struct Seen {
    OwType type;
    uint8_t contents[OW_MAX_INTS * sizeof(int64_t)];
} Seen;

struct OwSite {
    OwCall call; /* First, so that the callbacks can go back. */
    OwAllocator limited;
    OwBinding *binding;
    const OwHost *host;
    bool inferred, planned;
    bool empty; /* No result has an element, so there is nothing to compute. */
    Seen *seen;
    OwType *types; /* Of the results. */
    OwPlan plan;
    void *state; /* The one that made the plan. */
    OwFault fault;
    const OwView **inputs;
    OwTensor **results; /* The caller's array, during a run. */
    GSList *scratch;    /* Of GBytes. */
};

bool ow_host_check_size(const OwHost *host, uint64_t count, size_t size, OwError **error)
{
    uint64_t bytes;
    if (g_uint64_checked_mul(&bytes, count, size) && bytes <= host->max_bytes)
        return true;
    g_autofree char *needed = ow_format_bytes((double)count * (double)size);
    g_autofree char *limit = ow_format_bytes((double)host->max_bytes);
    return ow_fail(error, OW_ERROR_LIMIT, "needs %s, and the memory limit is %s", needed, limit);
}

bool ow_host_check_cancel(const OwHost *host, OwError **error)
{
    if (host->cancelled && host->cancelled(host->cancel_data))
        return ow_fail(error, OW_ERROR_CANCELLED, "the run was cancelled");
    return true;
}

/* A callback may fail without saying why, or fill the whole message. */
bool ow_fail_with_fault(const OwFault *fault, OwError **error)
{
    const OwErrorCode code = fault->code ? fault->code : OW_ERROR_RUN;
    if (!fault->message[0])
        return ow_fail(error, code, "the backend failed and gave no reason");
    return ow_fail(error, code, "%.*s", (int)sizeof fault->message, fault->message);
}

/* A built-in backend's faults lie in the data. Any other's may be its own, so it is named. */
static bool blame_backend(const OwBackend *backend, const char *entry, const OwFault *fault,
                          OwError **error)
{
    ow_fail_with_fault(fault, error);
    if (!ow_backend_is_builtin(backend))
        g_prefix_error(error, "backend '%s' failed in `%s`: ", backend->name, entry);
    return false;
}

static OwOperand *describe_operands(const OwFact *const *facts, size_t count)
{
    OwOperand *operands = g_new0(OwOperand, count);
    for (size_t i = 0; i < count; i++) {
        if (!facts[i])
            continue;
        operands[i].type = &facts[i]->type;
        operands[i].constant = facts[i]->constant ? &facts[i]->constant->view : NULL;
    }
    return operands;
}

typedef struct GivenOp {
    OwOp op;
    bool (*infer)(const OwNodeInfo *node, OwType *outputs, OwFault *fault);
    void *data;
    char name[];
} GivenOp;

static bool has_size(const OwInfer *infer, OwDim dim)
{
    for (size_t i = 0; i < infer->n_in; i++)
        for (int axis = 0; infer->in[i] && axis < infer->in[i]->type.rank; axis++)
            if (infer->in[i]->type.dims[axis] == dim)
                return true;
    return false;
}

/* Arithmetic on a symbol gives another one, or none. */
static bool check_given_type(const OwInfer *infer, const OwType *type, OwError **error)
{
    if (!ow_type_check_given(type, error))
        return false;
    for (int axis = 0; axis < type->rank; axis++)
        if (ow_dim_is_symbol(type->dims[axis]) && !has_size(infer, type->dims[axis]))
            return ow_fail(error, OW_ERROR_ARGUMENT,
                           "axis %d has a symbol that none of its operands has; give "
                           "OW_DIM_UNKNOWN for a size that is computed from one",
                           axis);
    return true;
}

static bool infer_given_op(const OwInfer *infer, OwError **error)
{
    const GivenOp *given = infer->op->data;
    g_autofree OwOperand *operands = describe_operands(infer->in, infer->n_in);
    g_autofree OwType *types = g_new(OwType, infer->n_out);
    for (size_t i = 0; i < infer->n_out; i++)
        types[i] = infer->out[i].type;

    const OwNodeInfo info = {infer->op->name, *infer->attrs, infer->n_in, infer->n_out,
                             operands,        NULL,          given->data};
    OwFault fault = {0};
    if (!given->infer(&info, types, &fault))
        return ow_fail_with_fault(&fault, error);
    for (size_t i = 0; i < infer->n_out; i++) {
        if (!check_given_type(infer, &types[i], error)) {
            g_prefix_error(error, "the shape function's result %zu: ", i + 1);
            return false;
        }
        if (!ow_type_is_sparse(&types[i]))
            types[i].fill = 0;
        infer->out[i].type = types[i];
    }
    return true;
}

OwOp *ow_op_new_from_operator(const OwOperator *given, void *data, OwError **error)
{
    if (!given->name || !strchr(given->name, '.') || !given->infer || given->n_outputs < 1 ||
        given->n_outputs > INT_MAX) {
        g_set_error(error, OW_ERROR, OW_ERROR_ARGUMENT,
                    "operator '%s' needs a domain, as in \"my.Op\", a result and `infer`",
                    given->name ? given->name : "");
        return NULL;
    }
    const size_t size = strlen(given->name) + 1;
    GivenOp *self = g_malloc(sizeof *self + size);
    self->op = (OwOp){
        .id = OW_OP_FOREIGN,
        .name = memcpy(self->name, given->name, size),
        .inputs = "a*",
        .min_outputs = (int)given->n_outputs,
        .max_outputs = (int)given->n_outputs,
        .traits = OW_TRAIT_SPARSE,
        .infer = infer_given_op,
        .data = self,
    };
    self->infer = given->infer;
    self->data = data;
    return &self->op;
}

static Method choose_method(const OwOp *op)
{
    if (op->traits & OW_TRAIT_VIEW)
        return AS_VIEW;
    if (op->id == OW_OP_SPARSE_VALUES)
        return AS_VALUES;
    return op->id == OW_OP_SPARSE_WITH_VALUES ? AS_WITH_VALUES : BY_KERNEL;
}

bool ow_op_only_shares(const OwOp *op)
{
    return choose_method(op) != BY_KERNEL;
}

OwBinding *ow_binding_new(const OwOp *op, const OwAttrs *attrs, const OwFact *const *inputs,
                          size_t n_inputs, const OwFact *const *outputs, size_t n_outputs)
{
    OwType *types = g_new(OwType, n_outputs);
    for (size_t i = 0; i < n_outputs; i++)
        types[i] = outputs[i]->type;

    OwBinding *binding = g_new0(OwBinding, 1);
    binding->op = op;
    binding->method = choose_method(op);
    binding->info = (OwNodeInfo){
        op->name, *attrs, n_inputs, n_outputs, describe_operands(inputs, n_inputs), types, NULL};
    return binding;
}

void ow_binding_free(OwBinding *binding)
{
    if (!binding)
        return;
    if (binding->prepared && !binding->planner && binding->backend->release)
        binding->backend->release(binding->state);
    g_free((void *)binding->info.inputs);
    g_free((void *)binding->info.outputs);
    g_free(binding);
}

bool ow_binding_assign(OwBinding *binding, const OwBackend *const *backends, size_t n_backends)
{
    if (binding->method != BY_KERNEL)
        return true;
    /* Without a shape function, nothing would check a kernel's operands. */
    if (!binding->op->infer)
        return false;
    for (size_t i = 0; i < n_backends && !binding->backend; i++) {
        binding->info.data = backends[i]->data;
        if (backends[i]->supports(&binding->info))
            binding->backend = backends[i];
    }
    return binding->backend != NULL;
}

const OwBackend *ow_binding_get_backend(const OwBinding *binding)
{
    return binding->backend;
}

bool ow_binding_prepare(OwBinding *binding, OwError **error)
{
    if (!binding->backend || !binding->backend->prepare)
        return true;
    OwFault fault = {0};
    binding->prepared = binding->backend->prepare(&binding->info, &binding->state, &fault);
    return binding->prepared || blame_backend(binding->backend, "prepare", &fault, error);
}

static GBytes *alloc_within_limit(OwAllocator *self, size_t size, OwError **error)
{
    const OwSite *site = (const OwSite *)((char *)self - offsetof(OwSite, limited));
    if (!ow_host_check_size(site->host, size, 1, error))
        return NULL;
    return ow_buffer_new(site->host->allocator, size, 1, error);
}

/* Takes `error`. */
static bool set_fault(OwSite *site, OwError *error)
{
    site->fault.code = (OwErrorCode)error->code;
    g_strlcpy(site->fault.message, error->message, sizeof site->fault.message);
    g_error_free(error);
    return false;
}

static OwTensor *new_in_layout(OwSite *site, size_t index, const OwType *type, OwError **error)
{
    g_autoptr(GBytes) bytes =
        ow_buffer_new(&site->limited, site->plan.output_bytes[index], 1, error);
    if (!bytes)
        return NULL;
    const OwView view = {
        .type = *type, .count = ow_type_count(type), .data = (void *)g_bytes_get_data(bytes, NULL)};
    return ow_tensor_new_from_view(&view, bytes, NULL, NULL);
}

static bool allocate_result(OwSite *site, size_t index, int64_t count, OwError **error)
{
    OwView *view = &site->call.outputs[index];
    OwTensor *tensor = view->type.layout ? new_in_layout(site, index, &view->type, error)
                                         : ow_tensor_new(&view->type, count, &site->limited, error);
    if (!tensor)
        return false;
    g_clear_pointer(&site->results[index], ow_tensor_unref);
    site->results[index] = tensor;
    *view = tensor->view;
    return true;
}

static bool alloc_output(OwCall *call, size_t index, int64_t count)
{
    OwSite *site = (OwSite *)call;
    OwError *error = NULL;
    if (index >= call->node->n_outputs || !ow_type_is_static(&call->outputs[index].type))
        g_set_error(&error, OW_ERROR, OW_ERROR_RUN,
                    "the kernel asked for result %zu without giving its sizes", index);
    else
        allocate_result(site, index, count, &error);
    return !error || set_fault(site, error);
}

static void *add_scratch(OwSite *site, size_t count, size_t size, OwError **error)
{
    GBytes *bytes = ow_buffer_new(&site->limited, count, size, error);
    if (!bytes)
        return NULL;
    site->scratch = g_slist_prepend(site->scratch, bytes);
    return (void *)g_bytes_get_data(bytes, NULL);
}

static void *alloc_scratch(OwCall *call, size_t count, size_t size)
{
    OwError *error = NULL;
    void *memory = add_scratch((OwSite *)call, MAX(count, 1), MAX(size, 1), &error);
    if (error)
        set_fault((OwSite *)call, error);
    return memory;
}

static void parallel_for(OwCall *call, size_t items, OwTask task, void *context)
{
    const OwHost *host = ((OwSite *)call)->host;
    if (items > 1 && host->parallel_for) {
        host->parallel_for(host->pool, items, task, context);
        return;
    }
    for (size_t i = 0; i < items; i++)
        task(context, i, 0);
}

static bool cancelled(const OwCall *call)
{
    return !ow_host_check_cancel(((const OwSite *)call)->host, NULL);
}

OwSite *ow_site_new(OwBinding *binding, const OwHost *host)
{
    const OwNodeInfo *info = &binding->info;
    OwSite *site = g_new0(OwSite, 1);
    site->limited.alloc = alloc_within_limit;
    site->binding = binding;
    site->host = host;
    site->seen = g_new0(Seen, info->n_inputs);
    site->types = g_new0(OwType, info->n_outputs);
    site->plan.output_bytes = g_new0(size_t, info->n_outputs);
    site->inputs = g_new0(const OwView *, info->n_inputs);
    site->call = (OwCall){
        .node = info,
        .inputs = site->inputs,
        .outputs = g_new0(OwView, info->n_outputs),
        .plan = &site->plan,
        .threads = host->threads,
        .fault = &site->fault,
        .alloc_output = alloc_output,
        .alloc_scratch = alloc_scratch,
        .parallel_for = parallel_for,
        .cancelled = cancelled,
    };
    return site;
}

void ow_site_free(OwSite *site)
{
    if (!site)
        return;
    g_free(site->seen);
    g_free(site->types);
    g_free(site->plan.output_bytes);
    g_free((void *)site->inputs);
    g_free(site->call.outputs);
    g_free(site);
}

const char *ow_site_get_kernel(const OwSite *site)
{
    return site->plan.kernel;
}

/* Whether the shape function is shown the contents of an input that is not a constant. */
static bool shows_contents(const OwBinding *binding, const OwView *view)
{
    return view->count <= OW_MAX_INTS && view->type.format == OW_DENSE && !view->type.layout &&
           !(binding->op->traits & OW_TRAIT_ELEMENTWISE);
}

/* Compares the inputs with the last ones and remembers them, and drops what is out of date. */
static void observe_inputs(OwSite *site, OwTensor *const *inputs)
{
    const OwNodeInfo *info = &site->binding->info;
    for (size_t i = 0; i < info->n_inputs; i++) {
        const OwView *view = site->inputs[i] = inputs[i] ? &inputs[i]->view : NULL;
        if (!view || info->inputs[i].constant)
            continue;
        Seen *seen = &site->seen[i];
        if (!ow_types_equal(&seen->type, &view->type)) {
            seen->type = view->type;
            site->inferred = site->planned = false;
        }
        if (view->count == 0 || !shows_contents(site->binding, view))
            continue;
        const size_t bytes = (size_t)view->count * ow_dtype_size(view->type.dtype);
        if (memcmp(seen->contents, view->data, bytes) != 0) {
            memcpy(seen->contents, view->data, bytes);
            site->inferred = false;
        }
    }
}

/* The nodes that follow were given their kernels by the types from before the run. */
static bool keeps_promise(const OwType *promised, const OwType *type, OwError **error)
{
    if (ow_types_agree(promised, type) && promised->format == type->format)
        return true;
    g_autofree char *before = ow_type_to_string(NULL, promised),
                    *now = ow_type_to_string(NULL, type);
    return ow_fail(error, OW_ERROR_RUN, "its shape function gives %s, but gave %s before the run",
                   now, before);
}

static bool infer_results(OwSite *site, OwTensor *const *inputs, OwError **error)
{
    const OwBinding *binding = site->binding;
    const size_t n_in = binding->info.n_inputs, n_out = binding->info.n_outputs;
    g_autofree OwFact *facts = g_new(OwFact, n_in + n_out);
    g_autofree const OwFact **in = g_new0(const OwFact *, n_in);
    for (size_t i = 0; i < n_in; i++) {
        if (!inputs[i])
            continue;
        if (binding->info.inputs[i].constant || shows_contents(binding, &inputs[i]->view))
            ow_fact_init_constant(&facts[i], inputs[i]);
        else
            ow_fact_init(&facts[i], &inputs[i]->view.type);
        in[i] = &facts[i];
    }
    const OwInfer infer = {binding->op, &binding->info.attrs, NULL, n_in, n_out, in, facts + n_in};
    if (!ow_infer(&infer, error))
        return false;

    site->empty = true;
    for (size_t i = 0; i < n_out; i++) {
        const OwType *type = &infer.out[i].type;
        if (binding->op->infer == infer_given_op &&
            !keeps_promise(&binding->info.outputs[i], type, error))
            return false;
        site->planned &= ow_types_equal(&site->types[i], type);
        site->empty &= type->format == OW_DENSE && !type->layout && ow_type_is_static(type) &&
                       ow_type_count(type) == 0;
        site->types[i] = *type;
    }
    site->inferred = true;
    return true;
}

/* Returns whether the lock came from a thread that a fork left behind. */
static bool lock_planning(OwBinding *binding)
{
    enum { PAUSE_US = 50 };
    const pid_t process = getpid();
    pid_t holder = 0;
    while ((holder = atomic_exchange(&binding->planner, process)) == process)
        g_usleep(PAUSE_US);
    return holder != 0;
}

static bool plan_locked(OwSite *site, OwError **error)
{
    OwBinding *binding = site->binding;
    if (!binding->prepared && !ow_binding_prepare(binding, error))
        return false;
    site->state = binding->state;
    return binding->backend->plan(site->state, &site->call, &site->plan) ||
           blame_backend(binding->backend, "plan", &site->fault, error);
}

static bool make_plan(OwSite *site, OwError **error)
{
    OwBinding *binding = site->binding;
    site->plan = (OwPlan){.output_bytes = site->plan.output_bytes};
    for (size_t i = 0; i < binding->info.n_outputs; i++)
        site->plan.output_bytes[i] = 0;
    if (!binding->backend->plan) {
        site->state = binding->state;
        return site->planned = true;
    }
    /* A state that was being changed can be neither planned with nor released. */
    if (lock_planning(binding))
        binding->prepared = false;
    site->planned = plan_locked(site, error);
    binding->planner = 0;
    return site->planned;
}

static bool call_kernel(OwSite *site, OwError **error)
{
    const OwBinding *binding = site->binding;
    site->call.workspace = NULL;
    if (site->plan.workspace) {
        site->call.workspace = add_scratch(site, site->plan.workspace, 1, error);
        if (!site->call.workspace)
            return false;
    }
    if (!binding->backend->run(site->state, &site->call))
        return ow_host_check_cancel(site->host, error) &&
               blame_backend(binding->backend, "run", &site->fault, error);
    for (size_t i = 0; i < binding->info.n_outputs; i++)
        if (!site->results[i])
            return ow_fail(error, OW_ERROR_RUN, "backend '%s' did not produce result %zu",
                           binding->backend->name, i);
    return true;
}

/* Whether the kernel may allocate results, because only the data tell their sizes. */
static bool may_size_its_results(const OwOp *op)
{
    return op->id == OW_OP_NON_ZERO || op->id == OW_OP_COMPRESS || op->id == OW_OP_UNIQUE ||
           op->id == OW_OP_NON_MAX_SUPPRESSION || op->id == OW_OP_SPLIT ||
           op->id == OW_OP_FOREIGN || (op->traits & OW_TRAIT_SPARSE);
}

/* An empty tensor takes no memory, so nothing else bounds its other sizes, and so its strides.
 * A sparse one, or one in a backend's layout, has none. */
static bool has_too_large_strides(const OwType *type)
{
    if (type->format != OW_DENSE || type->layout)
        return false;
    int64_t product = 1;
    for (int i = 0; i < type->rank; i++)
        if (__builtin_mul_overflow(product, MAX(type->dims[i], 1), &product))
            return true;
    return product >= INT64_C(1) << 56;
}

/* Spares every kernel such strides, and a size that overflowed and so was inferred as unknown. */
static bool check_dense_sizes(const OwSite *site, OwError **error)
{
    const OwNodeInfo *info = &site->binding->info;
    for (size_t i = 0; i < info->n_outputs; i++) {
        const OwType *type = &site->types[i];
        if (has_too_large_strides(type) ||
            (!ow_type_is_static(type) && !may_size_its_results(site->binding->op)))
            return ow_fail(error, OW_ERROR_LIMIT, "the result is too large");
    }
    for (size_t i = 0; i < info->n_inputs; i++)
        if (site->inputs[i] && has_too_large_strides(&site->inputs[i]->type))
            return ow_fail(error, OW_ERROR_LIMIT, "input %zu is too large", i + 1);
    return true;
}

static bool compute(OwSite *site, OwError **error)
{
    const size_t n_outputs = site->binding->info.n_outputs;
    site->fault.code = 0;
    site->fault.message[0] = '\0';
    for (size_t i = 0; i < n_outputs; i++)
        site->call.outputs[i] = (OwView){.type = site->types[i]};

    /* Results in the common layout come first: a plan is spared sizes that cannot be allocated. */
    for (size_t i = 0; i < n_outputs; i++) {
        const OwType *type = &site->types[i];
        if (type->format == OW_DENSE && !type->layout && ow_type_is_static(type) &&
            !allocate_result(site, i, 0, error))
            return false;
    }
    if (site->empty)
        return true;
    if (!site->planned && (!check_dense_sizes(site, error) || !make_plan(site, error)))
        return false;
    for (size_t i = 0; i < n_outputs; i++) {
        const OwType *type = &site->types[i];
        if (type->layout && ow_type_is_static(type) && !allocate_result(site, i, 0, error))
            return false;
    }
    return call_kernel(site, error);
}

/* The result of an operator that only puts its inputs' arrays under a new type. */
static OwTensor *share_buffers(const OwSite *site, OwTensor *const *inputs, OwError **error)
{
    const OwTensor *from = inputs[0];
    OwView view = from->view;
    view.type = site->types[0];
    switch (site->binding->method) {
    case AS_VALUES:
        view = (OwView){.type = ow_type_dense(from->view.type.dtype, 1, &from->view.count),
                        .count = from->view.count,
                        .data = from->view.data};
        return ow_tensor_new_from_view(&view, from->data_owner, NULL, NULL);
    case AS_WITH_VALUES:
        if (inputs[1]->view.count != view.count) {
            g_set_error(error, OW_ERROR, OW_ERROR_RUN,
                        "has %" G_GINT64_FORMAT " values for %" G_GINT64_FORMAT " entries",
                        inputs[1]->view.count, view.count);
            return NULL;
        }
        view.data = inputs[1]->view.data;
        return ow_tensor_new_from_view(&view, inputs[1]->data_owner, from->indptr_owner,
                                       from->indices_owner);
    default:
        if (!ow_type_is_static(&view.type) ||
            ow_type_count(&view.type) != ow_type_count(&from->view.type)) {
            g_set_error(error, OW_ERROR, OW_ERROR_RUN,
                        "the new shape does not hold the input's %" G_GINT64_FORMAT " elements",
                        view.count);
            return NULL;
        }
        return ow_tensor_new_from_view(&view, from->data_owner, from->indptr_owner,
                                       from->indices_owner);
    }
}

bool ow_site_run(OwSite *site, OwTensor *const *inputs, OwTensor **outputs, OwError **error)
{
    const size_t n_outputs = site->binding->info.n_outputs;
    for (size_t i = 0; i < n_outputs; i++)
        outputs[i] = NULL;
    observe_inputs(site, inputs);
    if (!site->inferred && !infer_results(site, inputs, error))
        return false;
    if (site->binding->method != BY_KERNEL)
        return (outputs[0] = share_buffers(site, inputs, error)) != NULL;

    site->results = outputs;
    const bool done = compute(site, error);
    g_slist_free_full(g_steal_pointer(&site->scratch), (GDestroyNotify)g_bytes_unref);
    for (size_t i = 0; !done && i < n_outputs; i++)
        g_clear_pointer(&outputs[i], ow_tensor_unref);
    return done;
}
