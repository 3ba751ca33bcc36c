/* Cuts a program's definitions into C files, which are compiled side by side and cached one by one.
 *
 * An edit should change as few of them as it can, so a piece's text depends only on its own functions:
 * - It declares just what it uses. What is private to it is numbered in order of use, and the rest has the
 *   names of `symbols.c`.
 * - The places of its errors are variables of the main file, which is small and has no other code.
 * - A piece ends after a function whose hash says so, as in content-defined chunking (Muthitacharoen, Chen
 * and Mazières, "A low-bandwidth network file system", 2001). So a new function moves only the cuts near it.
 */
#include <string.h>

#include "emit/c/emitter.h"

/* Costs, as `EMIT_OPTIMISED_COST` counts them. Each further run of gcc costs about 400. */
enum {
    WORTH_CUTTING = 6000,
    WORTH_ITS_OWN_PIECE = 1600,
    SMALLEST_PIECE = 2000,
    USUAL_EXCESS = 2000, /* over the smallest */
    LARGEST_PIECE = 5000,
    LARGEST_COPIED = 160, /* the C compiler would inline no larger function at several calls */
};

enum { MAIN_FILE = 0 };

static size_t cost_of(const Definition *function)
{
    size_t lines = 0;
    for (const char *at = function->text.bytes; (at = strchr(at, '\n')); at++)
        lines++;
    return lines * (function->kind == DEFINITION_UNOPTIMISED_FUNCTION ? 1 : EMIT_OPTIMISED_COST);
}

/* Each piece gets a copy of a small function, to inline. A chain of copies might be as long as the program.
 */
static bool is_copied(const Definition *function)
{
    bool is_small_leaf = function->kind == DEFINITION_FUNCTION && cost_of(function) <= LARGEST_COPIED;
    for (size_t i = 0; is_small_leaf && i < function->references.count; i++) {
        const Definition *target = function->references.items[i].target;
        is_small_leaf = target == function || target->kind != DEFINITION_FUNCTION;
    }
    return is_small_leaf;
}

/* The functions and variables of which there is to be one; none if the program is better left whole. */
static DefinitionList find_shared(const Unit *unit)
{
    DefinitionList shared = {0};
    size_t cost = 0;
    for (size_t i = 0; i < unit->definitions.list.count; i++) {
        Definition *definition = unit->definitions.list.items[i];
        bool is_function = definition_is_function(definition);
        cost += is_function ? cost_of(definition) : 0;
        if (is_function ? !is_copied(definition) : definition->kind == DEFINITION_VARIABLE)
            VECTOR_PUSH(unit->arena, &shared, definition);
    }
    return cost < WORTH_CUTTING ? (DefinitionList){0} : shared;
}

typedef struct Piece {
    DefinitionList members;
    size_t cost;
} Piece;

typedef VECTOR(Piece) Pieces;

static size_t add_piece(Arena *arena, Pieces *pieces)
{
    VECTOR_PUSH(arena, pieces, (Piece){0});
    return pieces->count - 1;
}

static bool ends_after(const Piece *piece, const Definition *last)
{
    return piece->cost >= LARGEST_PIECE ||
           (piece->cost >= SMALLEST_PIECE && (last->symbol_hash >> 32) % USUAL_EXCESS < cost_of(last));
}

/* Neighbours stay together, since one edit tends to change them all. Unoptimised functions, which hold the
 * lines that are edited most, stay apart from the others. */
static Pieces cut(Arena *arena, DefinitionList shared)
{
    Pieces pieces = {0};
    add_piece(arena, &pieces);
    size_t open_pieces[2] = {MAIN_FILE, MAIN_FILE}; /* MAIN_FILE: there is none */
    for (size_t i = 0; i < shared.count; i++) {
        Definition *definition = shared.items[i];
        bool is_unoptimised = definition->kind == DEFINITION_UNOPTIMISED_FUNCTION;
        size_t *open = &open_pieces[is_unoptimised];
        size_t cost = definition_is_function(definition) ? cost_of(definition) : 0;
        if (cost * (is_unoptimised ? EMIT_EDITED_WEIGHT : 1) >= WORTH_ITS_OWN_PIECE)
            definition->piece = add_piece(arena, &pieces);
        else if (cost)
            definition->piece = *open = *open == MAIN_FILE ? add_piece(arena, &pieces) : *open;
        Piece *piece = &pieces.items[definition->piece];
        VECTOR_PUSH(arena, &piece->members, definition);
        piece->cost += cost;
        if (definition->piece == *open && ends_after(piece, definition))
            *open = MAIN_FILE;
    }
    return pieces;
}

void emit_unit(Buffer *out, Unit *unit, const char *includes, const char *main_text)
{
    Arena *arena = unit->arena;
    buffer_append_text(definitions_add(arena, &unit->definitions, DEFINITION_LOCAL, ""), main_text);
    for (size_t i = 0; i < unit->definitions.list.count; i++)
        definition_find_references(arena, &unit->definitions, unit->definitions.list.items[i]);
    DefinitionList shared = unit->pieces ? find_shared(unit) : (DefinitionList){0};
    definitions_choose_symbols(arena, shared);
    Pieces pieces = cut(arena, shared);

    Buffer places = {.arena = arena};
    CFile file = {.places = unit->pieces ? &places : NULL,
                  .includes = arena_format(arena, "%s#include \"faber_runtime.h\"\n%s", includes,
                                           unit->is_profiled    ? "#include \"process/profile.h\"\n"
                                           : unit->traces_calls ? "#include \"process/call_tree.h\"\n"
                                                                : "")};
    for (file.piece = MAIN_FILE + 1; file.piece < pieces.count; file.piece++) {
        Buffer text = {.arena = arena};
        emit_file(&text, &file, pieces.items[file.piece].members, NULL);
        VECTOR_PUSH(arena, &unit->pieces->list, (CPiece){buffer_text(&text), pieces.items[file.piece].cost});
    }
    file.piece = MAIN_FILE;
    emit_file(out, &file, pieces.items[MAIN_FILE].members, VECTOR_LAST(&unit->definitions.list));
    if (unit->pieces)
        unit->pieces->places = buffer_text(&places);
}
