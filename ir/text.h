/* The text form of a model, which prints and parses without loss. docs/text-form.md defines it. */
#ifndef OW_IR_TEXT_H
#define OW_IR_TEXT_H

#include "ir/graph.h"

G_BEGIN_DECLS

enum { OW_TEXT_VERSION = 1, OW_TEXT_MAX_ATTRS = 4096, OW_TEXT_MAX_METADATA = 32768 };

typedef enum OwTextFlags {
    OW_TEXT_VERSIONED = 1 << 0,     /* Starts with the format's version, as a file should. */
    OW_TEXT_TYPES = 1 << 1,         /* Gives the type of every result. */
    OW_TEXT_NO_NODE_NAMES = 1 << 2, /* Nor metadata. */
    /* Numbers all values but the inputs and outputs, so that equal graphs print alike. */
    OW_TEXT_NO_VALUE_NAMES = 1 << 3,
    OW_TEXT_ELIDE = 1 << 4, /* Leaves out the contents of large tensors: for reading only. */
} OwTextFlags;

/* Where tensors are kept outside the text, which then refers to them by key. */
typedef struct OwTextStore OwTextStore;
struct OwTextStore {
    /* Gives the key, which the store owns. `name` is that of the tensor's value, or NULL. */
    const char *(*put)(OwTextStore *self, OwTensor *tensor, const char *name);
    /* Gives a new reference to a valid tensor of exactly that type. */
    OwTensor *(*get)(OwTextStore *self, const char *key, const OwType *type, OwError **error);
};

/* The model must be in order. */
char *ow_model_to_text(const OwModel *model);
/* `flags` are OwTextFlags, and `store` may be NULL. */
char *ow_model_to_text_full(const OwModel *model, unsigned flags, OwTextStore *store);

/* Parses a model and infers its types. An error starts with "LINE:COLUMN: ". */
OwModel *ow_model_new_from_text(const char *text, size_t length, OwError **error);
OwModel *ow_model_new_from_text_full(const char *text, size_t length, OwTextStore *store,
                                     OwError **error);

/* One tensor as the text form writes it: "f32[2,2]{1, 2, 3, 4}". Only OW_TEXT_ELIDE counts. */
char *ow_tensor_to_text(OwTensor *tensor, unsigned flags);
OwTensor *ow_tensor_new_from_text(const char *text, OwError **error);

/* Whether `text` starts as the text form does. */
bool ow_looks_like_text_form(const char *text, size_t length);

G_END_DECLS

#endif
