#include "runtime_support.h"

static const char *show(const FaberList *numbers)
{
    return elements_of(keep(faber_tensor_from_memory(FABER_I64, 1, &numbers->length, numbers->data)));
}

static FaberTensor *count_to_six(void)
{
    return faber_tensor_from_memory(FABER_I32, 2, (int64_t[]){2, 3}, (int32_t[]){1, 2, 3, 4, 5, 6});
}

TEST(a_shared_tensor_is_copied_before_it_is_written)
{
    FaberTensor *original = keep(count_to_six());
    assert_int_equal((uintptr_t)original->data % FABER_ALIGNMENT, 0);
    assert_ptr_equal(faber_tensor_make_unique(original), original);
    FaberTensor *copy = keep(faber_tensor_make_unique(faber_retain(original)));
    ((int32_t *)copy->data)[0] = 9;
    assert_string_equal(elements_of(original), "[1, 2, 3, 4, 5, 6]");
    assert_string_equal(elements_of(copy), "[9, 2, 3, 4, 5, 6]");
}

TEST(a_view_is_writable_only_once_it_is_alone)
{
    FaberTensor *whole = count_to_six();
    FaberTensor *row = faber_tensor_view(faber_retain(whole), 3, 1, (int64_t[]){3});
    FaberTensor *tail = keep(faber_tensor_view(faber_retain(row), 1, 1, (int64_t[]){2}));
    assert_false(faber_tensor_is_unique(whole));
    faber_release(whole);
    assert_false(faber_tensor_is_unique(tail));
    faber_release(row);
    assert_true(faber_tensor_is_unique(tail));
    assert_string_equal(elements_of(tail), "[5, 6]");
}

static void count_disposal(void *count)
{
    ++*(int *)count;
}

TEST(constants_and_foreign_memory_are_never_written)
{
    static const float elements[] = {1, 2};
    static FaberTensor constant = FABER_TENSOR_CONSTANT(FABER_F32, elements, 2, 1, 2);
    faber_release(&constant);
    assert_false(faber_tensor_is_unique(keep(faber_tensor_view(&constant, 0, 2, (int64_t[]){2, 1}))));
    assert_int_equal(constant.rank, 1);
    int disposals = 0;
    FaberObject *owner = faber_foreign_new(count_disposal, &disposals);
    FaberTensor *borrowed = faber_tensor_wrap(FABER_F32, 1, constant.shape, constant.data, owner);
    assert_ptr_not_equal(((FaberTensor *)keep(faber_tensor_make_unique(borrowed)))->data, elements);
    assert_int_equal(disposals, 1);
}

static void make_matrix(void *shape)
{
    faber_release(faber_tensor_new(FABER_F32, 2, shape));
}

TEST(bad_shapes_trap)
{
    ASSERT_CONTAINS(trap_of(make_matrix, (int64_t[]){2, -3}), "[2, -3] has a negative size");
    ASSERT_CONTAINS(trap_of(make_matrix, (int64_t[]){1 << 20, 1 << 19}), "too large");
    ASSERT_CONTAINS(trap_of(make_matrix, (int64_t[]){1LL << 32, 1LL << 32}), "too large");
    assert_int_equal(faber_shape_count(FABER_F32, 2, (int64_t[]){1LL << 50, 0}), 0);
}

TEST(rows_are_sorted_one_by_one)
{
    FaberTensor *keys =
        keep(faber_tensor_from_memory(FABER_F32, 2, (int64_t[]){2, 3}, (float[]){3, 1, 2, 0, 0, -1}));
    assert_string_equal(elements_of(keep(faber_tensor_argsort(keys))), "[1, 2, 0, 2, 0, 1]");
}

TEST(lists_are_values)
{
    FaberList *list = LIST(3, 1, 2);
    assert_string_equal(show(keep(faber_list_append(faber_retain(list), &(int64_t){4}, 8, false))),
                        "[3, 1, 2, 4]");
    assert_string_equal(show(keep(faber_list_set(faber_retain(list), 1, &(int64_t){7}, 8, false))),
                        "[3, 7, 2]");
    assert_string_equal(show(keep(faber_list_remove_first(faber_retain(list)))), "[1, 2]");
    assert_string_equal(show(keep(faber_list_remove_last(faber_retain(list)))), "[3, 1]");
    assert_string_equal(show(keep(faber_list_slice(list, 1, 3))), "[1, 2]");
    assert_string_equal(show(keep(faber_list_gather(list, keep(faber_list_order_i64(list))))), "[1, 2, 3]");
    assert_string_equal(show(list), "[3, 1, 2]");
    assert_string_equal(show(keep(faber_list_filled(5, &(int64_t){8}, 8, false))), "[8, 8, 8, 8, 8]");
    assert_string_equal(show(keep(faber_list_order_f64(&faber_empty_list))), "[]");
}

TEST(a_list_owns_its_counted_elements)
{
    FaberText *word = text("b");
    FaberList *words = faber_list_filled(3, (const void *)&word, sizeof(void *), true);
    FaberText *other = faber_text_new("a", 1);
    words = faber_list_set(words, 1, (const void *)&other, sizeof(void *), true);
    assert_string_equal(show(keep(faber_list_order_text(words))), "[1, 0, 2]");
    words = faber_list_remove_last(faber_list_remove_first(words));
    assert_string_equal((*(FaberText **)words->data)->bytes, "a");
    assert_int_equal(words->length, 1);
    faber_release(words);
    assert_true(faber_is_unique(word));
}

TEST(a_queue_stays_small)
{
    FaberList *queue = &faber_empty_list;
    for (int64_t i = 0; i < 100000; i++) {
        queue = faber_list_append(queue, &i, sizeof i, false);
        if (i >= 3)
            queue = faber_list_remove_first(queue);
    }
    assert_string_equal(show(keep(queue)), "[99997, 99998, 99999]");
    assert_in_range(queue->data - (char *)queue->storage, 0, 64);
}

TEST(a_long_chain_of_boxes_is_freed_without_recursion)
{
    FaberBox *chain = NULL;
    for (int i = 0; i < 1000000; i++) {
        FaberBox *link = faber_box_new(2 * sizeof(void *), 1);
        link->fields[0] = chain;
        chain = link;
    }
    faber_release(chain);
    assert_int_equal(faber_memory_stats().live_blocks, blocks_at_start);
}

TEST(tables_keep_insertion_order_and_recycle_positions)
{
    FaberTable *table = faber_table_new();
    int64_t position = 0;
    for (const char *const *key = (const char *const[]){"a", "b", "c", "a", NULL}; *key; key++)
        faber_table_insert_text(table, text(*key), &table, &position);
    assert_int_equal(position, 0);
    FaberTable *before = keep(faber_retain(table));
    faber_table_delete_text(table, text("a"), &table, &position);
    faber_table_insert_text(table, text("d"), &table, &position);
    assert_string_equal(show(keep(faber_table_positions(table))), "[1, 2, 0]");
    assert_int_equal(faber_table_find_text(keep(table), text("a")), -1);
    assert_int_equal(faber_table_find_text(before, text("a")), 0);
    assert_int_equal(faber_table_find_text(before, text("d")), -1);
}

TEST(tables_agree_with_an_array)
{
    enum { KEYS = 500 };
    int64_t positions[KEYS];
    memset(positions, -1, sizeof positions);
    FaberTable *table = faber_table_new();
    int64_t count = 0;
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        seed = seed * 6364136223846793005U + 1;
        int64_t slot = (int64_t)(seed >> 33) % KEYS;
        int64_t key = (slot - 100) * (1LL << 40);
        int64_t position = 0;
        assert_int_equal(faber_table_find_i64(table, key), positions[slot]);
        count -= positions[slot] >= 0;
        if (seed >> 62) {
            faber_table_insert_i64(table, key, &table, &positions[slot]);
            assert_in_range(positions[slot], 0, KEYS - 1);
            count++;
        } else {
            faber_table_delete_i64(table, key, &table, &position);
            assert_int_equal(position, positions[slot]);
            positions[slot] = -1;
        }
        assert_int_equal(faber_table_count(table), count);
    }
    assert_int_equal(((FaberList *)keep(faber_table_positions(keep(table))))->length, count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEAK_CHECKED(a_shared_tensor_is_copied_before_it_is_written),
        LEAK_CHECKED(a_view_is_writable_only_once_it_is_alone),
        LEAK_CHECKED(constants_and_foreign_memory_are_never_written),
        LEAK_CHECKED(bad_shapes_trap),
        LEAK_CHECKED(rows_are_sorted_one_by_one),
        LEAK_CHECKED(lists_are_values),
        LEAK_CHECKED(a_list_owns_its_counted_elements),
        LEAK_CHECKED(a_queue_stays_small),
        LEAK_CHECKED(a_long_chain_of_boxes_is_freed_without_recursion),
        LEAK_CHECKED(tables_keep_insertion_order_and_recycle_positions),
        LEAK_CHECKED(tables_agree_with_an_array),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
