/* object.c: the end of a counted value, and the two kinds that are little more than a header. */
#include "values/box.h"
#include "values/destroy.h"
#include "values/pool.h"

typedef struct {
    FaberObject header;
    void (*dispose)(void *context);
    void *context;
} Foreign;

bool faber_counts_are_shared;

FaberObject *faber_foreign_new(void (*dispose)(void *context), void *context)
{
    Foreign *foreign = faber_object_new(FABER_KIND_FOREIGN, sizeof *foreign);
    foreign->dispose = dispose;
    foreign->context = context;
    return &foreign->header;
}

void *faber_foreign_context(const FaberObject *foreign)
{
    return ((const Foreign *)foreign)->context;
}

FaberBox *faber_box_new(int64_t bytes, int64_t counted)
{
    FaberBox *box = faber_object_new(FABER_KIND_BOX, (int64_t)sizeof *box + bytes);
    box->bytes = (int32_t)bytes;
    box->counted = (int32_t)counted;
    return box;
}

static void box_free(FaberBox *box, FaberObject **dead)
{
    for (int32_t i = 0; i < box->counted; i++)
        faber_release_later(box->fields[i], dead);
    faber_pool_release(box, (int64_t)sizeof *box + box->bytes);
}

static void tensor_free(FaberTensor *tensor, FaberObject **dead)
{
    if (tensor->mirror)
        faber_mirror_hooks.drop(tensor->mirror);
    faber_release_later(tensor->owner, dead);
    faber_pool_release(tensor, tensor->block_bytes);
}

static void foreign_free(Foreign *foreign)
{
    foreign->dispose(foreign->context);
    faber_pool_release(foreign, sizeof *foreign);
}

void faber_destroy(FaberObject *object)
{
    FaberObject *dead = object;
    object->next_dead = NULL;
    while (dead) {
        object = dead;
        dead = object->next_dead;
        switch (object->kind) {
        case FABER_KIND_TENSOR: tensor_free((FaberTensor *)object, &dead); break;
        case FABER_KIND_LIST: faber_list_free((FaberList *)object, &dead); break;
        case FABER_KIND_TABLE: faber_table_free((FaberTable *)object, &dead); break;
        case FABER_KIND_TEXT: faber_text_free((FaberText *)object, &dead); break;
        case FABER_KIND_BOX: box_free((FaberBox *)object, &dead); break;
        case FABER_KIND_FOREIGN: foreign_free((Foreign *)object); break;
        }
    }
}
