/* number_text.h: numbers to text and back, whatever the C locale. */
#ifndef FABER_TEXT_NUMBER_TEXT_H
#define FABER_TEXT_NUMBER_TEXT_H

#include "text/text.h"

FaberText *faber_text_from_i64(int64_t value);
FaberText *faber_text_from_u64(uint64_t value);

/* The fewest digits that read back to the same value of that width: `1.0`, `1.5e-7`, `NaN`, `-inf`. If it
 * `is_positional`, as Faber's authors print floats, there is never an exponent. An f16 or bf16 is passed as
 * the f32 of the same value. */
FaberText *faber_text_from_f64(double value, bool is_positional);
FaberText *faber_text_from_f32(float value, bool is_positional);
FaberText *faber_text_from_f16(float value, bool is_positional);
FaberText *faber_text_from_bf16(float value, bool is_positional);

/* As printf would with "%" and `format`: flags `-+ 0#`, a width, a precision, and one of `d i x X o b`
 * (integers) or `f F e E g G` (any number). Anything else traps. */
FaberText *faber_text_format_i64(int64_t value, const FaberText *format);
FaberText *faber_text_format_u64(uint64_t value, const FaberText *format);
FaberText *faber_text_format_f64(double value, const FaberText *format);

/* The whole text, white space around it aside, must be one number; otherwise not `valid` and 0. An integer
 * has an optional sign and digits of `base` (2, 8, 10 or 16, whose `0b`, `0o` or `0x` may come first) and
 * must fit. A float is decimal with an optional exponent, or `inf`, `infinity` or `nan` in any case. */
void faber_text_parse_i64(const FaberText *text, int64_t base, bool *valid, int64_t *value);
void faber_text_parse_u64(const FaberText *text, int64_t base, bool *valid, uint64_t *value);
void faber_text_parse_f64(const FaberText *text, bool *valid, double *value);
void faber_text_parse_f32(const FaberText *text, bool *valid, float *value);

#endif
