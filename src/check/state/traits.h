/* What the checker remembers about how an expression was written, in `Expression.traits`. */
#ifndef FABER_CHECK_STATE_TRAITS_H
#define FABER_CHECK_STATE_TRAITS_H

enum {
    TRAIT_LITERAL = 1,    /* made of number literals, so it can still take another numeric type */
    TRAIT_AND = 2,        /* a conditional that was `and` */
    TRAIT_OR = 4,         /* a conditional that was `or` */
    TRAIT_NARROWED = 8,   /* the payload of a variable that a test has narrowed */
    TRAIT_ELEMENT = 16,   /* a tensor's element, nullable where the program treats it so */
    TRAIT_TRUSTED = 32,   /* a collection's item or a tested field, which may be used as its value */
    TRAIT_CONSTANT = 64,  /* stands for a `const` whose value is known */
    TRAIT_OPAQUE = 128,   /* `primitive.tag`, a test of which narrows nothing */
    TRAIT_QUOTIENT = 256, /* was written as a division, though it may since have been folded */
    TRAIT_EMBEDDED = 512, /* the contents of a file, which are constant data already */
};

#endif
