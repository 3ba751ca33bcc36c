/* A manifest's `[device]` section, as it bears on the package's entry file. */
#ifndef FABER_CHECK_MODEL_DEVICE_SECTION_H
#define FABER_CHECK_MODEL_DEVICE_SECTION_H

#include "base/source.h"
#include "base/vector.h"

typedef struct DeviceNumber {
    Span span;
    bool is_integer; /* `true` and `false` are 1 and 0 */
    int64_t integer;
    double real;
} DeviceNumber;

typedef struct DeviceInput {
    const char *name;
    Span span;
    VECTOR(DeviceNumber) numbers;
} DeviceInput;

typedef struct DeviceSection {
    VECTOR(DeviceInput) inputs;
    int64_t steps;
    Span steps_span; /* no place if `steps` is not given */
} DeviceSection;

#endif
