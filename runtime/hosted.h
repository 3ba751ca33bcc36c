/* hosted.h: how a host, such as Python, calls a compiled module. The host holds the runtime, and lets
 * one thread at a time into it. */
#ifndef FABER_HOSTED_H
#define FABER_HOSTED_H

#include <stdint.h>

/* A scalar, in the first bytes, or a counted value. */
typedef union {
    int64_t integer;
    void *object;
} FaberLeaf;

/* Consumes the arguments. Call it inside faber_catch. */
typedef void FaberHostedEntry(const FaberLeaf *arguments, FaberLeaf *results);

/* The one symbol that a module defines. */
FaberHostedEntry faber_hosted_entry;

#endif
