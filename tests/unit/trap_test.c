#include "runtime_support.h"

static void fail_at_a_site(void *unused)
{
    (void)unused;
    faber_site = "a.fab:3:4";
    faber_text_at(&faber_empty_text, 2);
}

TEST(a_trap_names_its_site)
{
    assert_string_equal(trap_of(fail_at_a_site, NULL),
                        "a.fab:3:4: error: index 2 is out of range for text of length 0");
}

static void count_run(void *runs)
{
    ++*(int *)runs;
}

typedef struct {
    FaberCleanup cleanups[3];
    int runs[3];
} Holdings;

static void hold_three(void *context)
{
    Holdings *held = context;
    for (int i = 0; i < 3; i++)
        faber_cleanup_add(&held->cleanups[i], count_run, &held->runs[i]);
}

static void cancel_one_and_fail(void *context)
{
    Holdings *held = context;
    FaberFailure failure;
    assert_true(faber_catch(hold_three, held, &failure));
    trap_of(fail_at_a_site, NULL);
    assert_int_equal(held->runs[0] + held->runs[1] + held->runs[2], 0);
    faber_cleanup_cancel(&held->cleanups[1]);
    faber_trap(NULL, "stop");
}

TEST(a_trap_runs_the_cleanups_of_what_it_abandons)
{
    Holdings held = {0};
    assert_string_equal(trap_of(cancel_one_and_fail, &held), "error: stop");
    assert_memory_equal(held.runs, ((int[]){1, 0, 1}), sizeof held.runs);
}

static void allocate_and_fail(void *older)
{
    FaberList *texts = &faber_empty_list;
    for (int64_t i = 0; i < 5000; i++) {
        FaberText *number = faber_text_from_i64(i);
        texts = faber_list_append(texts, (const void *)&number, sizeof(void *), true);
        if (i % 3 == 0)
            texts = faber_list_remove_first(texts);
    }
    faber_text_code_point(older, 40); /* gives the older text an index, which must outlive the trap */
    faber_trap_out_of_memory("more");
}

TEST(a_host_gets_back_what_a_failed_call_held)
{
    FaberText *older = text("éééééééééééééééééééééééééééééééééééééééé!");
    FaberFailure failure;
    assert_false(faber_catch_and_release(allocate_and_fail, older, &failure));
    assert_true(failure.is_out_of_memory);
    assert_int_equal(faber_text_code_point(older, 40), '!');
}

static volatile bool endless = true;

static void recurse(void *unused)
{
    volatile char frame[200] = {0};
    faber_enter("deep.fab:1:1");
    if (endless)
        recurse(unused);
    frame[1] = frame[0];
    faber_leave();
}

static void enter_in_a_loop(void *unused)
{
    (void)unused;
    while (endless)
        faber_enter("flat.fab:1:1");
}

TEST(endless_recursion_is_reported)
{
    faber_stack_measure();
    ASSERT_CONTAINS(trap_of(recurse, NULL), "deep.fab:1:1: error: recursion is too deep");
    ASSERT_CONTAINS(trap_of(enter_in_a_loop, NULL), "after 10000000 nested calls");
    assert_int_equal(faber_stack.depth, 0);
}

typedef struct {
    FaberText *shared;
    int64_t results[4000];
} Work;

static void use_counted_values(void *context, int64_t begin, int64_t end)
{
    Work *work = context;
    for (int64_t i = begin; i < end; i++) {
        FaberText *number = faber_text_from_i64(i);
        FaberText *joined = faber_text_append(faber_retain(work->shared), number);
        work->results[i] = joined->length + faber_text_code_point(work->shared, 40);
        faber_release(number);
        faber_release(joined);
    }
}

TEST(a_parallel_map_may_share_and_allocate)
{
    static Work work;
    work.shared = text("éééééééééééééééééééééééééééééééééééééééé!");
    faber_set_thread_count(4);
    faber_parallel_map(4000, use_counted_values, &work);
    for (int64_t i = 0; i < 4000; i++)
        assert_int_equal(work.results[i], 42 + '!' + (i > 9) + (i > 99) + (i > 999));
    assert_true(faber_is_unique(work.shared));
}

static void fail_from_137_on(void *context, int64_t begin, int64_t end)
{
    (void)context;
    for (int64_t i = begin; i < end; i++)
        if (i >= 137)
            faber_trap("map.fab:1:1", "index %d", (int)i);
}

static void run_failing_map(void *context)
{
    faber_parallel_map(1000, fail_from_137_on, context);
}

TEST(a_parallel_map_reports_its_lowest_index)
{
    for (int threads = 1; threads <= 7; threads++) {
        faber_set_thread_count(threads);
        assert_string_equal(trap_of(run_failing_map, NULL), "map.fab:1:1: error: index 137");
        assert_false(faber_counts_are_shared);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEAK_CHECKED(a_trap_names_its_site),
        LEAK_CHECKED(a_trap_runs_the_cleanups_of_what_it_abandons),
        LEAK_CHECKED(a_host_gets_back_what_a_failed_call_held),
        LEAK_CHECKED(endless_recursion_is_reported),
        LEAK_CHECKED(a_parallel_map_may_share_and_allocate),
        LEAK_CHECKED(a_parallel_map_reports_its_lowest_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
