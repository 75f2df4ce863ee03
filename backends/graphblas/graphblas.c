/* The graphblas plugin: which nodes it takes, and their state. */
#include "products.h"

#include <stdlib.h>
#include <string.h>

typedef bool (*Kernel)(const Algebra *algebra, GrB_Matrix weight, OwCall *call);

typedef struct State {
    Kernel kernel;
    Algebra algebra;
    GrB_Matrix weight; /* The right operand, if that is one constant matrix. */
} State;

/* The kernels read CSR. These bring the other formats to it, at compile time for a constant. */
static const char rules[] =
    "<rules phase='target'>"
    "<function name='fits(s, x)'>"
    "  rank(s) == 2 and dtype(s) == dtype(x) and dtype(s) in [f32, f64, i32, i64]"
    "</function>"
    "<function name='is_csr(s)'>format(s) == 'csr'</function>"
    "<function name='to_csr(s)'>s if is_csr(s) else sparse.Convert(s, format='csr')</function>"
    "<rule name='graphblas-left'>"
    "  <match>sparse.MatMul(s: sparse, x: dense)</match>"
    "  <where>fits(s, x) and not is_csr(s)</where>"
    "  <emit>sparse.MatMul(to_csr(s), x)</emit>"
    "</rule>"
    "<rule name='graphblas-right'>"
    "  <match>sparse.MatMul(x: dense, s: sparse)</match>"
    "  <where>fits(s, x) and not is_csr(s)</where>"
    "  <emit>sparse.MatMul(x, to_csr(s))</emit>"
    "</rule>"
    "<rule name='graphblas-spgemm'>"
    "  <match>sparse.SpGEMM(s: sparse, t: sparse)</match>"
    "  <where>fits(s, t) and fits(t, s) and not (is_csr(s) and is_csr(t))</where>"
    "  <emit>sparse.SpGEMM(to_csr(s), to_csr(t))</emit>"
    "</rule>"
    /* SDDMM gives its values in the order of the pattern's, which these two keep. */
    "<rule name='graphblas-sddmm-coo'>"
    "  <match>sparse.SDDMM(s: coo[m, n] fill c, u, v)</match>"
    "  <where>fits(u, v) and fits(v, u)</where>"
    "  <emit>sparse.SDDMM(to_csr(s), u, v)</emit>"
    "</rule>"
    "<rule name='graphblas-sddmm-csc'>"
    "  <match>sparse.SDDMM(s: csc[m, n] fill c, u, v)</match>"
    "  <where>fits(u, v) and fits(v, u)</where>"
    "  <emit>sparse.SDDMM(sparse.Transpose(s), Transpose(v), Transpose(u))</emit>"
    "</rule>"
    "</rules>";

static bool is_csr(const OwType *type)
{
    return type->format == OW_CSR && type->rank == 2 && !type->layout;
}

static bool is_dense(const OwType *type)
{
    return type->format == OW_DENSE && type->rank >= 1 && !type->layout;
}

static bool is_dense_matrix(const OwType *type)
{
    return is_dense(type) && type->rank == 2;
}

/* NULL for a node that is left to other backends. */
static Kernel find_kernel(const OwNodeInfo *node)
{
    const bool matmul = strcmp(node->op, "sparse.MatMul") == 0;
    const bool sddmm = strcmp(node->op, "sparse.SDDMM") == 0;
    if (!matmul && !sddmm && strcmp(node->op, "sparse.SpGEMM") != 0)
        return NULL;
    const OwType *a = node->inputs[sddmm].type, *b = node->inputs[sddmm + 1].type;
    if (a->dtype != b->dtype || !algebra_exists(a->dtype))
        return NULL;
    if (sddmm)
        return is_csr(node->inputs[0].type) && is_dense_matrix(a) && is_dense_matrix(b) ? run_sddmm
                                                                                        : NULL;
    if (!matmul)
        return is_csr(a) && is_csr(b) ? run_spgemm : NULL;
    if (is_csr(a))
        return is_dense(b) ? run_sparse_by_dense : NULL;
    return is_dense(a) && is_csr(b) ? run_dense_by_sparse : NULL;
}

static bool supports(const OwNodeInfo *node)
{
    return find_kernel(node) != NULL;
}

static GrB_Info copy_weight(State *state, const OwView *constant)
{
    if (!constant || constant->type.rank > 2 || constant->count == 0 || state->kernel == run_sddmm)
        return GrB_SUCCESS;
    const Rows rows = {0, constant->type.dims[0]};
    if (constant->type.format == OW_CSR)
        return matrix_from_csr(&state->algebra, constant, rows, &state->weight);
    const Grid grid = get_right_grid(constant);
    return matrix_from_grid(&state->algebra, &grid, rows, &state->weight);
}

static void release(void *data)
{
    State *state = data;
    GrB_Matrix_free(&state->weight);
    algebra_clear(&state->algebra);
    free(state);
}

static bool prepare(const OwNodeInfo *node, void **result, OwFault *fault)
{
    State *state = calloc(1, sizeof *state);
    if (!state)
        return check_info(GrB_OUT_OF_MEMORY, fault);
    state->kernel = find_kernel(node);
    if (!check_info(algebra_init(&state->algebra, node->inputs[1].type->dtype), fault) ||
        !check_info(copy_weight(state, node->inputs[1].constant), fault)) {
        release(state);
        return false;
    }
    *result = state;
    return true;
}

static bool plan(void *state, const OwCall *call, OwPlan *result)
{
    (void)state;
    (void)call;
    result->kernel = "GrB_mxm";
    return true;
}

static bool run(const void *data, OwCall *call)
{
    const State *state = data;
    return state->kernel(&state->algebra, state->weight, call);
}

const OwBackend *ow_backend_get(uint32_t host_abi)
{
    static const OwRuleText files[] = {{"graphblas.xml", rules}, {NULL, NULL}};
    static const OwBackend backend = {
        .abi = OW_BACKEND_ABI,
        .name = "graphblas",
        .rules = files,
        .supports = supports,
        .prepare = prepare,
        .release = release,
        .plan = plan,
        .run = run,
    };
    return host_abi >= OW_BACKEND_ABI ? &backend : NULL;
}
