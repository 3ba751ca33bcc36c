/* Making, rewriting and spelling types. */
#ifndef FABER_CHECK_MODEL_TYPE_TABLE_H
#define FABER_CHECK_MODEL_TYPE_TABLE_H

#include "check/checker.h"

typedef struct Shape {
    size_t rank;
    const Size *sizes[RANK_LIMIT];
} Shape;

typedef VECTOR(const Type *) Types;

void type_table_start(Checker *checker);

/* Copies the arrays of `model` if the type is new. */
const Type *type_intern(Checker *checker, Type model);
const Type *type_list(Checker *checker, const Type *element);
const Type *type_tensor(Checker *checker, TypeForm form, const Type *element, const Shape *shape);
/* A plain tensor, or the element if there are no axes. */
const Type *type_shaped(Checker *checker, const Type *element, const Shape *shape);
/* The shape and form of `type`, a scalar or a tensor, with other elements. */
const Type *type_with_element(Checker *checker, const Type *type, const Type *element);
/* A complex scalar or tensor's type with floats of the same width; any other type as it is. */
const Type *type_real(Checker *checker, const Type *type);
/* The reverse, for floats. A half gets parts of `f32`. */
const Type *type_complex(Checker *checker, const Type *type);
const Type *type_tuple(Checker *checker, const Type *const *members, size_t count);
const Type *type_function(Checker *checker, const Type *const *parameters, size_t count, const Type *result,
                          const Type *failure);
const Type *type_nullable(Checker *checker, const Type *type);
/* Flattened, without repeats, and in a fixed order. */
const Type *type_choice(Checker *checker, const Type *const *members, size_t count);
const Type *type_named(Checker *checker, Declaration *declaration, const TypeArgument *arguments);

/* No axes for a scalar. */
Shape type_shape(const Type *type);
/* The value of a nullable, or the type itself; NULL for NULL. */
const Type *type_present(const Type *type);
Collection type_collection(const Type *type);
/* Whether it has a `_` for a type or a whole shape. */
bool type_has_holes(const Type *type);
/* Whether some size that it is written with has this symbol. */
bool type_mentions(const Type *type, const Symbol *symbol);

/* Is it the hole of `var ∪ x`, which values of different kinds fill with their union? `type` may be NULL. */
static inline bool type_wants_choice(const Type *type)
{
    return type && type->form == FORM_INFERRED && type->bits;
}

/* A real one. */
static inline bool type_is_number(const Type *type)
{
    return type->kind == TYPE_INTEGER || type->kind == TYPE_FLOAT;
}

/* Whether arithmetic may apply to it leaf by leaf. */
static inline bool type_is_parameter_record(const Type *type)
{
    return type->kind == TYPE_LIST || type->form == FORM_TUPLE ||
           (type->form == FORM_CLASS && !type_collection(type));
}

/* What is inside all its lists and tensors. */
static inline const Type *type_innermost(const Type *type)
{
    while (type->element)
        type = type->element;
    return type;
}

/* A scalar or a tensor. */
static inline bool type_is_shaped(const Type *type)
{
    return type_is_scalar(type_element(type));
}

/* Either callback may be NULL. `type` is asked about each type parameter. */
typedef struct Rewrite {
    void *context;
    SizeReplacer *size;
    const Type *(*type)(void *context, const Type *parameter);
} Rewrite;

const Type *type_rewrite(Checker *checker, const Type *type, const Rewrite *rewrite);

/* Symbols and what replaces them; other symbols stay. */
typedef struct Substitution {
    SizeTable *table;
    size_t count;
    const Symbol *const *symbols;
    const Size *const *values;
} Substitution;

const Size *substitution_replace(void *substitution, const Symbol *symbol);
const Type *type_substitute(Checker *checker, const Type *type, Substitution *substitution);
/* Makes `_` of every size with a symbol whose id is `first_symbol` or later. */
const Type *type_forget(Checker *checker, const Type *type, uint32_t first_symbol);
/* Fills the holes of `written`, and its `_` sizes too if `fills_sizes`, from the same places in `found`. */
const Type *type_complete(Checker *checker, const Type *written, const Type *found, bool fills_sizes);

/* Whether the two are alike at the top, so that their parts correspond. */
bool type_same_outline(const Type *left, const Type *right);
/* The types that `type` is written with; NULL for a size argument or an absent failure. */
size_t type_part_count(const Type *type);
const Type *type_part(const Type *type, size_t index);
/* The sizes that `type` is written with. Gives false where the index is a type argument's. */
size_t type_size_count(const Type *type);
bool type_size(const Type *type, size_t index, const Size **size);
/* `type` with other parts and sizes. */
const Type *type_rebuild(Checker *checker, const Type *type, const Type *const *parts,
                         const Size *const *sizes);

/* For messages, in the locale of the file that they will be shown in. */
const char *spell_type(Checker *checker, const Type *type);
const char *spell_width(Checker *checker, const Type *number); /* `i64` for an `int`, in any locale */
const char *spell_size(Checker *checker, const Size *size);
const char *spell_shape(Checker *checker, const Shape *shape);
const char *spell_number(Checker *checker, int64_t number);
const char *spell_keyword(Checker *checker, Keyword keyword);
const char *spell_operator(Checker *checker, TreeOperator operation);

#endif
