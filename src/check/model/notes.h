/* What an editor wants to know about one file, noted while it is checked. */
#ifndef FABER_CHECK_MODEL_NOTES_H
#define FABER_CHECK_MODEL_NOTES_H

#include "base/source.h"
#include "base/vector.h"

/* A name or an expression. The body of a generic function has a note for each instance. */
typedef struct Note {
    Span span;
    const char *name; /* of a variable or a field */
    const char *type; /* optional: of the value, or of what the call gives */
    Span definition;  /* optional: where the name is declared */
    Span declaration; /* optional: the source text that describes it, such as a function's head */
    bool is_inferred; /* it declares a variable whose type is not all written */
} Note;

typedef enum CandidateKind {
    CANDIDATE_VARIABLE,
    CANDIDATE_FUNCTION,
    CANDIDATE_TYPE,
    CANDIDATE_MODULE,
    CANDIDATE_FIELD,
    CANDIDATE_METHOD,
    CANDIDATE_VARIANT,
} CandidateKind;

/* A name that could stand at the cursor. Of two with one name, the first hides the second. */
typedef struct Candidate {
    const char *name;
    CandidateKind kind;
    Note note;
} Candidate;

typedef struct Notes {
    /* Set by the caller. */
    bool has_cursor;
    uint32_t cursor; /* an offset inside a name */

    VECTOR(Note) all; /* of the root file */
    VECTOR(Candidate) candidates;
    bool are_members; /* the candidates are what may follow a `.` */
} Notes;

#endif
