/* Which operator a node is, and its options, which become attributes. */
#include "frontends/tflite/reader.h"

#include <inttypes.h>

enum { MAX_OPTIONS = 8 };

typedef struct Option {
    const char *name; /* NULL if it has no effect on the result. */
    OwDtype dtype;
    bool is_list;
    int fallback;
} Option;

/* One member of the union of options, with its fields in the order of their slots. The kind 0
 * stands for any, of which we know no field. */
typedef struct Options {
    int kind;
    Option fields[MAX_OPTIONS];
} Options;

/* clang-format off */
#define BYTE(name) {name, OW_U8, false, 0}
#define YES(name) {name, OW_U8, false, 1}
#define INT(name) {name, OW_I32, false, 0}
#define ONE(name) {name, OW_I32, false, 1}
#define FLOAT(name) {name, OW_F32, false, 0}
#define LIST(name, dtype) {name, dtype, true, 0}
#define SKIP BYTE(NULL)
#define ACTIVATION BYTE("activation")
#define WINDOW BYTE("padding"), INT("stride_w"), INT("stride_h")
#define DILATIONS ONE("dilation_w"), ONE("dilation_h")
#define CELL ACTIVATION, FLOAT("cell_clip"), FLOAT("projection_clip")
#define CORNERS BYTE("align_corners"), BYTE("half_pixel_centers")

static const Options
    no_options = {0},
    conv_options = {1, {WINDOW, ACTIVATION, DILATIONS, SKIP}},
    depthwise_options = {2, {WINDOW, INT("depth_multiplier"), ACTIVATION, DILATIONS}},
    pool_options = {5, {WINDOW, INT("filter_w"), INT("filter_h"), ACTIVATION}},
    svdf_options = {6, {INT("rank"), ACTIVATION, SKIP}},
    rnn_step_options = {7, {ACTIVATION, SKIP}},
    fully_connected_options = {8, {ACTIVATION, BYTE("weights_format"), BYTE("keep_num_dims"), SKIP, SKIP}},
    softmax_options = {9, {FLOAT("beta")}},
    concatenation_options = {10, {INT("axis"), ACTIVATION}},
    add_options = {11, {ACTIVATION, SKIP}},
    l2_norm_options = {12, {ACTIVATION}},
    lrn_options = {13, {INT("radius"), FLOAT("bias"), FLOAT("alpha"), FLOAT("beta")}},
    lstm_step_options = {14, {CELL, BYTE("kernel_type"), SKIP}},
    bilinear_options = {15, {SKIP, SKIP, CORNERS}},
    reshape_options = {17, {LIST("new_shape", OW_I32)}},
    space_to_depth_options = {19, {INT("block_size")}},
    lookup_options = {20, {BYTE("combiner")}},
    mul_options = {21, {ACTIVATION}},
    gather_options = {23, {INT("axis"), INT("batch_dims")}},
    reducer_options = {27, {BYTE("keep_dims")}},
    sub_options = {28, {ACTIVATION, SKIP}},
    div_options = {29, {ACTIVATION}},
    squeeze_options = {30, {LIST("axes", OW_I32)}},
    rnn_options = {31, {BYTE("time_major"), ACTIVATION, SKIP}},
    strided_slice_options = {32, {INT("begin_mask"), INT("end_mask"), INT("ellipsis_mask"),
                                  INT("new_axis_mask"), INT("shrink_axis_mask"), BYTE("offset")}},
    split_options = {35, {SKIP}},
    cast_options = {37, {SKIP, SKIP}},
    arg_max_options = {40, {SKIP}},
    transpose_conv_options = {49, {WINDOW, ACTIVATION, SKIP}},
    sparse_to_dense_options = {50, {SKIP}},
    shape_options = {55, {SKIP}},
    arg_min_options = {57, {SKIP}},
    fake_quant_options = {58, {FLOAT("min"), FLOAT("max"), INT("num_bits"), BYTE("narrow_range")}},
    pack_options = {59, {SKIP, INT("axis")}},
    one_hot_options = {61, {INT("axis")}},
    unpack_options = {64, {SKIP, INT("axis")}},
    two_way_lstm_options = {69, {CELL, BYTE("merge_outputs"), YES("time_major"), SKIP}},
    two_way_rnn_options = {70, {BYTE("time_major"), ACTIVATION, BYTE("merge_outputs"), SKIP}},
    lstm_options = {71, {CELL, BYTE("time_major"), SKIP, BYTE("diagonal")}},
    nearest_options = {74, {CORNERS}},
    leaky_relu_options = {75, {FLOAT("alpha")}},
    mirror_pad_options = {77, {BYTE("symmetric")}},
    split_v_options = {79, {SKIP}},
    unique_options = {80, {SKIP}},
    reverse_sequence_options = {87, {INT("seq_dim"), INT("batch_dim")}},
    branch_options = {92, {INT("then"), INT("else")}},
    loop_options = {93, {INT("condition"), INT("body")}},
    depth_to_space_options = {94, {INT("block_size")}},
    matmul_options = {101, {BYTE("adj_x"), BYTE("adj_y"), SKIP}},
    cumsum_options = {102, {BYTE("exclusive"), BYTE("reverse")}},
    conv_3d_options = {106, {BYTE("padding"), INT("stride_d"), INT("stride_w"), INT("stride_h"),
                             ACTIVATION, ONE("dilation_d"), DILATIONS}},
    bucketize_options = {115, {LIST("boundaries", OW_F32)}},
    gelu_options = {116, {BYTE("approximate")}};
/* clang-format on */

enum {
    RAW = TFLITE_RAW,
    MOVES = TFLITE_MOVES,
    TYPED = TFLITE_TYPED,
    HYBRID = TFLITE_HYBRID,
    UPDATES = TFLITE_UPDATES,
    RECURS = HYBRID | UPDATES
};

#define PLAIN(name) OP(name, 0, no_options)

enum {
#define OP(name, traits, options) BUILTIN_##name,
#include "frontends/tflite/operators.def"
#undef OP
};

static const struct {
    const char *name;
    unsigned traits;
    const Options *options;
} builtins[] = {
#define OP(name, traits, options) {#name, traits, &(options)},
#include "frontends/tflite/operators.def"
#undef OP
};

static bool read_list(OwVector list, OwAttrs *attrs, OwError **error)
{
    g_autofree int64_t *ints = ow_try_alloc(list.count, sizeof *ints, error);
    g_autofree double *floats = ints ? ow_try_alloc(list.count, sizeof *floats, error) : NULL;
    if (!floats)
        return false;
    for (size_t i = 0; i < list.count; i++) {
        ints[i] = ow_vector_get_int(list, i);
        floats[i] = ow_vector_get_float(list, i);
    }
    if (list.dtype == OW_F32)
        ow_attrs_set_floats(attrs, list.name, floats, list.count);
    else
        ow_attrs_set_ints(attrs, list.name, ints, list.count);
    return true;
}

static bool read_option(OwTable table, size_t slot, const Option *option, OwAttrs *attrs,
                        OwError **error)
{
    if (option->is_list)
        return read_list(ow_table_get_vector(table, slot, option->dtype, option->name), attrs,
                         error);
    if (option->dtype == OW_F32)
        ow_attrs_set_float(attrs, option->name, ow_table_get_float(table, slot));
    else
        ow_attrs_set_int(attrs, option->name,
                         ow_table_has(table, slot) ? ow_table_get_int(table, slot, option->dtype)
                                                   : option->fallback);
    return true;
}

/* An option that we do not know keeps the rules that do not name it from matching. */
static void mark_unknown_options(OwTable table, size_t first, OwAttrs *attrs)
{
    for (size_t slot = first; slot < table.n_slots; slot++)
        if (ow_table_has(table, slot))
            ow_attrs_set_int(attrs, "unknown_option", (int64_t)slot);
}

static bool read_options(TfliteNode *node, const Options *options, OwError **error)
{
    const int64_t kind = ow_table_get_int(node->table, OPERATOR_OPTIONS_KIND, OW_U8);
    const OwTable table =
        kind != 0 && (kind == options->kind || options->kind == 0)
            ? ow_table_get_table(node->table, OPERATOR_OPTIONS, "an operator's options")
            : (OwTable){.flat = node->table.flat};
    size_t slot = 0;
    for (; slot < MAX_OPTIONS && options->fields[slot].dtype; slot++)
        if (options->fields[slot].name &&
            !read_option(table, slot, &options->fields[slot], &node->attrs, error))
            return false;
    mark_unknown_options(table, slot, &node->attrs);
    mark_unknown_options(
        ow_table_get_table(node->table, OPERATOR_OPTIONS_2, "an operator's options"), 0,
        &node->attrs);
    return true;
}

static bool identify_custom(TfliteNode *node, OwTable code, OwError **error)
{
    g_autofree char *name = ow_table_dup_text(code, CODE_CUSTOM, "a custom operator's name");
    node->op = g_strconcat(TFLITE_PREFIX "custom.", name, NULL);
    /* Quantised detectors end in this one, which takes their codes for the numbers. */
    node->traits = g_str_equal(name, "TFLite_Detection_PostProcess") ? 0 : RAW | UPDATES;
    const OwVector options = ow_tflite_get_bytes(node->table, OPERATOR_CUSTOM_OPTIONS,
                                                 OPERATOR_CUSTOM_OFFSET, "options");
    return ow_tflite_read_custom_options(ow_vector_get_bytes(options), &node->attrs) ||
           read_list(options, &node->attrs, error);
}

static TfliteBuild find_builder(int64_t builtin)
{
    return builtin == BUILTIN_IF                    ? ow_tflite_build_if
           : builtin == BUILTIN_WHILE               ? ow_tflite_build_while
           : builtin == BUILTIN_STABLEHLO_COMPOSITE ? ow_tflite_build_composite
                                                    : NULL;
}

bool ow_tflite_identify(TfliteNode *node, OwError **error)
{
    const OwTable code = ow_vector_get_table(
        node->scope->file->codes, (size_t)ow_table_get_int(node->table, OPERATOR_CODE, OW_U32));
    const int64_t old = ow_table_get_int(code, CODE_OLD_BUILTIN, OW_I8);
    const int64_t builtin = MAX(old, ow_table_get_int(code, CODE_BUILTIN, OW_I32));
    if (!ow_flat_check(code.flat, error))
        return false;
    if (builtin == BUILTIN_CUSTOM)
        return identify_custom(node, code, error);
    if ((uint64_t)builtin >= G_N_ELEMENTS(builtins)) {
        node->op = g_strdup_printf(TFLITE_PREFIX "BUILTIN_%" PRIu32, (uint32_t)builtin);
        node->traits = RAW | UPDATES;
        return read_options(node, &no_options, error);
    }
    node->op = g_strconcat(TFLITE_PREFIX, builtins[builtin].name, NULL);
    node->traits = builtins[builtin].traits;
    node->build = find_builder(builtin);
    return read_options(node, builtins[builtin].options, error);
}
