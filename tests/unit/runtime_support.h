/* What the tests of the runtime share: values that are released when a test ends, and a check for leaks. */
#ifndef FABER_TESTS_RUNTIME_SUPPORT_H
#define FABER_TESTS_RUNTIME_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "faber_runtime.h"

static FaberList *kept_values = &faber_empty_list;
static int64_t blocks_at_start;

/* Consumes `value`, and lends it until the test ends. */
static inline void *keep(void *value)
{
    kept_values = faber_list_append(kept_values, (const void *)&value, sizeof value, true);
    return value;
}

static inline FaberText *text(const char *string)
{
    return keep(faber_text_new(string, (int64_t)strlen(string)));
}

/* Consumes `value`. */
static inline const char *string_of(FaberText *value)
{
    return ((FaberText *)keep(value))->bytes;
}

/* "[1, 2, 3, 4]", whatever the shape. */
static inline const char *elements_of(const FaberTensor *tensor)
{
    static const FaberText yes = FABER_TEXT_CONSTANT("true", 4), no = FABER_TEXT_CONSTANT("false", 5);
    FaberTensor flat = {.data = tensor->data, .element = tensor->element, .rank = 1};
    flat.count = flat.shape[0] = tensor->count;
    return string_of(faber_text_from_tensor(&flat, &yes, &no, false, 0, false));
}

static inline FaberList *list_of(const int64_t *numbers, size_t count)
{
    FaberList *list = &faber_empty_list;
    for (size_t i = 0; i < count; i++)
        list = faber_list_append(list, &numbers[i], sizeof *numbers, false);
    return keep(list);
}

#define LIST(...) list_of((int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

#define ASSERT_CONTAINS(whole, part) \
    do { \
        const char *found = (whole); \
        if (!strstr(found, part)) \
            fail_msg("`%s` lacks `%s`", found, part); \
    } while (0)

/* The report of the trap that `body` must end in. */
static inline const char *trap_of(void (*body)(void *context), void *context)
{
    FaberFailure failure = {0};
    assert_false(faber_catch(body, context, &failure));
    const char *report = text(faber_failure_report(&failure))->bytes;
    faber_failure_clear(&failure);
    return report;
}

static inline int note_blocks(void **state)
{
    (void)state;
    blocks_at_start = faber_memory_stats().live_blocks;
    return 0;
}

static inline int expect_no_leak(void **state)
{
    (void)state;
    faber_release(kept_values);
    kept_values = &faber_empty_list;
    assert_int_equal(faber_memory_stats().live_blocks, blocks_at_start);
    return 0;
}

#define TEST(name) static void name(void **state __attribute__((unused)))
#define LEAK_CHECKED(name) cmocka_unit_test_setup_teardown(name, note_blocks, expect_no_leak)

#endif
