/* The little of cmocka that the kernels' tests use, for builds that cannot link the library.
 * The first failure ends the program. Tests named in $SKIPPED_TESTS are left out. */
#ifndef FABER_TESTS_KERNELS_CMOCKA_H
#define FABER_TESTS_KERNELS_CMOCKA_H

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

static jmp_buf test_skipped;

#define cmocka_unit_test(function) \
    { \
#function, function \
    }
#define skip() longjmp(test_skipped, 1)
#define fail_msg(...) (printf("%s:%d: ", __FILE__, __LINE__), printf(__VA_ARGS__), puts(""), exit(1))
#define assert_true(condition) ((condition) ? (void)0 : fail_msg("%s", #condition))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((a) == (b))
#define assert_in_range(value, least, most) assert_true((least) <= (value) && (value) <= (most))
#define cmocka_run_group_tests(tests, setup, teardown) run_tests(tests, sizeof tests / sizeof tests[0])

static void run_test(const struct CMUnitTest *test)
{
    const char *skipped = getenv("SKIPPED_TESTS");
    if (skipped && strstr(skipped, test->name))
        return;
    if (setjmp(test_skipped) == 0) {
        test->run(NULL);
        printf("passed %s\n", test->name);
    }
}

static int run_tests(const struct CMUnitTest *tests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        run_test(&tests[i]);
    return 0;
}

#endif
