#include "runtime_support.h"
#include "text/utf8.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define ASSERT_TEXT(value, expected) assert_string_equal(string_of(value), expected)

static FaberText *split_and_join(const char *whole, const char *separator)
{
    const FaberList *parts = keep(faber_text_split(text(whole), text(separator)));
    FaberText *joined = &faber_empty_text;
    for (int64_t i = 0; i < parts->length; i++)
        joined =
            faber_text_append(faber_text_append_utf8(joined, "|", i > 0), ((FaberText **)parts->data)[i]);
    return joined;
}

TEST(text_methods_count_code_points)
{
    assert_int_equal(faber_text_length(text("añ数😀")), 4);
    ASSERT_TEXT(faber_text_at(text("añ数😀"), 3), "😀");
    ASSERT_TEXT(faber_text_slice(text("añ数😀"), 1, 3), "ñ数");
    assert_int_equal(faber_text_find(text("añ数😀"), text("😀")), 3);
    assert_int_equal(faber_text_compare(text("z"), text("é")), -1);
    assert_int_equal(faber_text_compare(text("ab"), text("a")), 1);
    assert_false(faber_text_ends_with(text("a"), text("ba")));
    ASSERT_TEXT(faber_text_uppercase(text("straße é")), "STRASSE É");
    ASSERT_TEXT(faber_text_lowercase(text("ΟΔΟΣ ΣΑ É")), "οδος σα é");
    ASSERT_TEXT(faber_text_trim(text("\u3000 a b\n")), "a b");
    ASSERT_TEXT(faber_text_replace(text("aaaba"), text("aa"), text("a")), "aaba");
    ASSERT_TEXT(faber_text_replace(text("aé"), text(""), text("-")), "-a-é-");
    ASSERT_TEXT(split_and_join(",a,,b,", ","), "|a||b|");
    ASSERT_TEXT(split_and_join("aé", ""), "a|é");
}

TEST(long_text_can_be_indexed_as_it_grows)
{
    FaberText *grown = &faber_empty_text;
    for (int64_t i = 0; i < 3000; i++) {
        grown = faber_text_append_code_point(grown, (int32_t)(1 + i * 17));
        assert_int_equal(faber_text_code_point(grown, i), 1 + i * 17);
        assert_int_equal(faber_text_code_point(grown, i / 3), 1 + i / 3 * 17);
        assert_int_equal(((FaberText *)keep(faber_text_slice(grown, i, i + 1)))->length, 1);
    }
    grown = keep(faber_text_append(grown, grown));
    assert_int_equal(faber_text_code_point(grown, 5999), 1 + 2999 * 17);

    static FaberText literal = FABER_TEXT_CONSTANT("éééééééééééééééééééééééééééééééééééééééé!", 41);
    assert_int_equal(faber_text_code_point(&literal, 40), '!');
}

static bool is_utf8(const char *bytes)
{
    FaberList *list = &faber_empty_list;
    for (; *bytes; bytes++)
        list = faber_list_append(list, bytes, 1, false);
    bool valid = false;
    FaberText *result = NULL;
    faber_text_from_bytes(keep(list), &valid, &result);
    keep(result);
    return valid;
}

TEST(only_utf8_becomes_text)
{
    assert_true(is_utf8("a\xf0\x9f\x98\x80"));
    assert_false(is_utf8("\xf0\x9f\x98"));
    assert_false(is_utf8("\xc0\x80"));
    assert_false(is_utf8("\xed\xa0\x80"));
}

TEST(floats_print_their_fewest_digits)
{
    ASSERT_TEXT(faber_text_from_f64(0.1 + 0.2, false), "0.30000000000000004");
    ASSERT_TEXT(faber_text_from_f64(1e21, true), "1000000000000000000000.0");
    ASSERT_TEXT(faber_text_from_f64(1e21, false), "1e21");
    ASSERT_TEXT(faber_text_from_f64(9999999999999998.0, false), "9999999999999998.0");
    ASSERT_TEXT(faber_text_from_f64(1e16, false), "1e16");
    ASSERT_TEXT(faber_text_from_f64(1e-4, false), "0.0001");
    ASSERT_TEXT(faber_text_from_f64(-9.5e-5, false), "-9.5e-5");
    ASSERT_TEXT(faber_text_from_f64(1.5e-7, true), "0.00000015");
    ASSERT_TEXT(faber_text_from_f64(0x1p-44, false), "5.684341886080802e-14");
    ASSERT_TEXT(faber_text_from_f64(-0.0, false), "-0.0");
    ASSERT_TEXT(faber_text_from_f64(-INFINITY, false), "-inf");
    ASSERT_TEXT(faber_text_from_f64(-NAN, false), "NaN");
    assert_int_equal(strlen(string_of(faber_text_from_f64(-0x1p-1074, true))), 327);
    ASSERT_TEXT(faber_text_from_f32(0.1F, false), "0.1");
    ASSERT_TEXT(faber_text_from_f32(16777216, false), "16777216.0");
    ASSERT_TEXT(faber_text_from_f16(0.1F, false), "0.1");
    ASSERT_TEXT(faber_text_from_f16(65504, false), "65504.0");
    ASSERT_TEXT(faber_text_from_bf16(4096, true), "4096.0");
    ASSERT_TEXT(faber_text_from_f32(0x1p31F, false), "2147483648.0");
    ASSERT_TEXT(faber_text_from_f32(1e15F, false), "1e15");
    ASSERT_TEXT(faber_text_from_bf16(3.14159F, false), "3.14");
    ASSERT_TEXT(faber_text_from_i64(INT64_MIN), "-9223372036854775808");
}

static double parse(const char *digits, bool is_single)
{
    bool valid = false;
    double wide = 0;
    float narrow = 0;
    FaberText *written = faber_text_new(digits, (int64_t)strlen(digits));
    if (is_single)
        faber_text_parse_f32(written, &valid, &narrow);
    else
        faber_text_parse_f64(written, &valid, &wide);
    faber_release(written);
    return !valid ? NAN : is_single ? narrow : wide;
}

static uint64_t next_random(uint64_t *seed)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return *seed ^ *seed >> 29;
}

TEST(printed_floats_read_back)
{
    uint64_t seed = 7;
    for (int i = 0; i < 20000; i++) {
        double wide = ldexp((double)(next_random(&seed) >> 11), (int)(next_random(&seed) % 2090) - 1120);
        float narrow = (FaberFloatBits){.bits = (uint32_t)(next_random(&seed) % 0x7f800000)}.value;
        assert_true(strtod(string_of(faber_text_from_f64(wide, false)), NULL) == wide);
        assert_true(strtof(string_of(faber_text_from_f32(narrow, false)), NULL) == narrow);
    }
}

TEST(parsing_rounds_as_the_c_library_does)
{
    uint64_t seed = 3;
    for (int i = 0; i < 200000; i++) {
        char digits[80];
        unsigned long long whole = next_random(&seed) >> next_random(&seed) % 64;
        unsigned long long fraction = next_random(&seed) >> next_random(&seed) % 64;
        snprintf(digits, sizeof digits, "%llu.%llue%d", whole, fraction, (int)(next_random(&seed) % 80) - 40);
        assert_true(parse(digits, false) == strtod(digits, NULL));
        assert_true(parse(digits, true) == strtof(digits, NULL));
    }
    assert_true(parse("9007199254740993", false) == 0x1p53);
    assert_true(parse("9007199254740993.0000000000000000000001", false) == 0x1p53 + 2);
    assert_true(parse(" -.5 ", false) == -0.5);
    assert_true(parse("1e99999999999999999999", false) == INFINITY);
    for (const char *const *bad =
             (const char *const[]){"", ".", "-", "1e", "1e+", "e5", "1,5", "12abc", "0x10", "1 2", NULL};
         *bad; bad++)
        assert_true(isnan(parse(*bad, false)));
}

static int64_t parse_integer(const char *digits, int base)
{
    bool valid = false;
    int64_t value = 0;
    faber_text_parse_i64(text(digits), base, &valid, &value);
    return valid ? value : -1;
}

TEST(integers_must_be_whole_and_fit)
{
    assert_int_equal(parse_integer("-9223372036854775808", 10), INT64_MIN);
    assert_int_equal(parse_integer("9223372036854775808", 10), -1);
    assert_int_equal(parse_integer("18446744073709551621", 10), -1);
    assert_int_equal(parse_integer("0xFf", 16), 255);
    assert_int_equal(parse_integer("0b1", 16), 0xb1);
    assert_int_equal(parse_integer("102", 2), -1);
    assert_int_equal(parse_integer("1.0", 10), -1);
    assert_int_equal(parse_integer("+", 10), -1);
}

static void format_a_float(void *format)
{
    faber_release(faber_text_format_f64(1, format));
}

TEST(formats_follow_printf)
{
    ASSERT_TEXT(faber_text_format_f64(3.14159, text("+8.3f")), "  +3.142");
    ASSERT_TEXT(faber_text_format_f64(1500, text(".2e")), "1.50e+03");
    ASSERT_TEXT(faber_text_format_i64(-42, text("05d")), "-0042");
    ASSERT_TEXT(faber_text_format_i64(2, text(".1f")), "2.0");
    ASSERT_TEXT(faber_text_format_i64(5, text("#08b")), "0b000101");
    ASSERT_TEXT(faber_text_format_u64(UINT64_MAX, text("d")), "18446744073709551615");
    ASSERT_CONTAINS(trap_of(format_a_float, text("s")), "`s` is not a format for a float");
    ASSERT_CONTAINS(trap_of(format_a_float, text("99999999999f")), "more than 9999 places");
}

static void check_rounding(float (*widen)(uint16_t), uint16_t (*from_f32)(float),
                           uint16_t (*from_f64)(double), uint16_t infinity)
{
    for (uint16_t bits = 0; bits < infinity; bits++) {
        double low = widen(bits);
        double high = bits + 1 < infinity ? widen(bits + 1) : 2 * low - widen(bits - 1);
        double middle = (low + high) / 2;
        assert_int_equal(from_f32((float)-low), bits | 0x8000);
        assert_int_equal(from_f32((float)middle), bits + (bits & 1));
        assert_int_equal(from_f64(nextafter(middle, 0)), bits);
        assert_int_equal(from_f64(nextafter(middle, INFINITY)), bits + 1);
    }
    assert_true(isinf(widen(infinity)) && from_f64(1e300) == infinity && isnan(widen(from_f32(NAN))));
}

TEST(every_16_bit_float_rounds_to_nearest_even)
{
    assert_true(faber_f16_to_f32(1) == 0x1p-24F && faber_f16_to_f32(0x3c00) == 1 &&
                faber_bf16_to_f32(0x3f80) == 1);
    check_rounding(faber_f16_to_f32, faber_f32_to_f16, faber_f64_to_f16, 0x7c00);
    check_rounding(faber_bf16_to_f32, faber_f32_to_bf16, faber_f64_to_bf16, 0x7f80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LEAK_CHECKED(text_methods_count_code_points),
        LEAK_CHECKED(long_text_can_be_indexed_as_it_grows),
        LEAK_CHECKED(only_utf8_becomes_text),
        LEAK_CHECKED(floats_print_their_fewest_digits),
        LEAK_CHECKED(printed_floats_read_back),
        LEAK_CHECKED(parsing_rounds_as_the_c_library_does),
        LEAK_CHECKED(integers_must_be_whole_and_fit),
        LEAK_CHECKED(formats_follow_printf),
        LEAK_CHECKED(every_16_bit_float_rounds_to_nearest_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
