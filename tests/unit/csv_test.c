#include "files_support.h"

#define MATRIX_OF(content) load(FILE_OF("a.csv", content), "", "f64", MATRIX)
#define COLUMN_OF(content, name) load(FILE_OF("a.csv", content), name, "f64", VECTOR)
#define ASSERT_ONE_TO_FOUR(content) assert_string_equal(MATRIX_OF(content), "[2, 2] [1.0, 2.0, 3.0, 4.0]")

TEST(a_matrix_as_people_save_it)
{
    ASSERT_ONE_TO_FOUR("\xef\xbb\xbf"
                       "1,2\r\n3,4");
    ASSERT_ONE_TO_FOUR("1\t2\r3\t4\r");
    ASSERT_ONE_TO_FOUR("\n1 ; 2;\n;;\n\n3;4;\n \n");
    ASSERT_ONE_TO_FOUR("\"1\",\"2\"\n \"3\" , \" 4\"\n");
    ASSERT_ONE_TO_FOUR("Report; final, really, yes\n2024\n\nx,y\n1,2\n3,4\n");
    ASSERT_ONE_TO_FOUR("Run,7 of 9\n\"a\nb\",\"c,d\"\n1e0,+2\n3.,4.0\n");
    ASSERT_ONE_TO_FOUR("sep=|\n1|2\n3|4\n");
    ASSERT_ONE_TO_FOUR("\xff\xfe"
                       "1\0\t\0"
                       "2\0\n\0"
                       "3\0\t\0"
                       "4\0");
    ASSERT_ONE_TO_FOUR("Gr\xf6\xdf"
                       "e;Zeit\n1;2\n3;4\n");
    assert_string_equal(MATRIX_OF("\u22121,nan,-Inf,TRUE"), "[1, 4] [-1.0, NaN, -inf, 1.0]");
    assert_string_equal(load(FILE_OF("a.npy", "x\n1\n2\n3\n"), "", "u8", VECTOR), "[3] [1, 2, 3]");
    assert_string_equal(load(FILE_OF("a.csv", "1,2,3"), "", "u8", VECTOR), "[3] [1, 2, 3]");
    assert_string_equal(load(FILE_OF("a.csv", "5"), "", "u8", SCALAR), "[1] [5]");
}

TEST(decimal_marks_are_never_guessed)
{
    assert_string_equal(MATRIX_OF("1,5;2,5\n3,0;4,5"), "[2, 2] [1.5, 2.5, 3.0, 4.5]");
    assert_string_equal(MATRIX_OF("1,234;2"), "[1, 2] [1.234, 2.0]");
    assert_string_equal(MATRIX_OF("1.234;2"), "[1, 2] [1.234, 2.0]");
    assert_string_equal(MATRIX_OF("1,234\t2,5"), "[1, 2] [1.234, 2.5]");
    assert_string_equal(MATRIX_OF("5.000;1.234,5;1\u00a0000"), "[1, 3] [5000.0, 1234.5, 1000.0]");
    assert_string_equal(MATRIX_OF("\"5,000\",\"-1,234,567.5\",１．５"), "[1, 3] [5000.0, -1234567.5, 1.5]");
    ASSERT_CONTAINS(MATRIX_OF("1;12.34,5"), "found `12.34,5`");
    ASSERT_CONTAINS(MATRIX_OF("100 200 300"), "found `100 200 300`");
    ASSERT_CONTAINS(MATRIX_OF("1.234;2,5"), "line 1, column 1: `1.234` is ambiguous");
    ASSERT_CONTAINS(MATRIX_OF("2.5,\"1,234\""), "line 1, column 2: `1,234` is ambiguous");
}

TEST(a_bad_cell_is_placed)
{
    assert_string_equal(MATRIX_OF("1,2\r\n\r\n3,12abc"),
                        "cannot load `a.csv`: line 3, column 2: expected a number, found `12abc`");
    ASSERT_CONTAINS(MATRIX_OF("12abc,2\n3,4"), "line 1, column 1");
    ASSERT_CONTAINS(MATRIX_OF("12abc\n3"), "line 1, column 1");
    ASSERT_CONTAINS(MATRIX_OF("1,2\n3\n"), "line 2, column 2: the row is short: expected 2 fields, found 1");
    ASSERT_CONTAINS(MATRIX_OF("1\n2,3\n"), "line 1, column 2: the row is short");
    ASSERT_CONTAINS(MATRIX_OF("1,2\n3,4\n5,6,7"), "line 3, column 3: the row is long");
    ASSERT_CONTAINS(MATRIX_OF("1,2\n,4"), "line 2, column 1: expected a number, found an empty field");
    ASSERT_CONTAINS(MATRIX_OF("x,y\n1,\n3,"), "line 2, column 2: expected a number, found an empty field");
    ASSERT_CONTAINS(MATRIX_OF("1,2\n3,\"4\n"), "line 2, column 2: the quote");
    ASSERT_CONTAINS(MATRIX_OF("1,2\nx,y\n3,4"), "line 2, column 1");
    ASSERT_CONTAINS(MATRIX_OF("1,1e999"), "cannot hold");
    ASSERT_CONTAINS(MATRIX_OF("words only"), "found `words only`");
    ASSERT_CONTAINS(MATRIX_OF("\n\n"), "no numbers");
}

TEST(integers_are_exact)
{
    FILE_OF("a.csv", "9007199254740993.0,-9223372036854775808,3e2,-0");
    assert_string_equal(load("a.csv", "", "i64", VECTOR),
                        "[4] [9007199254740993, -9223372036854775808, 300, 0]");
    ASSERT_CONTAINS(load(FILE_OF("a.csv", "1.5"), "", "i64", VECTOR), "expected i64, found `1.5`");
    ASSERT_CONTAINS(load(FILE_OF("a.csv", "256"), "", "u8", VECTOR), "expected u8, found `256`");
}

TEST(columns_are_found_by_their_header)
{
    assert_string_equal(COLUMN_OF("Größe\n\nnote; GRÖSSE \n\"a;b\";1,5\nc;2\n", "größe"), "[2] [1.5, 2.0]");
    assert_string_equal(COLUMN_OF("X,x\n1,2\n", "x"), "[1] [2.0]");
    assert_string_equal(COLUMN_OF("# x,y\n1,2\n", "x"), "[1] [1.0]");
    assert_string_equal(COLUMN_OF("x,y\n", "y"), "[0] []");
    ASSERT_CONTAINS(COLUMN_OF("x,x\n1,2\n", "x"), "columns 1 and 2 both have that name");
    ASSERT_CONTAINS(COLUMN_OF("Title\ntime,size\n1,2\n", "sizes"),
                    "field `sizes`: it is missing; the file's columns are `size`, `time`");
    ASSERT_CONTAINS(COLUMN_OF("x,y\n1,2\n3\n", "x"), "line 3, column 2: the row is short");
    ASSERT_CONTAINS(COLUMN_OF("x,y\n1,2\n3,5,4\n", "x"), "line 3, column 3: the row is long");
    ASSERT_CONTAINS(COLUMN_OF("n,x\na,1\nb,2\nTotal,3\n", "x"), "line 4, column 2: the row `Total` adds up");
    assert_string_equal(COLUMN_OF("n,x\na,1\nb,2\nTotal,5\n", "x"), "[3] [1.0, 2.0, 5.0]");
    FILE_OF("a.csv", "Title\nname,x\n\"a \"\"b\"\"\",1\nc,\n");
    assert_int_equal(list_length("a.csv", ""), 2);
    assert_int_equal(list_length("a.csv", "name"), 2);
    assert_string_equal(load_text("a.csv", "0.name"), "a \"b\"");
    assert_string_equal(load_text("a.csv", "name.1"), "c");
    assert_false(faber_file_has(keep(faber_file_open(text("a.csv"))), text("1.x")));
    FaberFile *nested = keep(faber_file_open(text(FILE_OF("a.csv", "n,At.x\n1,2\n3,\n"))));
    assert_int_equal(faber_file_list_length(nested, text("")), 2);
    assert_true(faber_file_has(nested, text("0.at")) && faber_file_has(nested, text("1")));
    assert_false(faber_file_has(nested, text("1.at")) || faber_file_has(nested, text("a")));
}

TEST(what_is_saved_reads_back)
{
    assert_string_equal(
        save("a.tsv", "", tensor_of(FABER_F32, LIST(2, 2), (float[]){0.1F, -0.0F, 1.234F, 3})), "");
    assert_string_equal(content_of("a.tsv"), "0.1\t-0.0\n1.234\t3.0\n");
    const char *const words[] = {"=1+2", "'=x", " a,\"b\"\n", "1,5"};
    const char *const paths[] = {"word.0", "word.1", "word.2", "word.3"};
    FaberFile *file = faber_file_create(text("a.csv"));
    faber_file_put_tensor(file, text("x"), tensor_of(FABER_F64, LIST(4), (double[]){1.234, 2, 3, 4}));
    for (int i = 0; i < 4; i++)
        faber_file_put_text(file, text(paths[i]), text(words[i]));
    assert_string_equal(finish(file), "");
    ASSERT_CONTAINS(content_of("a.csv"), "x,word\n1.234,\"'=1+2\"\n");
    assert_string_equal(load("a.csv", "x", "f64", VECTOR), "[4] [1.234, 2.0, 3.0, 4.0]");
    for (int i = 0; i < 4; i++)
        assert_string_equal(load_text("a.csv", paths[i]), words[i]);
}

TEST(what_would_not_read_back_is_refused)
{
    ASSERT_CONTAINS(save("a.csv", "", tensor_of(FABER_U8, LIST(1, 1, 1), "a")), "found [1, 1, 1]");
    ASSERT_CONTAINS(save("a.csv", "w", tensor_of(FABER_U8, LIST(1, 1), "a")), "field `w`: CSV holds columns");
    FaberFile *file = faber_file_create(text("a.csv"));
    faber_file_put_tensor(file, text("x"), tensor_of(FABER_U8, LIST(2), "ab"));
    faber_file_put_tensor(file, text("y"), tensor_of(FABER_U8, LIST(1), "a"));
    ASSERT_CONTAINS(finish(file), "field `y`: columns must have one length: expected 2, found 1");
}

TEST(any_text_is_read_or_refused)
{
    const char alphabet[] = "11x,,;;\t\"\n\n\r .-";
    uint64_t seed = 5;
    for (int turn = 0; turn < 4000; turn++) {
        char content[24];
        size_t size = 1 + (size_t)turn % sizeof content;
        for (size_t i = 0; i < size; i++) {
            seed = seed * 6364136223846793005U + 1;
            content[i] = alphabet[(seed >> 33) % (sizeof alphabet - 1)];
        }
        write_bytes("a.csv", content, size);
        assert_non_null(strchr("[c", *load("a.csv", "", "i8", MATRIX)));
        assert_non_null(strchr("[c", *load("a.csv", "x", "f32", VECTOR)));
        faber_file_has(keep(faber_file_open(text("a.csv"))), text("0.x"));
        assert_true(list_length("a.csv", "") < (int64_t)size);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEAK_CHECKED(a_matrix_as_people_save_it),
        LEAK_CHECKED(decimal_marks_are_never_guessed),
        LEAK_CHECKED(a_bad_cell_is_placed),
        LEAK_CHECKED(integers_are_exact),
        LEAK_CHECKED(columns_are_found_by_their_header),
        LEAK_CHECKED(what_is_saved_reads_back),
        LEAK_CHECKED(what_would_not_read_back_is_refused),
        LEAK_CHECKED(any_text_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
