/* The table of types. A type is written with *parts* (types) and *sizes*; everything that walks types is
 * built on those two views. */
#include "check/model/type_table.h"

#include <stdlib.h>

#include "check/model/size.h"

enum { SHORT_LIST = 16 };

static bool is_nominal(const Type *type)
{
    return type->declaration && (type->kind == TYPE_RECORD || type->kind == TYPE_UNION);
}

size_t type_part_count(const Type *type)
{
    if (is_nominal(type))
        return type->argument_count;
    return type->element ? 1 : type->member_count + (type->kind == TYPE_FUNCTION ? 2 : 0);
}

const Type *type_part(const Type *type, size_t index)
{
    if (is_nominal(type))
        return type->arguments[index].type;
    if (type->element)
        return type->element;
    if (index < type->member_count)
        return type->members[index].type;
    return index == type->member_count ? type->result : type->failure;
}

size_t type_size_count(const Type *type)
{
    if (is_nominal(type))
        return type->argument_count;
    return type->rank == RANK_UNKNOWN ? 0 : type->rank;
}

bool type_size(const Type *type, size_t index, const Size **size)
{
    *size = is_nominal(type) ? type->arguments[index].size : type->sizes[index];
    return !is_nominal(type) || !type->arguments[index].type;
}

static void summarize(Type *type)
{
    type->is_pending = type->kind == TYPE_PENDING || type->rank == RANK_UNKNOWN;
    type->has_error = type->form == FORM_ERROR;
    type->weight = 1;
    for (size_t i = 0; i < type_part_count(type); i++) {
        const Type *part = type_part(type, i);
        if (!part)
            continue;
        type->has_symbols |= part->has_symbols;
        type->has_blanks |= part->has_blanks;
        type->is_pending |= part->is_pending;
        type->has_error |= part->has_error;
        type->weight += part->weight > TYPE_WEIGHT_LIMIT ? TYPE_WEIGHT_LIMIT : part->weight;
        if (part->depth >= type->depth)
            type->depth = part->depth + 1;
    }
    for (size_t i = 0; i < type_size_count(type); i++) {
        const Size *size = NULL;
        if (type_size(type, i, &size)) {
            type->has_blanks |= !size;
            type->has_symbols |= size && !size_is_constant(size, NULL);
        }
    }
}

const Type *type_intern(Checker *checker, Type model)
{
    Arena *arena = checker->arena;
    size_t part_count = type_part_count(&model);
    size_t size_count = type_size_count(&model);
    size_t length = 3 + part_count + size_count;
    uintptr_t short_key[SHORT_LIST];
    uintptr_t *key = length <= SHORT_LIST ? short_key : ARENA_ARRAY(arena, uintptr_t, length);
    key[0] = model.kind | model.form << 4U | (uintptr_t)model.is_signed << 10U | (model.rank & 15U) << 11U;
    key[1] = (uintptr_t)model.bits;
    key[2] = (uintptr_t)model.declaration;
    for (size_t i = 0; i < part_count; i++)
        key[3 + i] = (uintptr_t)type_part(&model, i);
    for (size_t i = 0; i < size_count; i++) {
        const Size *size = NULL;
        type_size(&model, i, &size);
        key[3 + part_count + i] = (uintptr_t)size;
    }
    Type *type = map_get(&checker->types, key, length * sizeof *key);
    if (type)
        return type;
    type = arena_copy(arena, &model, sizeof model);
    type->id = (uint32_t)checker->type_list.count;
    if (model.kind == TYPE_TENSOR)
        type->sizes = arena_copy(arena, (const void *)model.sizes, size_count * sizeof(const Size *));
    type->members = arena_copy(arena, model.members, model.member_count * sizeof(Member));
    type->arguments = arena_copy(arena, model.arguments, model.argument_count * sizeof(TypeArgument));
    summarize(type);
    VECTOR_PUSH(arena, &checker->type_list, type);
    map_put(arena, &checker->types, key, length * sizeof *key, type);
    return type;
}

static const Type *simple(Checker *checker, TypeKind kind, TypeForm form)
{
    return type_intern(checker, (Type){.kind = kind, .form = form});
}

void type_table_start(Checker *checker)
{
    CommonTypes *common = &checker->common;
    common->error = simple(checker, TYPE_PENDING, FORM_ERROR);
    common->inferred = simple(checker, TYPE_PENDING, FORM_INFERRED);
    common->void_type = simple(checker, TYPE_VOID, FORM_PLAIN);
    common->null = simple(checker, TYPE_VOID, FORM_NULL);
    common->never = simple(checker, TYPE_VOID, FORM_NEVER);
    common->boolean = simple(checker, TYPE_BOOL, FORM_PLAIN);
    for (unsigned i = TREE_I8; i <= TREE_U64; i++)
        common->widths[i] = type_intern(
            checker, (Type){.kind = TYPE_INTEGER, .bits = (int)(8U << i % 4), .is_signed = i <= TREE_I64});
    common->widths[TREE_F16] = type_intern(checker, (Type){.kind = TYPE_FLOAT, .bits = 16});
    common->widths[TREE_BF16] =
        type_intern(checker, (Type){.kind = TYPE_FLOAT, .form = FORM_BRAIN, .bits = 16});
    common->widths[TREE_F32] = type_intern(checker, (Type){.kind = TYPE_FLOAT, .bits = 32});
    common->widths[TREE_F64] = type_intern(checker, (Type){.kind = TYPE_FLOAT, .bits = 64});
    common->widths[TREE_C32] = type_intern(checker, (Type){.kind = TYPE_COMPLEX, .bits = 32});
    common->widths[TREE_C64] = type_intern(checker, (Type){.kind = TYPE_COMPLEX, .bits = 64});
    common->integer = common->widths[TREE_I64];
    common->real = common->widths[TREE_F64];
    common->text = simple(checker, TYPE_TEXT, FORM_PLAIN);
    common->ascii = simple(checker, TYPE_TEXT, FORM_ASCII);
    common->table = simple(checker, TYPE_TABLE, FORM_PLAIN);
}

const Type *type_list(Checker *checker, const Type *element)
{
    return type_intern(checker, (Type){.kind = TYPE_LIST, .element = element});
}

const Type *type_tensor(Checker *checker, TypeForm form, const Type *element, const Shape *shape)
{
    return type_intern(checker, (Type){.kind = TYPE_TENSOR,
                                       .form = form,
                                       .element = element,
                                       .rank = shape->rank,
                                       .sizes = shape->sizes});
}

const Type *type_shaped(Checker *checker, const Type *element, const Shape *shape)
{
    return shape->rank ? type_tensor(checker, FORM_PLAIN, element, shape) : element;
}

const Type *type_with_element(Checker *checker, const Type *type, const Type *element)
{
    return type->kind == TYPE_TENSOR ? type_rebuild(checker, type, &element, type->sizes) : element;
}

const Type *type_real(Checker *checker, const Type *type)
{
    TreeWidth width = type_element(type)->bits == 64 ? TREE_F64 : TREE_F32;
    return type_is_complex(type) ? type_with_element(checker, type, checker->common.widths[width]) : type;
}

const Type *type_complex(Checker *checker, const Type *type)
{
    TreeWidth width = type_element(type)->bits == 64 ? TREE_C64 : TREE_C32;
    return type_with_element(checker, type, checker->common.widths[width]);
}

static const Type *with_members(Checker *checker, Type model, const Type *const *types, size_t count)
{
    Member short_list[SHORT_LIST];
    Member *members = count <= SHORT_LIST ? short_list : ARENA_ARRAY(checker->arena, Member, count);
    for (size_t i = 0; i < count; i++)
        members[i] = (Member){.type = types[i]};
    model.members = members;
    model.member_count = count;
    return type_intern(checker, model);
}

const Type *type_tuple(Checker *checker, const Type *const *members, size_t count)
{
    return with_members(checker, (Type){.kind = TYPE_RECORD, .form = FORM_TUPLE}, members, count);
}

const Type *type_function(Checker *checker, const Type *const *parameters, size_t count, const Type *result,
                          const Type *failure)
{
    return with_members(checker, (Type){.kind = TYPE_FUNCTION, .result = result, .failure = failure},
                        parameters, count);
}

const Type *type_nullable(Checker *checker, const Type *type)
{
    if (type->form == FORM_NULLABLE || type->form == FORM_NULL || type->form == FORM_ERROR)
        return type;
    const Type *members[] = {checker->common.null, type};
    return with_members(checker, (Type){.kind = TYPE_UNION, .form = FORM_NULLABLE}, members, 2);
}

static void gather_choices(Checker *checker, const Type *type, Types *found, bool *has_null)
{
    if (type->form == FORM_NULLABLE || type->form == FORM_CHOICE) {
        for (size_t i = 0; i < type->member_count; i++)
            gather_choices(checker, type->members[i].type, found, has_null);
    } else if (type->form == FORM_NULL) {
        *has_null = true;
    } else {
        VECTOR_PUSH(checker->arena, found, type);
    }
}

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = (*(const Type *const *)left)->id;
    uint32_t b = (*(const Type *const *)right)->id;
    return (a > b) - (a < b);
}

const Type *type_choice(Checker *checker, const Type *const *members, size_t count)
{
    Types found = {0};
    bool has_null = false;
    for (size_t i = 0; i < count; i++)
        gather_choices(checker, members[i], &found, &has_null);
    if (!found.count)
        return checker->common.null;
    qsort((void *)found.items, found.count, sizeof(const Type *), compare_ids);
    size_t distinct = 1;
    for (size_t i = 1; i < found.count; i++)
        if (found.items[i] != found.items[distinct - 1])
            found.items[distinct++] = found.items[i];
    const Type *type = found.items[0];
    if (distinct > 1)
        type = with_members(checker, (Type){.kind = TYPE_UNION, .form = FORM_CHOICE}, found.items, distinct);
    return has_null ? type_nullable(checker, type) : type;
}

const Type *type_named(Checker *checker, Declaration *declaration, const TypeArgument *arguments)
{
    Type model = {.kind = TYPE_UNION,
                  .form = FORM_INTERFACE,
                  .declaration = declaration,
                  .argument_count = declaration->generics.count,
                  .arguments = arguments};
    if (declaration->kind == TREE_CLASS && !declaration->definition->is_abstract) {
        model.kind = TYPE_RECORD;
        model.form = FORM_CLASS;
    } else if (declaration->kind == TREE_UNION) {
        model.form = FORM_TAGGED;
    } else if (declaration->kind == TREE_ENUM) {
        model.form = FORM_ENUM;
    }
    return type_intern(checker, model);
}

const Type *type_rebuild(Checker *checker, const Type *type, const Type *const *parts,
                         const Size *const *sizes)
{
    Type model = {
        .kind = type->kind, .form = type->form, .bits = type->bits, .declaration = type->declaration};
    size_t count = type_part_count(type);
    if (!count)
        return type;
    if (is_nominal(type)) {
        TypeArgument *arguments = ARENA_ARRAY(checker->arena, TypeArgument, count);
        for (size_t i = 0; i < count; i++)
            arguments[i] = (TypeArgument){parts[i], parts[i] ? NULL : sizes[i]};
        model.arguments = arguments;
        model.argument_count = count;
        return type_intern(checker, model);
    }
    if (type->element) {
        model.element = parts[0];
        model.rank = type->rank;
        model.sizes = sizes;
        return type_intern(checker, model);
    }
    if (type->kind == TYPE_FUNCTION)
        return type_function(checker, parts, count - 2, parts[count - 2], parts[count - 1]);
    /* A choice keeps its order, which is the layout of its values. */
    if (type->form == FORM_NULLABLE)
        return type_nullable(checker, parts[1]);
    return with_members(checker, model, parts, count);
}

Shape type_shape(const Type *type)
{
    Shape shape = {.rank = type->kind == TYPE_TENSOR ? type_size_count(type) : 0};
    for (size_t i = 0; i < shape.rank; i++)
        shape.sizes[i] = type->sizes[i];
    return shape;
}

const Type *type_present(const Type *type)
{
    return type && type->form == FORM_NULLABLE ? type->members[1].type : type;
}

Collection type_collection(const Type *type)
{
    return type->form == FORM_CLASS ? type->declaration->collection : COLLECTION_NONE;
}

bool type_is_collection(const Type *type)
{
    return type_collection(type) != COLLECTION_NONE;
}

bool type_has_holes(const Type *type)
{
    if (!type || !type->is_pending)
        return false;
    for (size_t i = 0; i < type_part_count(type); i++)
        if (type_has_holes(type_part(type, i)))
            return true;
    return type->form == FORM_INFERRED || type->rank == RANK_UNKNOWN;
}

void type_visit_symbols(const Type *type, SymbolVisitor *visit, void *context)
{
    if (!type || !type->has_symbols)
        return;
    for (size_t i = 0; i < type_size_count(type); i++) {
        const Size *size = NULL;
        if (type_size(type, i, &size))
            size_visit_symbols(size, visit, context);
    }
    for (size_t i = 0; i < type_part_count(type); i++)
        type_visit_symbols(type_part(type, i), visit, context);
}

typedef struct Search {
    const Symbol *symbol;
    bool is_found;
} Search;

static void match_symbol(void *context, const Symbol *symbol)
{
    Search *search = context;
    search->is_found |= search->symbol == symbol;
}

bool type_mentions(const Type *type, const Symbol *symbol)
{
    Search search = {symbol, false};
    type_visit_symbols(type, match_symbol, &search);
    return search.is_found;
}

const Type *type_rewrite(Checker *checker, const Type *type, const Rewrite *rewrite)
{
    if (!type || !((rewrite->size && type->has_symbols) || (rewrite->type && type->is_pending)))
        return type;
    if (type->form == FORM_PARAMETER)
        return rewrite->type ? rewrite->type(rewrite->context, type) : type;
    size_t part_count = type_part_count(type);
    size_t size_count = type_size_count(type);
    const Type **parts = ARENA_ARRAY(checker->arena, const Type *, part_count);
    const Size **sizes = ARENA_ARRAY(checker->arena, const Size *, size_count);
    for (size_t i = 0; i < size_count; i++)
        if (type_size(type, i, &sizes[i]) && rewrite->size)
            sizes[i] = size_substitute(checker->sizes, sizes[i], rewrite->size, rewrite->context);
    for (size_t i = 0; i < part_count; i++)
        parts[i] = type_rewrite(checker, type_part(type, i), rewrite);
    return type_rebuild(checker, type, parts, sizes);
}

const Size *substitution_replace(void *substitution, const Symbol *symbol)
{
    const Substitution *pairs = substitution;
    for (size_t i = 0; i < pairs->count; i++)
        if (pairs->symbols[i] == symbol)
            return pairs->values[i];
    return size_of_symbol(pairs->table, symbol);
}

const Type *type_substitute(Checker *checker, const Type *type, Substitution *substitution)
{
    return type_rewrite(checker, type, &(Rewrite){.context = substitution, .size = substitution_replace});
}

typedef struct Forgetting {
    SizeTable *table;
    uint32_t first_symbol;
} Forgetting;

static const Size *forget_symbol(void *context, const Symbol *symbol)
{
    const Forgetting *forgetting = context;
    return symbol->id >= forgetting->first_symbol ? NULL : size_of_symbol(forgetting->table, symbol);
}

const Type *type_forget(Checker *checker, const Type *type, uint32_t first_symbol)
{
    Forgetting forgetting = {checker->sizes, first_symbol};
    return type_rewrite(checker, type, &(Rewrite){.context = &forgetting, .size = forget_symbol});
}

bool type_same_outline(const Type *left, const Type *right)
{
    return left->kind == right->kind && left->form == right->form && left->bits == right->bits &&
           left->is_signed == right->is_signed && left->declaration == right->declaration &&
           left->rank == right->rank && type_part_count(left) == type_part_count(right);
}

const Type *type_complete(Checker *checker, const Type *written, const Type *found, bool fills_sizes)
{
    if (!written || !found || !(written->is_pending || (fills_sizes && written->has_blanks)))
        return written;
    if (written->form == FORM_INFERRED)
        return found;
    if (written->form == FORM_NULLABLE)
        return type_nullable(checker,
                             type_complete(checker, type_present(written), type_present(found), fills_sizes));
    if (written->rank == RANK_UNKNOWN && type_is_shaped(found)) {
        Shape shape = type_shape(found);
        const Type *element = type_complete(checker, written->element, type_element(found), false);
        return type_tensor(checker, written->form, element, &shape);
    }
    if (!type_same_outline(written, found))
        return written;
    size_t part_count = type_part_count(written);
    size_t size_count = type_size_count(written);
    const Type **parts = ARENA_ARRAY(checker->arena, const Type *, part_count);
    const Size **sizes = ARENA_ARRAY(checker->arena, const Size *, size_count);
    for (size_t i = 0; i < size_count; i++)
        if (type_size(written, i, &sizes[i]) && !sizes[i] && fills_sizes)
            type_size(found, i, &sizes[i]);
    for (size_t i = 0; i < part_count; i++)
        parts[i] = type_complete(checker, type_part(written, i), type_part(found, i), fills_sizes);
    return type_rebuild(checker, written, parts, sizes);
}
