/* destroy.h: how each kind of object is taken apart. Private to the runtime.
 *
 * An object does not release what it holds, which could recurse without bound: it adds those that die
 * with it to a chain that faber_destroy works through. */
#ifndef FABER_VALUES_DESTROY_H
#define FABER_VALUES_DESTROY_H

#include "values/table.h"

static inline void faber_release_later(void *value, FaberObject **dead)
{
    FaberObject *object = value;
    if (faber_drop_reference(object)) {
        object->next_dead = *dead;
        *dead = object;
    }
}

void faber_list_free(FaberList *list, FaberObject **dead);
void faber_table_free(FaberTable *table, FaberObject **dead);
void faber_text_free(FaberText *text, FaberObject **dead);

#endif
