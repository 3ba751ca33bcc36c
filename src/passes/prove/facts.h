/* What is known of a function's integers at one point of a walk through it, and what follows from that. A
 * list counts as an integer: its length. */
#ifndef FABER_PASSES_PROVE_FACTS_H
#define FABER_PASSES_PROVE_FACTS_H

#include "passes/prove/linear.h"

typedef struct Inequality Inequality;

enum { CASE_MOST_GUARDS = 3 };

/* One of the two things that a choice may be, with forms that are at least 0 if it is. */
typedef struct Case {
    Linear value;
    int guard_count;
    Linear guards[CASE_MOST_GUARDS];
} Case;

typedef struct Knowledge {
    Range range;
    /* Equal to the value if `is_exact`, and otherwise only modulo 2 to the power of its width. NULL for a
     * value that is no sum of others. */
    const Linear *form;
    bool is_exact, is_set;
    /* By whether they bound it from above, then by whether they hold a newer value. The latest is first. */
    const Inequality *inequalities[2][2];
    const Case *cases; /* two, or NULL */
} Knowledge;

typedef struct Revision {
    const IrValue *value;
    Knowledge before;
} Revision;

typedef struct Facts {
    Arena *arena;
    Knowledge *values; /* by id */
    VECTOR(Revision) trail;
    Case *recording; /* if not NULL, what is learnt is added to its guards */
    int steps_left;  /* of the present proof */
} Facts;

Facts facts_create(Arena *arena, const IrFunction *function);
/* Is it an integer, a `bool`, a tensor of either, or a list? */
bool facts_cover(const IrValue *value);
/* Starts afresh on a value, at its definition. */
void facts_define(Facts *facts, const IrValue *value);
const Knowledge *facts_about(Facts *facts, const IrValue *value);
/* To be changed until the next `facts_forget`. */
Knowledge *facts_revise(Facts *facts, const IrValue *value);

/* A form that is equal to the value: at worst, the value itself. */
Linear facts_form(Facts *facts, const IrValue *value);
Range facts_range(Facts *facts, const IrValue *value);
void facts_narrow(Facts *facts, const IrValue *value, Range range);

/* low + gap ≤ high */
void facts_learn(Facts *facts, Linear low, Wide gap, Linear high);
/* Does that follow? False only means that no proof was found. */
bool facts_prove(Facts *facts, Linear low, Wide gap, Linear high);

/* Goes back to when the trail was this long. What is known of the values of `ended`, if it is not NULL,
 * stays: it is reached only through a case that supposes that region to have run. */
void facts_forget(Facts *facts, size_t mark, const IrRegion *ended);

#endif
