/* The jobs of a batch: each model with its options and the names of its files. */
#ifndef OW_TOOLS_CLI_BATCH_PLAN_H
#define OW_TOOLS_CLI_BATCH_PLAN_H

#include "manifest.h"

/* The options of an entry's models, at one point of its sweep. */
typedef struct Recipe {
    const char *place; /* The entry's. */
    GArray *settings;  /* Of Setting, in the table's order. It owns their `texts` alone. */
    char *suffix;      /* Tells the points of a sweep apart in names. */
    Options options;   /* The settings, parsed. */
} Recipe;

typedef struct Job {
    const Recipe *recipe;
    char *model;
    char *name;            /* No other job has it, in any case of letters. */
    char *output, *report; /* Names in the output folder. */
    char *row;             /* Its row of the summary, once there is one: see row.h. */
} Job;

typedef struct Plan {
    GPtrArray *recipes;
    GArray *jobs;
} Plan;

/* Finds the models and the files that the options name, relative to the working directory, and adds
 * to `faults` all that is wrong. Only without faults are the jobs whole. `manifest` has to outlive
 * the plan. */
Plan *plan_new(const Manifest *manifest, const char *output_dir, GPtrArray *faults);
void plan_free(Plan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

static inline Job *plan_get_job(const Plan *plan, size_t index)
{
    return &g_array_index(plan->jobs, Job, index);
}

/* As a JSON list of strings: the options that the job's results depend on. */
json_object *job_describe(const Job *job);
const char *recipe_get_format(const Recipe *recipe);

#endif
