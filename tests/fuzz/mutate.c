/* A mutator for source text. Changing bytes mostly breaks the syntax, so this one mostly swaps like for like:
 * a name for a name, a method for a method, a bracketed part for another. The result often checks, and so
 * reaches the later stages. */
#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t capacity, unsigned seed);

enum { ATTEMPTS = 200, LONGEST_PART = 1024 };

typedef struct {
    const char *bytes;
    size_t size;
} Text;

typedef enum { WORD, OPERAND, BRACKETS, STATEMENT } PartKind;

/* Words that can stand for each other, between spaces. */
static const char *const families[] = {
    " 0 1 2 3 4 8 17 64 256 -1 1000 65536 2147483648 9223372036854775807 _ ",
    " 0.0 0.5 1.0 -0.0 2.0 1e38 1e-45 1e308 ",
    " int f32 f64 f16 bf16 i8 i32 i64 u8 u32 u64 bool string _ ",
    " tf32 tf64 ti32 ti64 tu8 tf16 tbf16 tbool ",
    " + - * / % · ⊗ ÷ ⊘ ⤒ ⤓ ",
    " < > ≤ ≥ ≡ ≠ ≈ ≢ ≅ ≇ ∈ ∉ ",
    " and or coalesce ",
    " true false null vacua none nan ∞ ",
    " const var let mut ref ",
    " ← ⇇ ",
    " wrapping saturating trapping ",
    " sum product max min argmax argmin count all any first ",
    " break continue return ",
    " if while ",
    " ‥ … ",
    " abs sign floor sqrt rsqrt exp ln sin tanh erf is_finite relu sigmoid gelu ",
    " relu softmax transpose tril diagonal ",
    " sum mean variance product max min argmax any all logsumexp cumsum ",
    " sum cumsum reverse sort argsort unsqueeze squeeze dim ",
    " power atan2 maximum minimum equal gather matmul append ",
    " reshape permute broadcast ",
    " cholesky inverse det logdet trace norm qr eigh ",
};

static const char *const operand_wrappers[] = {
    "(-%s)",
    "(%s * 2)",
    "%s[0]",
    "%s[0‥0]",
    "%s[1‥2]",
    "%s[_, 0]",
    "%s.sum()",
    "%s.sum(0)",
    "%s.max(-1, true)",
    "%s.transpose()",
    "%s.exp()",
    "%s.unsqueeze(0)",
    "%s.cumsum(0)",
    "%s.sort(0)",
    "%s.pad(0, 1, 2)",
    "%s.reverse(0)",
    "%s.dim(0)",
    "%s.length()",
    "[%s]",
    "[%s][0]",
    "(%s ↦ f32)",
    "(%s ↦ int)",
    "(%s ↦ tf64)",
    "(%s ↦ string)",
    "%s∇",
    "%s∇[0]",
    "comptime(%s)",
    "(() ∴ %s)()",
    "\"§\"(%s)",
    "(%s coalesce 0)",
    "mut %s",
    "list<%s>",
    "%s ∪ null",
    "(√ %s)",
    "⌊%s⌉",
    "(%s)ᵀ",
    "copy %s",
    "(%s ⊥ 0)",
    "(%s ¶ \"+8.2\")",
    "(%s ↦ i32 via Floor)",
    "(%s ↦ saturating<u8>)",
    "(true ✓ %s ✗ 0)",
    "(reduce via max from %s)",
    "(reduce via sum from %s at [i] let v { return v })",
    "(%s.shift([1]) coalesce 0)",
};

static const char *const statement_wrappers[] = {
    "if true {\n%s}\n",
    "for from tf32[2] {} at [i] thread t let v {\n%s}\n",
    "for from tf64[2, 3] {} at [i, j] thread t let v {\n%s}\n",
    ("mut tf64[40, 32] grid ← vacua\nfor from grid at [i, j] thread t let v {\nif j < 1 then continue\n"
     "grid[i, j] ← v\n%s}\n"),
    "mut tf32[64] flat ← vacua\nfor from flat[0‥8] at [i] thread t let v {\nflat[2 * i + 1] ← v\n%s}\n",
    "do batch {\n%s}\n",
    "let int fresh ← 1\n%s",
    "if false { } else {\n%s}\n",
    "for range 0‥3 const turn {\n%s}\n",
    "for range 0‥0 const turn {\n%s}\n",
    "while true {\n%sbreak\n}\n",
    "do {\n%s} catch problem { }\n",
    "%sreturn\n",
    "%sthrow \"stop\"\n",
    "@ public\n%s",
    "@ recompute { }\n%s",
    "fn inner() {\n%s}\ninner()\n",
};

#define CHOOSE(array, seed) ((array)[(size_t)rand_r(seed) % (sizeof(array) / sizeof *(array))])

static bool is_letter(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Just past the bracket that closes the one at `at`, or `at` if none does. */
static size_t skip_brackets(Text text, size_t at)
{
    int depth = 0;
    for (size_t end = at; end < text.size; end++) {
        char c = text.bytes[end];
        depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
        if (depth <= 0)
            return depth == 0 && end > at ? end + 1 : at;
    }
    return at;
}

static size_t skip_word(Text text, size_t at)
{
    size_t end = at;
    bool is_number = isdigit((unsigned char)text.bytes[at]);
    while (end < text.size && (is_letter(text.bytes[end]) || (is_number && text.bytes[end] == '.')))
        end++;
    if (end == at && !isspace((unsigned char)text.bytes[at]))
        for (end++; end < text.size && (text.bytes[end] & 0xc0) == 0x80;)
            end++;
    return end;
}

/* A name with its calls, indices and fields. */
static size_t skip_operand(Text text, size_t at, unsigned *seed)
{
    size_t end = is_letter(text.bytes[at]) ? skip_word(text, at) : at;
    while (end > at && end + 1 < text.size && rand_r(seed) % 8) {
        size_t next = text.bytes[end] == '.' ? skip_word(text, end + 1) : skip_brackets(text, end);
        if (next == end)
            break;
        end = next;
    }
    return end;
}

static size_t skip_statement(Text text, size_t at)
{
    while (at < text.size && text.bytes[at] != '\n' && text.bytes[at] != '}') {
        size_t next = skip_brackets(text, at);
        at = next > at ? next : at + 1;
    }
    return at < text.size && text.bytes[at] == '\n' ? at + 1 : 0;
}

/* Empty, at the text's start, if none is found. */
static Text find_part(Text text, PartKind kind, unsigned *seed)
{
    for (int attempt = 0; text.size && attempt < ATTEMPTS; attempt++) {
        size_t at = (size_t)rand_r(seed) % text.size;
        while (at > 0 && (kind == STATEMENT ? text.bytes[at - 1] != '\n'
                                            : is_letter(text.bytes[at - 1]) && is_letter(text.bytes[at])))
            at--;
        if ((text.bytes[at] & 0xc0) == 0x80 || (kind == OPERAND && at > 0 && text.bytes[at - 1] == '.'))
            continue;
        size_t end = kind == WORD       ? skip_word(text, at)
                     : kind == OPERAND  ? skip_operand(text, at, seed)
                     : kind == BRACKETS ? skip_brackets(text, at)
                                        : skip_statement(text, at);
        if (end > at && end - at < LONGEST_PART)
            return (Text){text.bytes + at, end - at};
    }
    return (Text){text.bytes, 0};
}

static const char *family_of(Text word)
{
    char spaced[LONGEST_PART + 3];
    snprintf(spaced, sizeof spaced, " %.*s ", (int)word.size, word.bytes);
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        if (strstr(families[i], spaced))
            return families[i];
    if (word.size && isdigit((unsigned char)*word.bytes))
        return families[memchr(word.bytes, '.', word.size) ? 1 : 0];
    return NULL;
}

static Text relative_in(const char *family, unsigned *seed)
{
    const char *at = family + 1 + (size_t)rand_r(seed) % (strlen(family) - 1);
    while (at[-1] != ' ')
        at--;
    return (Text){at, strcspn(at, " ")};
}

static char before(Text text, Text part, size_t distance)
{
    return (size_t)(part.bytes - text.bytes) >= distance ? *(part.bytes - distance) : '\n';
}

/* A part of `donor` that stands in a place like that of `old`. */
static Text find_like(Text text, Text old, Text donor, PartKind kind, unsigned *seed)
{
    Text part = {donor.bytes, 0};
    for (int attempt = 0; attempt < ATTEMPTS / 10; attempt++) {
        part = find_part(donor, kind, seed);
        if (part.size && old.size &&
            (kind == BRACKETS ? *part.bytes == *old.bytes
                              : kind == STATEMENT ||
                                    (before(text, old, 1) == before(donor, part, 1) &&
                                     is_letter(before(text, old, 2)) == is_letter(before(donor, part, 2)))))
            break;
    }
    return part;
}

/* `out` may be the text's own memory. */
static size_t replace(Text text, Text old, Text new, uint8_t *out, size_t capacity)
{
    size_t start = (size_t)(old.bytes - text.bytes);
    size_t size = text.size - old.size + new.size;
    if (size > capacity)
        return 0;
    char copy[2 * LONGEST_PART];
    memcpy(copy, new.bytes, new.size);
    memmove(out + start + new.size, old.bytes + old.size, text.size - start - old.size);
    memmove(out, text.bytes, start);
    memcpy(out + start, copy, new.size);
    return size;
}

static size_t graft(Text text, Text donor, uint8_t *out, size_t capacity, unsigned *seed)
{
    PartKind kind = (PartKind)(rand_r(seed) % (STATEMENT + 1));
    Text old = find_part(text, kind, seed);
    Text new = find_like(text, old, donor, kind, seed);
    if (kind == STATEMENT && rand_r(seed) % 4)
        old.size = 0;
    return replace(text, old, new, out, capacity);
}

static size_t wrap(Text text, Text old, const char *wrapper, uint8_t *out, size_t capacity)
{
    char wrapped[2 * LONGEST_PART];
    const char *hole = strstr(wrapper, "%s");
    int size = snprintf(wrapped, sizeof wrapped, "%.*s%.*s%s", (int)(hole - wrapper), wrapper, (int)old.size,
                        old.bytes, hole + 2);
    return replace(text, old, (Text){wrapped, (size_t)size}, out, capacity);
}

static size_t swap_relative(Text text, uint8_t *out, size_t capacity, unsigned *seed)
{
    for (int attempt = 0; attempt < ATTEMPTS / 10; attempt++) {
        Text word = find_part(text, WORD, seed);
        const char *family = family_of(word);
        if (family)
            return replace(text, word, relative_in(family, seed), out, capacity);
    }
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    Text text = {(const char *)data, size};
    int choice = rand_r(&seed) % 16;
    size_t mutated = 0;
    if (choice < 5)
        mutated = swap_relative(text, data, capacity, &seed);
    else if (choice < 9)
        mutated = graft(text, text, data, capacity, &seed);
    else if (choice < 11)
        mutated =
            wrap(text, find_part(text, OPERAND, &seed), CHOOSE(operand_wrappers, &seed), data, capacity);
    else if (choice < 13)
        mutated =
            wrap(text, find_part(text, STATEMENT, &seed), CHOOSE(statement_wrappers, &seed), data, capacity);
    else if (choice < 15)
        mutated = replace(text, find_part(text, STATEMENT, &seed), (Text){"", 0}, data, capacity);
    return mutated ? mutated : LLVMFuzzerMutate(data, size, capacity);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
                                 size_t second_size, uint8_t *out, size_t capacity, unsigned seed)
{
    return graft((Text){(const char *)first, first_size}, (Text){(const char *)second, second_size}, out,
                 capacity, &seed);
}
