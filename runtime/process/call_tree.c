#include "process/call_tree.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The paths of calls can double with each level. Past this many, a new call counts as its caller. */
enum { MOST_NODES = 100000 };

FaberCallNode faber_call_root;
FaberCallPath faber_call_path = {.node = &faber_call_root};

static FaberCallNode *child_at(FaberCallNode *parent, const char *place)
{
    static int node_count;
    for (FaberCallNode *node = parent->first_child; node; node = node->next)
        if (strcmp(node->place, place) == 0)
            return node;
    for (FaberCallNode *node = parent; node->place; node = node->parent)
        if (strcmp(node->place, place) == 0)
            return node;
    FaberCallNode *child = node_count < MOST_NODES ? malloc(sizeof *child) : NULL;
    if (!child)
        return parent;
    node_count++;
    *child = (FaberCallNode){.place = place, .parent = parent, .next = parent->first_child};
    return parent->first_child = child;
}

FaberCallPath faber_call_path_to(FaberCallSite *site)
{
    if (site->last_caller != faber_call_path.node) {
        site->last_node = site->last_caller = faber_call_path.node;
        for (const char *place = site->places; *place; place += strlen(place) + 1)
            site->last_node = child_at(site->last_node, place);
    }
    return (FaberCallPath){site->last_node, faber_call_path.is_backward || site->is_backward};
}

const char *faber_callers(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *lines = open_memstream(&text, &size);
    if (!lines)
        return "";
    for (const FaberCallNode *node = faber_call_path.node; node->place; node = node->parent)
        fprintf(lines, "\n  called from %s", node->place);
    fclose(lines);
    return text ? text : "";
}
