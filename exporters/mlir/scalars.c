/* Scalar arithmetic in the arith and math dialects, from formulas. */
#include "exporters/mlir/builder.h"

#include <string.h>

/* A function of formulas, and its operation for each kind of number. */
typedef struct Primitive {
    const char *name, *on_floats, *on_signed, *on_unsigned;
} Primitive;

static const Primitive primitives[] = {
    {"add", "arith.addf", "arith.addi", "arith.addi"},
    {"sub", "arith.subf", "arith.subi", "arith.subi"},
    {"mul", "arith.mulf", "arith.muli", "arith.muli"},
    {"div", "arith.divf", "arith.divsi", "arith.divui"},
    {"ceildiv", NULL, "arith.ceildivsi", "arith.ceildivui"},
    {"rem", "arith.remf", "arith.remsi", "arith.remui"},
    {"max", "arith.maximumf", "arith.maxsi", "arith.maxui"},
    {"min", "arith.minimumf", "arith.minsi", "arith.minui"},
    {"and", NULL, "arith.andi", "arith.andi"},
    {"or", NULL, "arith.ori", "arith.ori"},
    {"xor", NULL, "arith.xori", "arith.xori"},
    {"abs", "math.absf", "math.absi", NULL},
    {"eq", "arith.cmpf oeq,", "arith.cmpi eq,", "arith.cmpi eq,"},
    {"ne", "arith.cmpf une,", "arith.cmpi ne,", "arith.cmpi ne,"},
    {"lt", "arith.cmpf olt,", "arith.cmpi slt,", "arith.cmpi ult,"},
    {"le", "arith.cmpf ole,", "arith.cmpi sle,", "arith.cmpi ule,"},
    {"select", "arith.select", "arith.select", "arith.select"},
};

typedef struct Formula {
    OwMlir *m;
    const char *at;
    const OwScalar *operands;
    const OwAttrs *attrs;
    OwDtype dtype;
} Formula;

/* A scalar, or while that has no name, a number that awaits its type. */
typedef struct Term {
    OwScalar scalar;
    double number;
} Term;

static bool is_signed(OwDtype dtype)
{
    return dtype == OW_INDEX || ow_dtype_is_signed(dtype);
}

static size_t width_of(OwDtype dtype)
{
    return dtype == OW_BOOL ? 1 : 8 * ow_dtype_size(dtype);
}

/* NULL if the bits stay as they are. */
static const char *find_cast(OwDtype from, OwDtype to)
{
    if (from == OW_INDEX || to == OW_INDEX)
        return is_signed(from) ? "index_cast" : "index_castui";
    if (ow_dtype_is_float(from) && ow_dtype_is_float(to))
        return width_of(from) < width_of(to) ? "extf" : "truncf";
    if (ow_dtype_is_float(from))
        return is_signed(to) ? "fptosi" : "fptoui";
    if (ow_dtype_is_float(to))
        return is_signed(from) ? "sitofp" : "uitofp";
    if (width_of(from) == width_of(to))
        return NULL;
    return width_of(from) > width_of(to) ? "trunci" : is_signed(from) ? "extsi" : "extui";
}

OwScalar ow_mlir_cast(OwMlir *m, OwScalar scalar, OwDtype dtype)
{
    if (scalar.dtype == dtype)
        return scalar;
    if (dtype == OW_BOOL)
        return ow_mlir_compute(m, "ne(a, 0)", scalar);
    const bool from_float = ow_dtype_is_float(scalar.dtype), to_float = ow_dtype_is_float(dtype);
    if ((scalar.dtype == OW_INDEX && to_float) || (from_float && dtype == OW_INDEX))
        scalar = ow_mlir_cast(m, scalar, OW_I64);
    else if (from_float && to_float && width_of(scalar.dtype) == width_of(dtype))
        scalar = ow_mlir_cast(m, scalar, OW_F32);
    const char *cast = find_cast(scalar.dtype, dtype);
    if (cast)
        scalar.name = ow_mlir_op(m, "arith.%s %s : %s to %s", cast, scalar.name,
                                 ow_mlir_element(scalar.dtype), ow_mlir_element(dtype));
    return (OwScalar){scalar.name, dtype};
}

/* Any other name is that of a function of floats in the math dialect. */
static const char *find_operation(OwMlir *m, const char *name, OwDtype dtype)
{
    const bool is_float = ow_dtype_is_float(dtype);
    for (size_t i = 0; i < G_N_ELEMENTS(primitives); i++) {
        const Primitive *primitive = &primitives[i];
        if (strcmp(primitive->name, name) == 0)
            return is_float           ? primitive->on_floats
                   : is_signed(dtype) ? primitive->on_signed
                                      : primitive->on_unsigned;
    }
    return is_float ? ow_mlir_text(m, "math.%s", name) : NULL;
}

static OwScalar settle(OwMlir *m, Term term, OwDtype dtype)
{
    return term.scalar.name ? term.scalar : ow_mlir_number(m, dtype, term.number);
}

static OwScalar apply(const Formula *f, const char *name, const Term *terms, int count)
{
    OwMlir *m = f->m;
    if (strcmp(name, "cast") == 0)
        return ow_mlir_cast(m, terms[0].scalar, f->dtype);
    OwDtype dtype = f->dtype;
    for (int i = count - 1; i >= (strcmp(name, "select") == 0); i--)
        dtype = terms[i].scalar.name ? terms[i].scalar.dtype : dtype;
    const char *operation = find_operation(m, name, dtype), *operands = "";
    if (!operation) {
        ow_mlir_refuse(m, "with the element type %s", ow_dtype_name(dtype));
        operation = "";
    }
    for (int i = 0; i < count; i++)
        operands = ow_mlir_join(m, operands, settle(m, terms[i], dtype).name);
    return (OwScalar){ow_mlir_op(m, "%s %s : %s", operation, operands, ow_mlir_element(dtype)),
                      g_str_has_prefix(operation, "arith.cmp") ? OW_BOOL : dtype};
}

/* Formulas are our own, so they are not checked. */
static Term evaluate(Formula *f)
{
    f->at += strspn(f->at, ", ");
    const size_t length = strcspn(f->at, "(,)");
    const char *word = ow_mlir_text(f->m, "%.*s", (int)length, f->at);
    f->at += length;
    if (*f->at == '(') {
        Term terms[3] = {0};
        int count = 0;
        for (f->at++; *f->at != ')' && count < (int)G_N_ELEMENTS(terms); count++)
            terms[count] = evaluate(f);
        f->at++;
        return (Term){.scalar = apply(f, word, terms, count)};
    }
    if (length == 1 && g_ascii_isalpha(*word))
        return (Term){.scalar = f->operands[*word - 'a']};
    return (Term){.number = *word == '$' ? ow_attrs_get_float(f->attrs, word + 1)
                                         : g_ascii_strtod(word, NULL)};
}

OwScalar ow_mlir_formula(OwMlir *m, const char *formula, const OwScalar *operands,
                         const OwAttrs *attrs, OwDtype dtype)
{
    Formula f = {m, formula, operands, attrs, dtype};
    return settle(m, evaluate(&f), dtype);
}
