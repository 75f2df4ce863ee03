/* Compiles a model for a backend that the library has to find by its name.
 *
 *   use_backend MODEL NAME */
#include <openwork/openwork.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const OwProgramOptions options = {.version = OW_OPTIONS_VERSION, .backend = argv[2]};
    OwError *error = NULL;
    OwModel *model = ow_model_new_from_file(argv[1], NULL, &error);
    OwProgram *program = model ? ow_program_new(model, &options, &error) : NULL;
    const int status = program ? 0 : 1;
    if (error)
        fprintf(stderr, "%s\n", ow_error_get_message(error));
    ow_program_free(program);
    ow_model_free(model);
    ow_error_free(error);
    return status;
}
