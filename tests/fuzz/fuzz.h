/* A fuzz target takes any bytes, and aborts if they show a fault. libFuzzer or replay.c calls it. */
#ifndef FABER_TESTS_FUZZ_H
#define FABER_TESTS_FUZZ_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#endif
