/* JSON, and the index of a sharded checkpoint. */
#include "files_support.h"

#include <sys/stat.h>

/* Takes `'` for `"`. */
static const char *json_at(const char *path, const char *spelt)
{
    char bytes[512];
    size_t size = 0;
    for (; spelt[size]; size++)
        bytes[size] = (char)(spelt[size] == '\'' ? '"' : spelt[size]);
    return write_bytes(path, bytes, size);
}

static const char *json(const char *spelt)
{
    return json_at("a.json", spelt);
}

TEST(a_path_leads_through_objects_arrays_and_dotted_keys)
{
    json("{'a': {'b.c': [{'d': 7}]}, 'names': {'1': 'y', '0': 'x'}, 'e': {'f': 1}, 'e.f': 2}");
    assert_string_equal(load("a.json", "a.b.c.0.d", "u8", SCALAR), "[1] [7]");
    assert_int_equal(list_length("a.json", "names"), 2);
    assert_string_equal(load_text("a.json", "names.1"), "y");
    ASSERT_CONTAINS(load("a.json", "e.f", "u8", SCALAR), "two values have that path");
    ASSERT_CONTAINS(load("a.json", "a.x", "u8", SCALAR),
                    "field `a.x`: it is missing; the keys there are `b.c`");
    ASSERT_CONTAINS(load("a.json", "a.b.c.1.d", "u8", SCALAR), "the array's length is 1");
    ASSERT_CONTAINS(load("a.json", "a.b.c.d", "u8", SCALAR), "expected an object around it, found an array");
    ASSERT_CONTAINS(load_text("a.json", "a"), "expected text, found an object");
}

TEST(it_is_known_under_any_name_and_with_a_byte_order_mark)
{
    assert_string_equal(load(FILE_OF("a.txt", "\xef\xbb\xbf{\r\n\"x\": 1}"), "x", "u8", SCALAR), "[1] [1]");
    assert_string_equal(load(FILE_OF("a", "\xff\xfe[\0001\0]\0"), "", "u8", VECTOR), "[1] [1]");
    assert_string_equal(load(json("42"), "", "u8", SCALAR), "[1] [42]");
}

TEST(nested_arrays_are_a_tensor_if_they_are_even)
{
    assert_string_equal(load(json("[[], []]"), "", "u8", MATRIX),
                        load(json("[[],[]]"), "", "u8", LIST(2, 0)));
    ASSERT_CONTAINS(load(json("[]"), "", "u8", LIST(-1, 3)), "[0, 3]");
    ASSERT_CONTAINS(load(json("[[1, 2], [3]]"), "", "u8", MATRIX),
                    "at [1] has the length 1, but the first has 2");
    ASSERT_CONTAINS(load(json("[[1], 2]"), "", "u8", MATRIX), "expected an array at [1], found a number");
    ASSERT_CONTAINS(load(json("[[1, null]]"), "", "f32", MATRIX), "expected f32 at [0, 1], found `null`");
    ASSERT_CONTAINS(load(json("[[1, 2]]"), "", "u8", VECTOR), "expected the shape [_], found [1, 2]");
    ASSERT_CONTAINS(load(json("5"), "", "u8", VECTOR), "expected an array, found a number");
}

TEST(numbers_convert_exactly_but_for_the_rounding_of_floats)
{
    assert_string_equal(load(json("[9007199254740993, 1e3]"), "", "i64", VECTOR),
                        "[2] [9007199254740993, 1000]");
    ASSERT_CONTAINS(load(json("[2.5]"), "", "i64", VECTOR), "found 2.5");
    ASSERT_CONTAINS(load(json("[256]"), "", "u8", VECTOR), "found 256");
    ASSERT_CONTAINS(load(json("[1e39]"), "", "f32", VECTOR), "does not convert");
    ASSERT_CONTAINS(load(json("[true]"), "", "i64", VECTOR), "found `true`");
    ASSERT_CONTAINS(load(json("['1']"), "", "i64", VECTOR), "found text");
    json("{'huge': 1000000000000000019884624838656, 'small': 3, 'odd': 9007199254740993}");
    assert_string_equal(load("a.json", "small", "i64", SCALAR), "[1] [3]");
    ASSERT_CONTAINS(load("a.json", "odd", "i64", SCALAR), "does not convert");
}

TEST(only_a_key_that_is_not_there_takes_a_default)
{
    json("{'none': null, 'flat.x': 1, 'learningRate': 1, 'N': 1, 'opt': 5}");
    assert_true(faber_file_leaves_out(open_record("a.json", ""), text("other")));
    assert_true(faber_file_leaves_out(open_record("a.json", "n N"), text("n")));
    assert_false(faber_file_leaves_out(open_record("a.json", ""), text("none")));
    assert_false(faber_file_has(open_record("a.json", ""), text("none"), LEAF_NUMBER));
    assert_true(faber_file_has(open_record("a.json", ""), text("flat"), LEAF_OTHER));
    const char *const doubts[][2] = {{"learning_rate", "there is a key `learningRate`"},
                                     {"opt.x", "found a number"}};
    for (int i = 0; i < 2; i++) {
        FaberFile *file = open_record("a.json", doubts[i][0]);
        assert_false(faber_file_leaves_out(file, text(doubts[i][0])));
        ASSERT_CONTAINS(string_of(faber_file_problem(file)), doubts[i][1]);
    }
    assert_false(faber_file_leaves_out(open_record(FILE_OF("a.csv", "x\n1\n"), "x"), text("y")));
}

TEST(bad_json_is_refused_with_its_place)
{
    ASSERT_CONTAINS(load(json("{'x':\n [1, 2"), "x", "u8", VECTOR),
                    "`a.json`: it is not valid JSON (line 2, column 6");
    ASSERT_CONTAINS(load(json("[1, 2"), "", "u8", VECTOR), "not valid JSON");
    ASSERT_CONTAINS(load(json("{'x': [NaN]}"), "x", "f32", VECTOR), "near 'NaN'");
    ASSERT_CONTAINS(load(json("{'x': 1, 'x': 2}"), "x", "u8", SCALAR), "duplicate");
    ASSERT_CONTAINS(load(json("version https://git-lfs.github.com/spec/v1"), "", "u8", SCALAR), "Git LFS");
    assert_int_equal(truncate(json("{'x': 1}"), (off_t)1 << 30), 0);
    ASSERT_CONTAINS(load("a.json", "x", "u8", SCALAR), "too large");
}

static const char *through_index(const char *shard)
{
    char index[256];
    snprintf(index, sizeof index, "{'weight_map': {'a': 'one.safetensors', 'b': '%s'}}", shard);
    return load(json_at("model/index.json", index), "b", "u8", VECTOR);
}

TEST(shards_lie_in_the_folder_of_their_index)
{
    assert_int_equal(mkdir("model", 0700), 0);
    save("model/one.safetensors", "a", tensor_of(FABER_U8, LIST(1), "\1"));
    save("model/two.safetensors", "b", tensor_of(FABER_U8, LIST(1), "\2"));
    save("model/two.npz", "b", tensor_of(FABER_U8, LIST(1), "\2"));
    save("blob.safetensors", "b", tensor_of(FABER_U8, LIST(1), "\3"));
    assert_int_equal(symlink("../blob.safetensors", "model/link..safetensors"), 0);
    assert_string_equal(through_index("two.safetensors"), "[1] [2]");
    assert_string_equal(load("model/index.json", "a", "u8", VECTOR), "[1] [1]");
    assert_string_equal(through_index("link..safetensors"), "[1] [3]");
    ASSERT_CONTAINS(through_index("../blob.safetensors"), "outside the index's folder");
    ASSERT_CONTAINS(through_index("./../blob.safetensors"), "outside the index's folder");
    ASSERT_CONTAINS(through_index("/blob.safetensors"), "outside the index's folder");
    ASSERT_CONTAINS(through_index("two.safetensors\\u0000"), "NUL");
    ASSERT_CONTAINS(through_index("three.safetensors"), "its shard `three.safetensors`: No such file");
    ASSERT_CONTAINS(through_index("one.safetensors"), "field `b`: the index puts it in `one.safetensors`");
    ASSERT_CONTAINS(through_index("two.npz"), "expected safetensors, found npz");
    ASSERT_CONTAINS(through_index("index.json"), "found an index");
    ASSERT_CONTAINS(through_index(""), "names no file for `b`");
    assert_int_equal(truncate("model/two.safetensors", 20), 0);
    ASSERT_CONTAINS(through_index("two.safetensors"), "its shard `two.safetensors`: it is cut short");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEAK_CHECKED(a_path_leads_through_objects_arrays_and_dotted_keys),
        LEAK_CHECKED(it_is_known_under_any_name_and_with_a_byte_order_mark),
        LEAK_CHECKED(nested_arrays_are_a_tensor_if_they_are_even),
        LEAK_CHECKED(numbers_convert_exactly_but_for_the_rounding_of_floats),
        LEAK_CHECKED(only_a_key_that_is_not_there_takes_a_default),
        LEAK_CHECKED(bad_json_is_refused_with_its_place),
        LEAK_CHECKED(shards_lie_in_the_folder_of_their_index),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
