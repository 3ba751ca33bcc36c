/* Between words and the runtime's values. Nothing here touches a Python object. */
#include "native.h"

#include <string.h>

/* Since it is never unique, nothing writes to the tensors that it owns. */
static FaberObject caller = FABER_IMMORTAL_HEADER(FABER_KIND_FOREIGN);

static int64_t item_size(const Node *item, Py_ssize_t leaf)
{
    return item->leaf_sizes[leaf] == COUNTED ? (int64_t)sizeof(void *) : item->leaf_sizes[leaf];
}

/* The leaves of a nullable's value when it has none. */
static void build_unused(const Node *node, FaberLeaf *leaves)
{
    static const int64_t empty[FABER_MAX_RANK];
    for (Py_ssize_t i = 0; i < node->leaf_count; i++)
        leaves[i] = node->kind == LIST ? POINTER(&faber_empty_list) : WORD(0);
    if (node->kind == TENSOR)
        leaves->object = faber_tensor_new(node->element, node->rank, empty);
    if (node->kind == TEXT)
        leaves->object = &faber_empty_text;
    leaves += node->kind == NULLABLE;
    for (Py_ssize_t i = 0; node->kind != LIST && i < node->member_count; i++) {
        build_unused(&node->members[i], leaves);
        leaves += node->members[i].leaf_count;
    }
}

static const FaberLeaf *build_list(const Node *node, const FaberLeaf *words, bool copies, FaberLeaf *leaves)
{
    const Node *item = node->members;
    build_unused(node, leaves);
    for (int64_t left = words++->integer; left > 0; left--) {
        words = values_build(item, words, copies, node->item);
        if (!item->leaf_count)
            leaves->object = faber_list_append(leaves->object, &(bool){false}, sizeof(bool), false);
        for (Py_ssize_t i = 0; i < item->leaf_count; i++)
            leaves[i].object = faber_list_append(leaves[i].object, &node->item[i], item_size(item, i),
                                                 item->leaf_sizes[i] == COUNTED);
    }
    return words;
}

const FaberLeaf *values_build(const Node *node, const FaberLeaf *words, bool copies, FaberLeaf *leaves)
{
    switch (node->kind) {
    case SCALAR:
    case ENUM: *leaves = *words; return words + 1;
    case TEXT: leaves->object = faber_text_new(words[0].object, words[1].integer); return words + 2;
    case TENSOR: {
        const int64_t *shape = &words[1].integer;
        leaves->object = copies ? faber_tensor_from_memory(node->element, node->rank, shape, words->object)
                                : faber_tensor_wrap(node->element, node->rank, shape, words->object, &caller);
        return words + 1 + node->rank;
    }
    case LIST: return build_list(node, words, copies, leaves);
    case NULLABLE:
        *leaves = *words;
        if (words->integer)
            return values_build(&node->members[1], words + 1, copies, leaves + 1);
        build_unused(&node->members[1], leaves + 1);
        return words + 1;
    case VOID:
    case TUPLE:
    case PARTS:
    case RECORD: break;
    }
    for (Py_ssize_t i = 0; i < node->member_count; i++) {
        words = values_build(&node->members[i], words, copies, leaves);
        leaves += node->members[i].leaf_count;
    }
    return words;
}

static void flatten_list(const Node *node, const FaberLeaf *leaves, Results *results)
{
    const Node *item = node->members;
    int64_t length = faber_list_length(leaves->object);
    words_add(&results->words, WORD(length));
    for (int64_t index = 0; index < length; index++) {
        for (Py_ssize_t i = 0; i < item->leaf_count; i++) {
            int64_t size = item_size(item, i);
            memcpy(&node->item[i], faber_list_at(leaves[i].object, index, size), (size_t)size);
        }
        values_flatten(item, node->item, results);
    }
}

void values_flatten(const Node *node, const FaberLeaf *leaves, Results *results)
{
    switch (node->kind) {
    case SCALAR:
    case ENUM: words_add(&results->words, *leaves); return;
    case TEXT:
    case TENSOR: words_add(&results->values, POINTER(faber_retain(leaves->object))); return;
    case LIST: flatten_list(node, leaves, results); return;
    case NULLABLE:
        words_add(&results->words, *leaves);
        if (leaves->integer)
            values_flatten(&node->members[1], leaves + 1, results);
        return;
    case VOID:
    case TUPLE:
    case PARTS:
    case RECORD: break;
    }
    for (Py_ssize_t i = 0; i < node->member_count; i++) {
        values_flatten(&node->members[i], leaves, results);
        leaves += node->members[i].leaf_count;
    }
}

void values_release(const Node *node, const FaberLeaf *leaves)
{
    for (Py_ssize_t i = 0; i < node->leaf_count; i++)
        if (node->leaf_sizes[i] == COUNTED)
            faber_release(leaves[i].object);
}

void values_separate(Results *results)
{
    if (results->words.is_short || results->values.is_short)
        faber_trap_out_of_memory("a copy of the result for Python");
    for (size_t i = 0; i < results->values.count; i++) {
        FaberLeaf *value = &results->values.items[i];
        if (((const FaberObject *)value->object)->kind != FABER_KIND_TENSOR)
            continue;
        value->object = faber_tensor_make_unique(value->object);
        if (faber_mirror_hooks.evict)
            faber_mirror_hooks.evict(value->object);
    }
}
