#include "files_support.h"

#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* `prefix`, the header's length in `length_size` bytes, the header, and the data. */
static const char *write_with_header(const char *path, const char *prefix, size_t prefix_size,
                                     size_t length_size, const char *header, const void *data,
                                     size_t data_size)
{
    char bytes[1024];
    uint64_t length = strlen(header);
    char *end = mempcpy(mempcpy(bytes, prefix, prefix_size), &length, length_size);
    end = mempcpy(mempcpy(end, header, length), data, data_size);
    return write_bytes(path, bytes, (size_t)(end - bytes));
}

#define NPY_HEADER(type, order, shape) \
    "{'descr': " type ", 'fortran_order': " order ", 'shape': " shape ", }\n"
#define NPY(type, order, shape, data) \
    write_with_header("a.npy", "\x93NUMPY\x01", 8, 2, NPY_HEADER(type, order, shape), data, sizeof(data) - 1)
#define ENTRY(name, type, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define SAFETENSORS(entries, data) \
    write_with_header("a.safetensors", "", 0, 8, "{" entries "}", data, sizeof(data) - 1)

TEST(npy_in_all_its_forms)
{
    assert_string_equal(load(NPY("'|u1'", "True", "(2, 3)", "\1\2\3\4\5\6"), "", "u8", MATRIX),
                        "[2, 3] [1, 3, 5, 2, 4, 6]");
    assert_string_equal(load(NPY("'>f4'", "False", "()", "\x3f\x80\0\0"), "", "f32", SCALAR), "[1] [1.0]");
    assert_string_equal(load("a.npy", "", "f64", SCALAR), "[1] [1.0]");
    assert_string_equal(load(NPY("'<f8'", "False", "(0, 3)", ""), "", "f32", MATRIX), "[0, 3] []");
    assert_string_equal(load(NPY("'|b1'", "False", "(1L,2L)", "\0\7"), "", "bool", MATRIX),
                        "[1, 2] [false, true]");
    for (const char *const *mark = (const char *const[]){"\x93NUMPY\x02", "\x93NUMPY\x03", NULL}; *mark;
         mark++) {
        write_with_header("a.npy", *mark, 8, 4, NPY_HEADER("'<i2'", "False", "(1,)"), "\xfe\xff", 2);
        assert_string_equal(load("a.npy", "", "i64", VECTOR), "[1] [-2]");
    }
}

TEST(bad_npy_files_are_named)
{
    ASSERT_CONTAINS(load(FILE_OF("a.npy", "\x93NUMPZ\1\0\0\0"), "", "f32", VECTOR),
                    "`a.npy`: it is damaged or of another kind");
    ASSERT_CONTAINS(load(NPY("'|O'", "False", "(1,)", "x"), "", "f32", VECTOR),
                    "expected f32, found `|O` (objects)");
    ASSERT_CONTAINS(load(NPY("[('a', '<f4')]", "False", "(1,)", "x"), "", "f32", VECTOR), "structured");
    ASSERT_CONTAINS(load(NPY("'<f4'", "False", "(4294967296, 4294967296)", ""), "", "f32", MATRIX),
                    "too large");
    ASSERT_CONTAINS(load(NPY("'<f4'", "False", "(99999999999999999999,)", ""), "", "f32", VECTOR),
                    "too large");
    ASSERT_CONTAINS(load(NPY("'<f4'", "False", "(-1,)", ""), "", "f32", VECTOR), "its header is");
    ASSERT_CONTAINS(load(NPY("'<f4'", "False", "(1,1,1,1,1,1,1,1,1)", "abcd"), "", "f32", VECTOR), "9 axes");
    ASSERT_CONTAINS(load(NPY("'<f4'", "False", "(10000000000,)", "abcd"), "", "f32", VECTOR),
                    "needs 40000000000 bytes of data, found 4");
    assert_in_range(faber_memory_stats().peak_bytes, 0, 8 << 20);
    assert_string_equal(load(NPY("'|u1'", "False", "(1, 2)", "ab"), "", "u8", LIST(-1, 3)),
                        "cannot load `a.npy`: expected the shape [_, 3], found [1, 2]");
    ASSERT_CONTAINS(load("a.npy", "weight", "u8", MATRIX), "an npy file holds one tensor");
    ASSERT_CONTAINS(load("absent.npy", "", "u8", MATRIX), "`absent.npy`: No such file");
    ASSERT_CONTAINS(load(".", "", "u8", MATRIX), "Is a directory");
}

static const char *convert(FaberElement from, const void *value, const char *to)
{
    save("a.npy", "", tensor_of(from, SCALAR, value));
    return load("a.npy", "", to, SCALAR);
}

TEST(only_floats_may_round)
{
    assert_string_equal(convert(FABER_F64, &(double){0.1}, "f16"), "[1] [0.1]");
    assert_string_equal(convert(FABER_F64, &(double){-3}, "i8"), "[1] [-3]");
    assert_string_equal(convert(FABER_U64, &(uint64_t){INT64_MAX}, "i64"), "[1] [9223372036854775807]");
    assert_string_equal(convert(FABER_BF16, &(uint16_t){0x4049}, "bf16"), "[1] [3.14]");
    ASSERT_CONTAINS(convert(FABER_F64, &(double){2.5}, "i32"), "expected i32, found the f64 value 2.5");
    ASSERT_CONTAINS(convert(FABER_F32, &(float){70000}, "f16"), "cannot hold");
    ASSERT_CONTAINS(convert(FABER_I32, &(int32_t){16777217}, "f32"), "cannot hold");
    ASSERT_CONTAINS(convert(FABER_I64, &(int64_t){INT64_MAX}, "f64"), "cannot hold");
    ASSERT_CONTAINS(convert(FABER_I64, &(int64_t){-1}, "u64"), "cannot hold");
    ASSERT_CONTAINS(convert(FABER_I16, &(int16_t){256}, "u8"), "cannot hold");
    ASSERT_CONTAINS(convert(FABER_U8, &(uint8_t){2}, "bool"), "cannot hold");
}

TEST(idx_is_big_endian)
{
    assert_string_equal(load(FILE_OF("labels", "\0\0\x08\1\0\0\0\2\7\xff"), "", "u8", VECTOR),
                        "[2] [7, 255]");
    assert_string_equal(load(FILE_OF("labels", "\0\0\x08\1\0\0\0\1{"), "", "u8", VECTOR), "[1] [123]");
    assert_string_equal(load(FILE_OF("labels", "\0\0\x0b\1\0\0\0\1\1\2"), "", "f32", VECTOR), "[1] [258.0]");
}

TEST(safetensors_need_no_alignment)
{
    SAFETENSORS(
        "\"__metadata__\":{\"note\":\"hi\"}," ENTRY("u", "U8", "[3]", "[0,3]") "," ENTRY(
            "f", "F32", "[]", "[3,7]") "," ENTRY("b", "BF16", "[]",
                                                 "[7,9]") "," ENTRY("h", "F16", "[]",
                                                                    "[9,11]") "," ENTRY("odd", "F6_E3M2",
                                                                                        "[1]", "[11,12]"),
        "abc\0\0\x80\x3f\x80\x3f\1\0x");
    assert_string_equal(load("a.safetensors", "f", "f32", SCALAR), "[1] [1.0]");
    assert_string_equal(load("a.safetensors", "b", "f32", SCALAR), "[1] [1.0]");
    assert_string_equal(load("a.safetensors", "h", "f64", SCALAR), "[1] [5.960464477539063e-8]");
    assert_string_equal(load_text("a.safetensors", "note"), "hi");
    ASSERT_CONTAINS(load("a.safetensors", "odd", "f32", VECTOR), "field `odd`: expected f32, found F6_E3M2");
    ASSERT_CONTAINS(load("a.safetensors", "note", "f32", VECTOR), "expected f32, found text");
    ASSERT_CONTAINS(load("a.safetensors", "odds", "f32", VECTOR),
                    "field `odds`: it is missing; the file's names are `odd`, `u`");
    ASSERT_CONTAINS(load("a.safetensors", "", "f32", VECTOR), "expected one tensor");
    SAFETENSORS(ENTRY("u", "U8", "[1]", "[0,1]") ",\"__metadata__\":{\"format\":\"pt\"}", "a");
    assert_string_equal(load("a.safetensors", "", "u8", VECTOR), "[1] [97]");
}

/* The values are those of PyTorch's float8 types. */
#define FLOAT8(type, data) load(SAFETENSORS(ENTRY("w", type, "[5]", "[0,5]"), data), "w", "f64", VECTOR)

TEST(floats_of_eight_bits_widen)
{
    assert_string_equal(FLOAT8("F8_E4M3", "\x38\x01\xfe\x7f\x80"),
                        "[5] [1.0, 0.001953125, -448.0, NaN, -0.0]");
    assert_string_equal(FLOAT8("F8_E5M2", "\x3c\x01\x7b\xfc\x7d"),
                        "[5] [1.0, 1.52587890625e-5, 57344.0, -inf, NaN]");
    assert_string_equal(FLOAT8("F8_E4M3FNUZ", "\x40\x01\xff\x7f\x80"),
                        "[5] [1.0, 0.0009765625, -240.0, 240.0, NaN]");
    assert_string_equal(FLOAT8("F8_E5M2FNUZ", "\x40\x41\xff\0\x80"), "[5] [1.0, 1.25, -57344.0, 0.0, NaN]");
    assert_string_equal(FLOAT8("F8_E8M0", "\x7f\x80\x7d\x89\xff"), "[5] [1.0, 2.0, 0.25, 1024.0, NaN]");
    ASSERT_CONTAINS(load("a.safetensors", "w", "u8", VECTOR), "0.25, which it cannot hold");
    ASSERT_CONTAINS(load(SAFETENSORS(ENTRY("w", "F8_E5M2", "[1]", "[0,4]"), "abcd"), "w", "f32", VECTOR),
                    "needs 1 bytes");
}

TEST(two_untyped_bytes_are_a_bf16)
{
    assert_string_equal(load(NPY("'|V2'", "False", "(2,)", "\x80\x3f\0\xc0"), "", "f32", VECTOR),
                        "[2] [1.0, -2.0]");
    ASSERT_CONTAINS(load(NPY("'|V1'", "False", "(1,)", "a"), "", "f32", VECTOR), "found `|V1`");
}

TEST(a_tied_weight_is_found_by_either_name)
{
    SAFETENSORS(
        "\"__metadata__\":{\"head\":\"embed\",\"a\":\"b\",\"b\":\"a\"}," ENTRY("embed", "U8", "[1]", "[0,1]"),
        "\7");
    assert_string_equal(load("a.safetensors", "head", "u8", VECTOR), "[1] [7]");
    assert_string_equal(load_text("a.safetensors", "head"), "embed");
    ASSERT_CONTAINS(load("a.safetensors", "a", "u8", VECTOR), "found text");
}

TEST(what_stands_in_for_data_is_named)
{
    FILE_OF("a.safetensors", "version https://git-lfs.github.com/spec/v1\noid sha256:12ab\nsize 548105171\n");
    ASSERT_CONTAINS(load("a.safetensors", "w", "f32", VECTOR), "Git LFS pointer");
    assert_string_equal(load(FILE_OF("a.npy", "[\n1,\n2\n]\n"), "", "u8", VECTOR), "[2] [1, 2]");
    assert_string_equal(load(FILE_OF("a", "[s],[V]\n1,2\n"), "", "u8", VECTOR), "[2] [1, 2]");
}

#define ASSERT_REFUSED(entry, phrase) \
    ASSERT_CONTAINS( \
        load(SAFETENSORS(ENTRY("a", "U8", "[2]", "[0,2]") "," entry, "wxyz"), "a", "u8", VECTOR), phrase)

TEST(bad_offsets_name_their_tensor)
{
    ASSERT_REFUSED(ENTRY("b", "U8", "[2]", "[4,2]"),
                   "field `b`: it is damaged: the offsets 4 and 2 are reversed");
    ASSERT_REFUSED(ENTRY("b", "U8", "[2]", "[1,3]"),
                   "field `b`: it is damaged: the data overlaps that of `a`");
    ASSERT_REFUSED(ENTRY("b", "U8", "[3]", "[2,5]"), "field `b`: it is cut short");
    ASSERT_REFUSED(ENTRY("b", "F32", "[2]", "[2,4]"), "field `b`: it is damaged: the shape needs 8 bytes");
    ASSERT_REFUSED(ENTRY("b", "U8", "[-2]", "[2,4]"), "field `b`: it is damaged");
    ASSERT_REFUSED(ENTRY("a", "U8", "[2]", "[2,4]"), "duplicate");
    ASSERT_REFUSED("\"b\":3", "field `b`: it is damaged");
}

static const char *const archives[] = {"r.safetensors", "r.npz", "r.safetensors.gz", "r.npz.gz"};

TEST(lists_and_text_are_saved)
{
    for (int i = 0; i < 4; i++) {
        FaberFile *file = faber_file_create(text(archives[i]));
        faber_file_put_text(file, text("names.0"), text("añ\"😀"));
        faber_file_put_text(file, text("names.1"), text(""));
        faber_file_end_list(file, text("names"), 2);
        faber_file_end_list(file, text("none"), 0);
        faber_file_end_list(file, text("nulls"), 3);
        assert_string_equal(finish(file), "");
        assert_string_equal(load_text(archives[i], "names.0"), "añ\"😀");
        assert_string_equal(load_text(archives[i], "names.1"), "");
        assert_int_equal(list_length(archives[i], "names"), 2);
        assert_int_equal(list_length(archives[i], "none"), 0);
        assert_int_equal(list_length(archives[i], "nulls"), 3);
        assert_int_equal(list_length(archives[i], "name"), -1);

        assert_string_equal(finish(faber_file_create(text(archives[i]))), "");
        assert_string_equal(string_of(faber_file_problem(open_record(archives[i], ""))), "");
    }
}

/* Every shorter file must be refused. With a checksum, so must every change that alters what is read. */
static void damage(const char *path, const char *name, bool has_checksum)
{
    char bytes[1024];
    FILE *file = fopen(path, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    const char *whole = load(path, name, "u8", VECTOR);
    assert_string_equal(whole, "[3] [1, 2, 3]");
    for (size_t i = 0; i < size; i++) {
        ASSERT_CONTAINS(load(write_bytes(path, bytes, i), name, "u8", VECTOR), path);
        for (int flip = 1; flip < 256; flip += 127) {
            bytes[i] ^= flip;
            const char *result = load(write_bytes(path, bytes, size), name, "u8", VECTOR);
            assert_true(!has_checksum || strstr(result, path) || strcmp(result, whole) == 0);
            bytes[i] ^= flip;
        }
    }
}

TEST(damage_is_never_a_crash_or_a_zero_fill)
{
    const char *const paths[] = {"d.npy",         "d.npy.gz",         "d.npz",
                                 "d.safetensors", "d.safetensors.gz", "d.csv.gz"};
    for (int i = 0; i < 6; i++) {
        const char *name = i < 2 ? "" : "x";
        assert_string_equal(save(paths[i], name, tensor_of(FABER_U8, LIST(3), "\1\2\3")), "");
        damage(paths[i], name, strchr(paths[i], 'z') != NULL);
    }
    damage(FILE_OF("d-idx1-ubyte", "\0\0\x08\1\0\0\0\3\1\2\3"), "", false);
}

TEST(a_failed_save_leaves_the_old_file)
{
    static const char zeros[1 << 20];
    save("kept.npy", "", tensor_of(FABER_U8, LIST(1), "\7"));
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    for (int64_t size = 2000; size < (int64_t)sizeof zeros; size *= 20) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
        const char *problem = save("kept.npy", "", tensor_of(FABER_U8, LIST(size), zeros));
        const char *zipped = save("kept.npz", "", tensor_of(FABER_U8, LIST(size), zeros));
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_string_equal(zipped, "cannot save `kept.npz`: File too large");
        assert_string_equal(problem, "cannot save `kept.npy`: File too large");
    }
    ASSERT_CONTAINS(save("kept.npy", "field", tensor_of(FABER_U8, LIST(1), zeros)), "holds one tensor");
    assert_string_equal(load("kept.npy", "", "u8", VECTOR), "[1] [7]");
    glob_t litter;
    assert_int_equal(glob(".faber*", 0, NULL, &litter), GLOB_NOMATCH);
    ASSERT_CONTAINS(save("absent/a.npy", "", tensor_of(FABER_U8, LIST(1), zeros)),
                    "its folder does not exist");
    ASSERT_CONTAINS(save("a.bin", "", tensor_of(FABER_U8, LIST(1), zeros)),
                    "must end in .npy, .safetensors, .npz, .csv or .tsv");
}

TEST(a_save_keeps_links_and_permissions)
{
    assert_int_equal(symlink("real.txt", "link.txt"), 0);
    assert_string_equal(string_of(faber_file_write_text(text("link.txt"), text("one"))), "");
    chmod("real.txt", 0640);
    assert_string_equal(string_of(faber_file_write_text(text("link.txt"), text("two\r\n"))), "");
    struct stat status;
    assert_int_equal(lstat("real.txt", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_string_equal(content_of("real.txt"), "two\r\n");
}

TEST(text_files_lose_their_marks)
{
    assert_string_equal(content_of(FILE_OF("t", "")), "");
    assert_string_equal(content_of(FILE_OF("t", "\xef\xbb\xbfx")), "x");
    assert_string_equal(content_of(FILE_OF("t", "\xff\xfex\0\x3d\xd8\0\xde")), "x😀");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEAK_CHECKED(npy_in_all_its_forms),
        LEAK_CHECKED(bad_npy_files_are_named),
        LEAK_CHECKED(only_floats_may_round),
        LEAK_CHECKED(idx_is_big_endian),
        LEAK_CHECKED(safetensors_need_no_alignment),
        LEAK_CHECKED(floats_of_eight_bits_widen),
        LEAK_CHECKED(two_untyped_bytes_are_a_bf16),
        LEAK_CHECKED(a_tied_weight_is_found_by_either_name),
        LEAK_CHECKED(what_stands_in_for_data_is_named),
        LEAK_CHECKED(bad_offsets_name_their_tensor),
        LEAK_CHECKED(lists_and_text_are_saved),
        LEAK_CHECKED(damage_is_never_a_crash_or_a_zero_fill),
        LEAK_CHECKED(a_failed_save_leaves_the_old_file),
        LEAK_CHECKED(a_save_keeps_links_and_permissions),
        LEAK_CHECKED(text_files_lose_their_marks),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
