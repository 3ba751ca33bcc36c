/* The top-level declarations of a C file, which are gathered one by one and printed last.
 *
 * A definition's text names others. Those references are found by reading the text, so the code that prints a
 * function need not say what it uses, and `pieces.c` can give each file just what it needs, under names that
 * do not depend on the rest of the program. */
#ifndef FABER_EMIT_C_DEFINITIONS_H
#define FABER_EMIT_C_DEFINITIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"

typedef enum DefinitionKind {
    /* These two are whole declarations, and each file that uses one has a copy. */
    DEFINITION_HELPER, /* a type, macro or inline function whose name says all that it is, as `f32v8` does */
    DEFINITION_LOCAL,  /* one whose name is only a number, as `text_12` is */
    /* The text is a string literal with a file, line and column. */
    DEFINITION_PLACE,
    /* The text is `TYPE NAME = VALUE;`, and the program has one of it. */
    DEFINITION_VARIABLE,
    /* The text starts at the result's type, and its first line ends with the parameters. */
    DEFINITION_FUNCTION,
    DEFINITION_NOINLINE_FUNCTION,
    DEFINITION_UNOPTIMISED_FUNCTION,
} DefinitionKind;

typedef struct Definition Definition;

typedef struct Reference {
    Definition *target;
    size_t start; /* of its name in the text */
} Reference;

struct Definition {
    DefinitionKind kind;
    const char *name; /* but for a helper's, its last number is what makes it unique */
    Buffer text;
    VECTOR(Reference) references; /* in order, after `definition_find_references` */
    /* Of a program in several pieces: the name by which they all know it, or NULL if each has a copy. */
    const char *symbol;
    uint64_t symbol_hash;
    size_t piece;
};

typedef VECTOR(Definition *) DefinitionList;

typedef struct Definitions {
    DefinitionList list;
    Map by_name;
} Definitions;

/* Gives the buffer for its text, which may be filled after further definitions are added. */
Buffer *definitions_add(Arena *arena, Definitions *definitions, DefinitionKind kind, const char *name);
void definition_find_references(Arena *arena, const Definitions *definitions, Definition *definition);
/* For a file that has only helpers: prints them all, each after those that it uses. */
void definitions_print_helpers(Buffer *out, const Definitions *definitions);

bool definition_is_function(const Definition *definition);
/* The length of the start of its text that declares a function or a variable. */
size_t definition_head_length(const Definition *definition);
/* Its name, with `number` in place of the last number there. */
const char *definition_renumbered(Arena *arena, const Definition *definition, const char *number);

/* symbols.c: sets the `symbol` of each of these, whose references have been found. */
void definitions_choose_symbols(Arena *arena, DefinitionList shared);

#endif
