#include "files_support.h"

#define MATRIX_OF(content) load(FILE_OF("a.csv", content), "", "f64", MATRIX)
#define COLUMN_OF(content, name) load(FILE_OF("a.csv", content), name, "f64", VECTOR)
#define MATRIX_WITH(content, ...) \
    fetch(keep(open_with(FILE_OF("a.csv", content), "", OPTIONS(__VA_ARGS__))), "", "f64", MATRIX)
#define RECORD_OF(content, fields) open_record(FILE_OF("a.csv", content), fields)
#define RECORD_WITH(content, fields, ...) \
    keep(open_with(FILE_OF("a.csv", content), fields, OPTIONS(__VA_ARGS__)))
/* The column `x` of a record with these fields. */
#define X_OF(content, fields) fetch(RECORD_OF(content, fields), "x", "f64", VECTOR)
#define ONE_TO_FOUR "[2, 2] [1.0, 2.0, 3.0, 4.0]"
#define ONE_AND_TWO "[2] [1.0, 2.0]"
#define ASSERT_ONE_TO_FOUR(content) assert_string_equal(MATRIX_OF(content), ONE_TO_FOUR)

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
    assert_string_equal(MATRIX_OF("100 200 300"), "[1, 3] [100.0, 200.0, 300.0]");
    assert_string_equal(MATRIX_OF("5.000\t1.234.567"), "[1, 2] [5000.0, 1234567.0]");
    ASSERT_CONTAINS(MATRIX_OF("1 234\t5\n2 345\t6"), "could separate columns or group thousands");
    ASSERT_CONTAINS(MATRIX_OF("x\n1 234\n2 345"), "the spaces on line 2");
    ASSERT_CONTAINS(MATRIX_OF("1;950\n2;1.200"), "`1.200` is ambiguous");
    ASSERT_CONTAINS(MATRIX_OF("1,200;2.5"), "`1,200` is ambiguous");
    ASSERT_CONTAINS(load(FILE_OF("a.csv", "1.000;2"), "", "i64", VECTOR), "`1.000` is ambiguous");
    ASSERT_CONTAINS(MATRIX_OF("x\n1,5\n2,25"), "line 1 could be a title above 2 columns");
    assert_string_equal(load("a.csv", "", "f64", LIST(-1, 2)), "[2, 2] [1.0, 5.0, 2.0, 25.0]");
    ASSERT_CONTAINS(load("a.csv", "x", "f64", VECTOR), "give `decimal = \",\"`");
    ASSERT_CONTAINS(load(FILE_OF("a.csv", "1,5\n2,25"), "", "f64", VECTOR), "give `decimal = \",\"`");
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
    assert_string_equal(COLUMN_OF("n,x\na,1\nb,2\nTotal,3\n", "x"), "[3] [1.0, 2.0, 3.0]");
    assert_string_equal(X_OF("# t x\n5  1\n\t6 2 \n", "t x"), ONE_AND_TWO);
    assert_string_equal(X_OF("#,x\n5,1\n6,2\n", "x"), ONE_AND_TWO);
    assert_string_equal(X_OF("x\nx;100\nt;x\n5;1\n6;2\n", "x"), ONE_AND_TWO);
    assert_string_equal(X_OF("# x\nx\n1\n2\n", "x"), ONE_AND_TWO);
    ASSERT_CONTAINS(X_OF("1,2\n3,4\n", "x y"), "give `header = false`");
    FaberFile *file = RECORD_OF("Title\nname,x\n\"a \"\"b\"\"\",1\nc,\n", "$name x");
    assert_int_equal(faber_file_list_length(file, text("")), 2);
    assert_int_equal(faber_file_list_length(file, text("name")), 2);
    assert_string_equal(fetch_text(file, "0.name"), "a \"b\"");
    assert_string_equal(fetch_text(file, "name.1"), "c");
    assert_false(faber_file_has(file, text("1.x"), LEAF_NUMBER));
    FaberFile *nested = RECORD_OF("n,At.x\n1,2\n3,\n", "n at.x");
    assert_int_equal(faber_file_list_length(nested, text("")), 2);
    assert_true(faber_file_has(nested, text("0.at"), LEAF_OTHER) &&
                faber_file_has(nested, text("1"), LEAF_OTHER));
    assert_false(faber_file_has(nested, text("1.at"), LEAF_OTHER) ||
                 faber_file_has(nested, text("a"), LEAF_OTHER));
}

TEST(lines_that_cannot_be_rows_are_passed_over)
{
    ASSERT_ONE_TO_FOUR("# a \"note\n 1 \t2\n# 5 6\n3    4 \n#end");
    ASSERT_ONE_TO_FOUR("Samples;1024\nRate;1e6\nChannels;2\nt;v\ns;V\n1;2\n3;4\n");
    ASSERT_ONE_TO_FOUR("Samples;1024;of;2\n1;2\n3;4\n");
    ASSERT_ONE_TO_FOUR("Run 7, as measured, twice\n1,2\n3,4\n");
    ASSERT_ONE_TO_FOUR("Results\n=======\nChannel 1,Channel 2\n-,m/s^2\n1,2\n3,4\n");
    ASSERT_ONE_TO_FOUR("Data: 1 response\n2 observations\n\nData: y x\n1 2\n3 4\n");
    ASSERT_ONE_TO_FOUR("Na,error\n1,2\n3,4\n");
    assert_string_equal(MATRIX_OF("Samples;2\nlevel\n1\n2\n"), "[2, 1] [1.0, 2.0]");
    assert_string_equal(MATRIX_OF("Title\n\"\"\nlevel\n1\n2\n"), "[2, 1] [1.0, 2.0]");
    assert_string_equal(MATRIX_OF("Samples;2\n1\n2\n"), "[2, 1] [1.0, 2.0]");
    assert_string_equal(X_OF("Samples;2\nt;x\ns;1/s\n5;1\n6;2\n", "x"), ONE_AND_TWO);
    assert_string_equal(X_OF("name,x\n,kg\na,1\n# b,7\nc,2\n", "$name x"), ONE_AND_TWO);
    assert_string_equal(X_OF("name,x\n[text],[kg]\na,1\nc,2\n", "$name x"), ONE_AND_TWO);
    assert_string_equal(X_OF("Samples,2\n\nname,x\na,1\nc,2\n", "$name x"), ONE_AND_TWO);
    assert_string_equal(X_OF("t,x\n5,1\n#7,7\n6,2\n", "t x"), ONE_AND_TWO);
}

TEST(a_row_that_could_be_data_is_never_dropped)
{
    const char *const first_rows[] = {"NA,NA",     "\"\",\"\"", "-,-",        "?,?",     "None,None",
                                      "n/a,1",     "oops,1",    "1,oops",     "oops,NA", "#N/A,#N/A",
                                      "#VALUE!,1", "<0.5,<0.5", "error,error"};
    for (size_t i = 0; i < sizeof first_rows / sizeof *first_rows; i++) {
        char content[64];
        write_bytes("a.csv", content, (size_t)sprintf(content, "t,x\n%s\n1,2\n3,4\n", first_rows[i]));
        ASSERT_CONTAINS(load("a.csv", "", "f64", MATRIX), "line 2, column");
        assert_int_equal(faber_file_list_length(open_record("a.csv", "t x"), text("")), 3);
    }
    ASSERT_CONTAINS(MATRIX_OF("NA\n1\n2\n"), "line 1, column 1: expected a number, found `NA`");
    ASSERT_CONTAINS(MATRIX_OF("about 1.5\n2\n"), "line 1, column 1");
    ASSERT_CONTAINS(MATRIX_OF("Samples;1024\n1;2\n"), "give `skip = 1`");
    ASSERT_CONTAINS(MATRIX_OF("1,2,3\n4,5,6\nx,y\n1,2\n3,4\n5,6\n"), "line 1, column 3");
    ASSERT_CONTAINS(MATRIX_OF("x,y\n1,5,2,5\n"), "line 1 could be a header of 2 columns");
    ASSERT_CONTAINS(X_OF("name,x\nbob,heavy\nann,1\n", "x"), "line 2, column 2");
    ASSERT_CONTAINS(X_OF("day,x\n2024-01-01,heavy\n2024-01-02,1\n", "x"), "line 2, column 2");
    ASSERT_CONTAINS(X_OF("t,x\na,b\nc,d\n", "x"), "line 2, column 2");
    ASSERT_CONTAINS(X_OF("x\nabc\ndef\n1\n", "x"), "line 3, column 1");
    ASSERT_CONTAINS(X_OF("t x\n1\n2\n", "t x"), "line 2, column 2: the row is short");
    ASSERT_CONTAINS(X_OF("ann,1\nname,x\nzed,2\n", "x"), "line 1 could be a title, or a row of data");
    ASSERT_CONTAINS(X_OF("colour,x\n#ff0000,1\nred,2\n", "x"), "line 2 could be a comment or a row");
}

TEST(a_header_of_column_numbers_is_in_doubt)
{
    ASSERT_CONTAINS(MATRIX_OF("0,1\n1.0,2.0\n3.0,4.0\n"), "line 1 could be data, or a header");
    ASSERT_CONTAINS(MATRIX_OF("0\n1.5\n"), "`header = true`");
    ASSERT_ONE_TO_FOUR(",0\n1,2\n3,4\n");
    assert_string_equal(MATRIX_OF("0,1\n2,3\n"), "[2, 2] [0.0, 1.0, 2.0, 3.0]");
    assert_string_equal(MATRIX_OF("0.0,1.0\n2.5,3\n"), "[2, 2] [0.0, 1.0, 2.5, 3.0]");
    assert_string_equal(MATRIX_OF("t,y\n0,1\n2.5,3\n"), "[2, 2] [0.0, 1.0, 2.5, 3.0]");
    assert_string_equal(MATRIX_OF("# t y\n0 1\n2.5 3\n"), "[2, 2] [0.0, 1.0, 2.5, 3.0]");
}

TEST(only_a_missing_cell_is_null)
{
    FaberFile *file = RECORD_OF("x,name\nNA,NA\n\"NA\",\"NA\"\n\"\",\"\"\nn/a,Na\n-,\nnull,N/A\n", "x $name");
    const char *const numbers = "....x.";
    const char *const texts = ".xxx..";
    for (int row = 0; numbers[row]; row++) {
        char x[] = {(char)('0' + row), '.', 'x', '\0'};
        char name[] = {x[0], '.', 'n', 'a', 'm', 'e', '\0'};
        assert_int_equal(faber_file_has(file, text(x), LEAF_NUMBER), numbers[row] == 'x');
        assert_int_equal(faber_file_has(file, text(name), LEAF_TEXT), texts[row] == 'x');
    }
    assert_string_equal(fetch_text(file, "1.name"), "NA");
    ASSERT_CONTAINS(fetch_text(file, "0.name"), "line 2, column 2: expected text, found a missing cell");
    assert_false(faber_file_has(RECORD_OF("name\na\n\"\"\n", "$name"), text("1.name"), LEAF_TEXT));
    assert_false(faber_file_has(RECORD_OF("x,y\nNA,1\n", "x y"), text("x"), LEAF_NUMBER));
    /* A field that is absent is null, but not if all are, or if the encoding may hide it. */
    ASSERT_CONTAINS(X_OF("a,b\n1,2\n", "x y"), "it is missing");
    ASSERT_CONTAINS(X_OF("x,Gr\xf6\xdf"
                         "e\n1,2\n",
                         "x größe"),
                    "the header on line 1 is not UTF-8");
}

TEST(options_settle_what_is_in_doubt)
{
    assert_string_equal(MATRIX_WITH("0,1\n1.0,2.0\n3.0,4.0\n", .header = WITH_HEADER), ONE_TO_FOUR);
    assert_string_equal(MATRIX_WITH("0,1\n2.5,3\n", .header = WITHOUT_HEADER), "[2, 2] [0.0, 1.0, 2.5, 3.0]");
    assert_string_equal(MATRIX_WITH("\"\r\n\n5,6\r1,2\n3,4\n", .skip = 3), ONE_TO_FOUR);
    assert_string_equal(MATRIX_WITH("1|2\n3|4\n", .separator = "|"), ONE_TO_FOUR);
    assert_string_equal(MATRIX_WITH("1\t\t2\n3 4\n", .separator = " "), ONE_TO_FOUR);
    assert_string_equal(MATRIX_WITH("x\n1,5\n1.200\n", .decimal = ","), "[2, 1] [1.5, 1200.0]");
    assert_string_equal(MATRIX_WITH("\"1,5\",\"2\"\n", .decimal = ","), "[1, 2] [1.5, 2.0]");
    assert_string_equal(MATRIX_WITH("1,200;1.200\n", .decimal = "."), "[1, 2] [1200.0, 1.2]");
    assert_string_equal(MATRIX_WITH("1\0,\0"
                                    "2\0\n\0"
                                    "3\0,\0"
                                    "4\0",
                                    .encoding = "UTF-16LE"),
                        ONE_TO_FOUR);
    assert_string_equal(
        fetch(RECORD_WITH("a 1\nb 2\n", "$name x", .header = WITHOUT_HEADER), "x", "f64", VECTOR),
        ONE_AND_TWO);
    assert_string_equal(fetch(RECORD_WITH("x\n1,0\n2,0\n", "x", .decimal = ","), "x", "f64", VECTOR),
                        ONE_AND_TWO);
    assert_string_equal(fetch_text(RECORD_WITH("name\n\x80\xe9\n", "$name", .encoding = "CP1252"), "name"),
                        "€é");
    ASSERT_CONTAINS(load_text("a.csv", "name"), "line 2, column 1: the text is not UTF-8");
    ASSERT_CONTAINS(MATRIX_OF("1\0,\0"
                              "2\0"),
                    "`encoding`");
    ASSERT_CONTAINS(MATRIX_WITH("x,y\n1,2\n", .header = WITHOUT_HEADER), "line 1, column 1");
    ASSERT_CONTAINS(MATRIX_WITH("# x,y\n1,2\n3,4\n", .header = WITH_HEADER), "could be the comment");
    ASSERT_CONTAINS(MATRIX_WITH("1.5;2\n", .decimal = ","), "with the decimal mark `,`, found `1.5`");
    ASSERT_CONTAINS(MATRIX_WITH("1\n\xff\n", .encoding = "ASCII"), "line 2 is not valid ASCII");
    ASSERT_CONTAINS(MATRIX_WITH("1\n", .encoding = "klingon"), "`klingon` is not an encoding");
    ASSERT_CONTAINS(MATRIX_WITH("1\n", .separator = "ab"), "`separator` must be");
    ASSERT_CONTAINS(MATRIX_WITH("1\n", .decimal = "'"), "`decimal` must be");
    ASSERT_CONTAINS(MATRIX_WITH("1\n", .skip = -1), "must not be negative");
    ASSERT_CONTAINS(MATRIX_WITH("1\n", .skip = 2), "it has only 1 lines");
}

/* Short cells take a path of their own, which must round as the C library does. */
TEST(short_numbers_round_correctly)
{
    enum { COUNT = 20000 };
    static char cells[COUNT][24] = {"16777217", "1.00000005960465", "1.00000017881393", "8388608.5", "-0"};
    FILE *file = fopen("a.csv", "w");
    uint64_t seed = 1;
    for (int i = 0; i < COUNT; i++) {
        seed = seed * 6364136223846793005U + 1;
        if (!*cells[i])
            sprintf(cells[i], "%.*f", i % 14, (double)(int32_t)(seed >> 32) / (1 << i % 31));
        fprintf(file, "%s\n", cells[i]);
    }
    fclose(file);
    FaberFile *table = open_record("a.csv", "");
    assert_true(faber_file_fetch_tensor(table, text(""), text("f32"), VECTOR));
    const float *singles = ((FaberTensor *)keep(faber_file_take_tensor(table)))->data;
    assert_true(faber_file_fetch_tensor(table, text(""), text("f64"), VECTOR));
    const double *doubles = ((FaberTensor *)keep(faber_file_take_tensor(table)))->data;
    for (int i = 0; i < COUNT; i++) {
        assert_memory_equal(&singles[i], &(float){strtof(cells[i], NULL)}, sizeof(float));
        assert_memory_equal(&doubles[i], &(double){strtod(cells[i], NULL)}, sizeof(double));
    }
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
    const char alphabet[] = "11x,,;;\t\"\n\n\r .-#0";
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
        FaberFile *file = open_with("a.csv", "x", OPTIONS(.header = turn % 3));
        faber_file_has(file, text("0.x"), LEAF_NUMBER);
        assert_true(faber_file_list_length(file, text("")) <= (int64_t)size);
        faber_release(file);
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
        LEAK_CHECKED(lines_that_cannot_be_rows_are_passed_over),
        LEAK_CHECKED(a_row_that_could_be_data_is_never_dropped),
        LEAK_CHECKED(a_header_of_column_numbers_is_in_doubt),
        LEAK_CHECKED(only_a_missing_cell_is_null),
        LEAK_CHECKED(options_settle_what_is_in_doubt),
        LEAK_CHECKED(short_numbers_round_correctly),
        LEAK_CHECKED(what_is_saved_reads_back),
        LEAK_CHECKED(what_would_not_read_back_is_refused),
        LEAK_CHECKED(any_text_is_read_or_refused),
    };
    return cmocka_run_group_tests(tests, enter_scratch_folder, remove_scratch_folder);
}
