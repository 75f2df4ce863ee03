/* Does on several threads at once all that the headers allow, for tools/test-threads to run under
 * ThreadSanitizer. Run it in examples/gcn. */
#include <openwork/graph.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { N_THREADS = 3, N_RUNS = 3, SIZE = 96 };

static void require(bool done, OwError *const *error)
{
    if (done)
        return;
    fprintf(stderr, "%s\n", *error ? ow_error_get_message(*error) : "a check failed");
    _Exit(1);
}

static void on_threads(void *(*work)(void *), void *data)
{
    pthread_t threads[N_THREADS];
    OwError *const none = NULL;
    for (size_t i = 0; i < N_THREADS; i++)
        require(pthread_create(&threads[i], NULL, work, data) == 0, &none);
    for (size_t i = 0; i < N_THREADS; i++)
        pthread_join(threads[i], NULL);
}

static OwTensor *read_tensor(const char *path)
{
    OwError *error = NULL;
    OwTensor *tensor = ow_tensor_new_from_file(path, &error);
    require(tensor, &error);
    return tensor;
}

/* Takes `dense`. */
static OwModel *sparsify(OwModel *dense, const char *argument)
{
    const OwSparsifyOptions options = {.version = OW_OPTIONS_VERSION,
                                       .arguments = (const char *const[]){argument, NULL}};
    OwError *error = NULL;
    OwReport *report = NULL;
    OwModel *sparse = ow_model_sparsify(dense, &options, &report, &error);
    require(sparse, &error);
    ow_string_free(ow_report_describe(report));
    ow_report_free(report);
    ow_model_free(dense);
    return sparse;
}

static OwModel *load_network(void)
{
    OwError *error = NULL;
    OwModel *dense = ow_model_new_from_file("model.onnx", NULL, &error);
    require(dense, &error);
    return sparsify(dense, "adj=csr");
}

/* A layer with a pruned weight, which the cpu backend packs during the first run. */
static OwModel *build_layer(OwRuleSet *rules, OwTensor *weight)
{
    OwError *error = NULL;
    OwBuilder *builder =
        ow_builder_new(&(OwBuilderOptions){.version = OW_OPTIONS_VERSION, .rules = rules}, &error);
    require(builder, &error);
    const OwValue *const inputs[] = {
        ow_builder_add_input(builder, "x", &ow_tensor_get_view(weight)->type),
        ow_builder_add_constant(builder, "w", weight)};
    ow_builder_add_output(
        builder, "y",
        ow_node_get_output(ow_builder_add_node(builder, "MatMul", inputs, 2, NULL), 0));
    OwModel *dense = ow_model_new_from_builder(builder, &error);
    require(dense, &error);
    ow_builder_free(builder);
    return sparsify(dense, NULL);
}

typedef struct Job {
    OwRuleSet *rules;
    OwProgram *program;
    OwTensor *sample[2], *expected;
} Job;

/* Takes `model`. */
static OwProgram *compile(OwModel *model)
{
    OwError *error = NULL;
    OwProgram *program = ow_program_new(
        model, &(OwProgramOptions){.version = OW_OPTIONS_VERSION, .threads = 2}, &error);
    require(program, &error);
    ow_model_free(model);
    return program;
}

static void *run(void *data)
{
    const Job *job = data;
    OwRunner *runner = ow_runner_new(job->program);
    for (int i = 0; i < N_RUNS; i++) {
        OwError *error = NULL;
        OwTensor *output = NULL;
        char *difference = NULL;
        require(ow_runner_execute(runner, job->sample, &output, &error) &&
                    ow_tensor_compare(output, job->expected, NULL, &difference, &error) &&
                    !difference,
                &error);
        ow_tensor_unref(output);
    }
    ow_runner_free(runner);
    return NULL;
}

static void *load_and_run(void *data)
{
    Job job = *(const Job *)data;
    job.program = compile(job.rules ? build_layer(job.rules, job.expected) : load_network());
    run(&job);
    ow_program_free(job.program);
    return NULL;
}

static void check(Job *job)
{
    on_threads(load_and_run, job);
    job->program = compile(job->rules ? build_layer(job->rules, job->expected) : load_network());
    on_threads(run, job);
    ow_program_free(job->program);
}

static OwTensor *new_identity(void)
{
    static float elements[SIZE][SIZE];
    for (size_t i = 0; i < SIZE; i++)
        elements[i][i] = 1;
    const OwView view = {.type = {.dtype = OW_F32, .rank = 2, .dims = {SIZE, SIZE}},
                         .count = (int64_t)SIZE * SIZE,
                         .data = elements};
    OwError *error = NULL;
    OwTensor *tensor = ow_tensor_new_borrowed(&view, NULL, NULL, &error);
    require(tensor, &error);
    return tensor;
}

int main(void)
{
    /* First, so that the threads are the first to use the XML parser. */
    Job network = {.sample = {read_tensor("x.npy"), read_tensor("adj.npz")},
                   .expected = read_tensor("logits.npy")};
    check(&network);

    OwError *error = NULL;
    OwTensor *identity = new_identity();
    Job layer = {
        .rules = ow_rule_set_new_shipped(&error), .sample = {identity}, .expected = identity};
    require(layer.rules, &error);
    check(&layer);

    ow_rule_set_unref(layer.rules);
    ow_tensor_unref(identity);
    ow_tensor_unref(network.expected);
    ow_tensor_unref(network.sample[0]);
    ow_tensor_unref(network.sample[1]);
    return 0;
}
