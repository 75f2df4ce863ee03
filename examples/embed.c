/* Sparsifies the graph network of examples/gcn through the C API, and runs it.
 *
 *   embed examples/gcn/model.onnx examples/gcn/x.npy examples/gcn/adj.npz */
#include <openwork/openwork.h>
#include <stdio.h>

enum { N_INPUTS = 2 };

static OwModel *load_sparse(const char *path, OwError **error)
{
    const OwSparsifyOptions options = {
        .version = OW_OPTIONS_VERSION,
        .arguments = (const char *const[]){"adj=csr", NULL},
        .no_densify = true,
    };
    OwModel *dense = ow_model_new_from_file(path, NULL, error);
    OwModel *sparse = dense ? ow_model_sparsify(dense, &options, NULL, error) : NULL;
    ow_model_free(dense);
    return sparse;
}

static bool bind(const OwModel *model, const char *name, const char *path, OwTensor **sample,
                 OwError **error)
{
    OwTensor *tensor = ow_tensor_new_from_file(path, error);
    const bool bound = tensor && ow_model_bind_input(model, name, tensor, sample, error);
    ow_tensor_unref(tensor);
    return bound;
}

static OwTensor *run(const OwModel *model, OwTensor *const *sample, OwError **error)
{
    OwProgram *program = ow_program_new(model, NULL, error);
    if (!program)
        return NULL;
    OwRunner *runner = ow_runner_new(program);
    OwTensor *logits = NULL;
    const bool ran = ow_runner_execute(runner, sample, &logits, error);
    ow_runner_free(runner);
    ow_program_free(program);
    return ran ? logits : NULL;
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: embed MODEL FEATURES ADJACENCY\n", stderr);
        return 2;
    }
    OwError *error = NULL;
    OwTensor *sample[N_INPUTS] = {NULL}, *logits = NULL;
    OwModel *model = load_sparse(argv[1], &error);
    if (model && ow_model_count_inputs(model) == N_INPUTS && ow_model_count_outputs(model) == 1 &&
        bind(model, "x", argv[2], sample, &error) && bind(model, "adj", argv[3], sample, &error))
        logits = run(model, sample, &error);

    const int status = logits ? 0 : 1;
    if (logits) {
        const OwType *type = &ow_tensor_get_view(logits)->type;
        printf("%lld nodes, %lld classes\n", (long long)type->dims[0], (long long)type->dims[1]);
    } else {
        fprintf(stderr, "%s\n", error ? ow_error_get_message(error) : "this is another model");
    }
    ow_tensor_unref(logits);
    for (int i = 0; i < N_INPUTS; i++)
        ow_tensor_unref(sample[i]);
    ow_model_free(model);
    ow_error_free(error);
    return status;
}
