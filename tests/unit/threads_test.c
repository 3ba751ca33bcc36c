#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "process/processors.h"
#include "process/threads.h"

enum { CHUNKS = 61 };

static void visit(void *context, int64_t chunk)
{
    ((int *)context)[chunk]++;
}

static bool visits_each_once(int count)
{
    int visits[CHUNKS] = {0};
    faber_parallel(visit, visits, count);
    for (int i = 0; i < CHUNKS; i++)
        if (visits[i] != (i < count))
            return false;
    return true;
}

/* Returns only if as many threads as chunks are at work together. */
static void meet(void *context, int64_t chunk)
{
    (void)chunk;
    atomic_int *missing = context;
    atomic_fetch_sub(missing, 1);
    while (atomic_load(missing) > 0)
        sched_yield();
}

static void all_threads_meet(int count)
{
    atomic_int missing = count;
    faber_set_thread_count(count);
    faber_parallel(meet, &missing, count);
}

static void assert_in_child(bool (*check)(void))
{
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(check() ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void each_chunk_runs_once(void **state)
{
    (void)state;
    for (int round = 0; round < 5000; round++) {
        faber_set_thread_count(1 + round % 7);
        assert_true(visits_each_once(round % (CHUNKS + 1)));
    }
}

static void sleeping_workers_wake(void **state)
{
    (void)state;
    for (int round = 0; round < 10; round++) {
        all_threads_meet(4);
        usleep(round * 200);
    }
    assert_true(visits_each_once(CHUNKS));
}

static void nest(void *context, int64_t chunk)
{
    ((bool *)context)[chunk] = visits_each_once(CHUNKS);
}

static void calls_nest(void **state)
{
    (void)state;
    bool passed[8] = {0};
    faber_set_thread_count(3);
    faber_parallel(nest, passed, 8);
    for (int i = 0; i < 8; i++)
        assert_true(passed[i]);
}

static void *call_repeatedly(void *failures)
{
    for (int round = 0; round < 2000; round++)
        *(int *)failures += !visits_each_once(CHUNKS);
    return NULL;
}

static void hosts_call_from_two_threads(void **state)
{
    (void)state;
    int failures[2] = {0};
    pthread_t other;
    faber_set_thread_count(3);
    assert_int_equal(pthread_create(&other, NULL, call_repeatedly, &failures[0]), 0);
    call_repeatedly(&failures[1]);
    pthread_join(other, NULL);
    assert_int_equal(failures[0] + failures[1], 0);
}

static bool has_workers(void)
{
    all_threads_meet(3);
    return visits_each_once(CHUNKS);
}

static void both_sides_of_a_fork_have_workers(void **state)
{
    (void)state;
#ifdef __SANITIZE_THREAD__
    skip(); /* it does not support starting threads after a fork */
#endif
    assert_true(has_workers());
    assert_in_child(has_workers);
    assert_true(has_workers());
}

static bool works_without_room_for_stacks(void)
{
    faber_set_thread_count(CHUNKS);
    return setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}) == 0 && visits_each_once(CHUNKS) &&
           visits_each_once(2);
}

static void carries_on_when_threads_cannot_start(void **state)
{
    (void)state;
#ifdef FABER_SANITIZE
    skip(); /* a sanitizer cannot live without memory of its own */
#endif
    assert_in_child(works_without_room_for_stacks);
}

static int count_with_setting(const char *setting)
{
    setenv("FABER_THREADS", setting, 1);
    faber_set_thread_count(0);
    return faber_thread_count();
}

static void the_environment_sets_the_count(void **state)
{
    (void)state;
    assert_int_equal(count_with_setting("5"), 5);
    assert_int_equal(count_with_setting("99999999999999999999"), FABER_MAX_THREADS);
    const int usual = count_with_setting("");
    assert_in_range(usual, 1, faber_processor_count());
    assert_int_equal(count_with_setting("0"), usual);
    assert_int_equal(count_with_setting("-3"), usual);
    assert_int_equal(count_with_setting("77x"), usual);
}

static bool one_processor_gives_one_thread(void)
{
#ifdef __linux__
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    return sched_setaffinity(0, sizeof one, &one) == 0 && count_with_setting("") == 1;
#else
    return true;
#endif
}

static void affinity_limits_the_count(void **state)
{
    (void)state;
    assert_in_child(one_processor_gives_one_thread);
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void cgroups_limit_the_count(void **state)
{
    (void)state;
    char root[] = "/tmp/faber-cgroup-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_int_equal(chdir(root) | mkdir("a", 0700) | mkdir("cpu", 0700), 0);
    assert_int_equal(faber_cgroup_quota("self", root), INT_MAX);

    write_file("self", "0::/a/absent\n");
    write_file("a/cpu.max", "max 100000\n");
    assert_int_equal(faber_cgroup_quota("self", root), INT_MAX);
    write_file("a/cpu.max", "250000 100000\n");
    assert_int_equal(faber_cgroup_quota("self", root), 3);
    write_file("cpu.max", "200000 100000\n");
    assert_int_equal(faber_cgroup_quota("self", root), 2);

    write_file("self", "nonsense\n5:cpuset:/\n4:cpu,cpuacct:/docker/1\n");
    write_file("cpu/cpu.cfs_period_us", "100000\n");
    write_file("cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(faber_cgroup_quota("self", root), INT_MAX);
    write_file("cpu/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(faber_cgroup_quota("self", root), 1);

    const char *made[] = {
        "self", "cpu.max", "a/cpu.max", "a", "cpu/cpu.cfs_period_us", "cpu/cpu.cfs_quota_us", "cpu", root};
    for (size_t i = 0; i < sizeof made / sizeof made[0]; i++)
        assert_int_equal(remove(made[i]), 0);
    assert_int_equal(chdir("/"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_chunk_runs_once),
        cmocka_unit_test(sleeping_workers_wake),
        cmocka_unit_test(calls_nest),
        cmocka_unit_test(hosts_call_from_two_threads),
        cmocka_unit_test(both_sides_of_a_fork_have_workers),
        cmocka_unit_test(carries_on_when_threads_cannot_start),
        cmocka_unit_test(the_environment_sets_the_count),
        cmocka_unit_test(affinity_limits_the_count),
        cmocka_unit_test(cgroups_limit_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
