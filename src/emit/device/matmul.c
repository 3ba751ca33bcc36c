/* Matrix products on a device. An item is one tile of one matrix of the result, and a workgroup computes it.
 *
 * Outer form: 16 × 16 lanes each hold a block of the tile in registers. A slab of A and one of B are staged
 * in shared memory, and the next two are fetched into registers while these are multiplied.
 * Inner form, for a thin result whose operands both run along k: 32 lanes share each dot product. */
#include <string.h>

#include "emit/device/printer.h"
#include "ir/kernel.h"

enum { SIDE_LANES = 16, DOT_LANES = 32, THINNEST_OUTER = 8, ENOUGH_TILES = 64, UNKNOWN_SIZE = 512 };

/* In these texts `$` stands for the element type. */
static const char *const outer_start[] = {
    "const int64_t top = tile / across * (16 * HEIGHT), left = tile % across * (16 * WIDTH);",
    "const int y = LANE / 16, x = LANE % 16;",
    "$ sums[HEIGHT][WIDTH], a_next[A_LOADS], b_next[B_LOADS];",
    "#pragma unroll",
    "for (int i = 0; i < HEIGHT * WIDTH; i++) sums[i / WIDTH][i % WIDTH] = 0;",
    "for (int64_t start = -DEPTH; start < k; start += DEPTH) {",
    "#pragma unroll",
    "for (int i = 0; i < A_LOADS; i++) {",
    "const int at = i * 256 + LANE;",
    "const int64_t row = top + (A_ALONG_K ? at / DEPTH : at % (16 * HEIGHT));",
    "const int64_t step = start + DEPTH + (A_ALONG_K ? at % DEPTH : at / (16 * HEIGHT));",
    "a_next[i] = row < m && step < k ? A(row, step) : ($)0;",
    "}",
    "#pragma unroll",
    "for (int i = 0; i < B_LOADS; i++) {",
    "const int at = i * 256 + LANE;",
    "const int64_t column = left + (B_ALONG_K ? at / DEPTH : at % (16 * WIDTH));",
    "const int64_t step = start + DEPTH + (B_ALONG_K ? at % DEPTH : at / (16 * WIDTH));",
    "b_next[i] = column < n && step < k ? B(step, column) : ($)0;",
    "}",
    "if (start >= 0) {",
    "#pragma unroll",
    "for (int step = 0; step < DEPTH; step++) {",
    "$ a_part[HEIGHT], b_part[WIDTH];",
    "#pragma unroll",
    "for (int i = 0; i < HEIGHT; i++) a_part[i] = a_slab[step * A_PITCH + i / 4 * 64 + y * A_RUN + i % 4];",
    "#pragma unroll",
    "for (int j = 0; j < WIDTH; j++) b_part[j] = b_slab[step * B_PITCH + j / 4 * 64 + x * B_RUN + j % 4];",
    "#pragma unroll",
    "for (int i = 0; i < HEIGHT * WIDTH; i++) {",
    "sums[i / WIDTH][i % WIDTH] += a_part[i / WIDTH] * b_part[i % WIDTH];",
    "}",
    "}",
    "}",
    "BARRIER();",
    "#pragma unroll",
    "for (int i = 0; i < A_LOADS; i++) {",
    "const int at = i * 256 + LANE;",
    "const int step = A_ALONG_K ? at % DEPTH : at / (16 * HEIGHT);",
    "a_slab[step * A_PITCH + (A_ALONG_K ? at / DEPTH : at % (16 * HEIGHT))] = a_next[i];",
    "}",
    "#pragma unroll",
    "for (int i = 0; i < B_LOADS; i++) {",
    "const int at = i * 256 + LANE;",
    "const int step = B_ALONG_K ? at % DEPTH : at / (16 * WIDTH);",
    "b_slab[step * B_PITCH + (B_ALONG_K ? at / DEPTH : at % (16 * WIDTH))] = b_next[i];",
    "}",
    "BARRIER();",
    "}",
    "#pragma unroll",
    "for (int at = 0; at < HEIGHT * WIDTH; at++) {",
    "const int i = at / WIDTH, j = at % WIDTH;",
    "const int64_t row = top + i / 4 * 64 + y * A_RUN + i % 4;",
    "const int64_t column = left + j / 4 * 64 + x * B_RUN + j % 4;",
    "if (row < m && column < n) {",
    "$ product[1] = {sums[i][j]};",
    NULL,
};

static const char *const inner_start[] = {
    "const int64_t result = tile * 8 + LANE / 32, row = result / n, column = result % n;",
    "$ sum = 0;",
    "for (int64_t step = LANE % 32; row < m && step < k; step += 32) sum += A(row, step) * B(step, column);",
    "BARRIER();",
    "parts[LANE] = sum;",
    "BARRIER();",
    "if (LANE % 32 == 0) {",
    "if (row < m) {",
    "$ product[1] = {0};",
    "for (int i = 0; i < 32; i++) product[0] += parts[LANE + i];",
    NULL,
};

typedef struct Product {
    Printer *printer;
    IrValues operands;
    const char *type;
} Product;

/* `A(row, step)` or `B(step, column)`, which `at` points to. Gives its last character. */
static const char *expand_element(const Product *product, const char *at, Buffer *line)
{
    Printer *printer = product->printer;
    IrValue *const *operand = product->operands.items + (*at == 'A' ? IR_TILED_A : IR_TILED_B);
    const char *comma = strchr(at, ',');
    const char *end = strchr(at, ')');
    const char *tensor = emit_value(&printer->lane, operand[0]);
    const char *row_stride = emit_value(&printer->lane, operand[2]);
    buffer_format(line, "%s[%c_start + %.*s * %s +%.*s * %s]", tensor, *at == 'A' ? 'a' : 'b',
                  (int)(comma - at - 2), at + 2, row_stride, (int)(end - comma - 1), comma + 1,
                  emit_value(&printer->lane, operand[3]));
    return end;
}

static void print_template(const Product *product, const char *const *lines)
{
    for (; *lines; lines++) {
        Buffer line = {.arena = product->printer->arena};
        for (const char *at = *lines; *at; at++) {
            if (*at == '$')
                buffer_append_text(&line, product->type);
            else if ((*at == 'A' || *at == 'B') && at[1] == '(')
                at = expand_element(product, at, &line);
            else
                buffer_append_char(&line, *at);
        }
        if (**lines == '}')
            print_block_end(product->printer);
        else
            print_line(product->printer, "%s", buffer_text(&line));
    }
}

static int64_t size_or_guess(const IrValue *size)
{
    return ir_is_constant(size) ? size->integer : UNKNOWN_SIZE;
}

static int64_t tiles_along(int64_t size, int block)
{
    return (size + SIDE_LANES * block - 1) / (SIDE_LANES * block);
}

/* The largest blocks that the result fills, and that still leave tiles enough for a large GPU. */
static void choose_blocks(IrValues operands, int *height, int *width)
{
    int64_t m = size_or_guess(operands.items[IR_TILED_M]);
    int64_t n = size_or_guess(operands.items[IR_TILED_N]);
    double matrices = 1;
    for (size_t i = IR_TILED_BATCH; i < operands.count; i += 3)
        matrices *= (double)size_or_guess(operands.items[i]);
    *height = *width = operands.items[IR_TILED_A]->type->element == IR_F64 ? 4 : 8;
    while (*height > 1 && SIDE_LANES * *height / 2 >= m)
        *height /= 2;
    while (*width > 1 && SIDE_LANES * *width / 2 >= n)
        *width /= 2;
    while (*height * *width > 4 &&
           matrices * (double)tiles_along(m, *height) * (double)tiles_along(n, *width) < ENOUGH_TILES)
        *(*height > *width ? height : width) /= 2;
}

static void declare_slab(const Product *product, char letter, int block, int depth, bool runs_along_k)
{
    Printer *printer = product->printer;
    int pitch = SIDE_LANES * block + 4; /* so that lanes that store along k meet different banks */
    print_line(printer, "enum { %c_LOADS = %d, %c_PITCH = %d, %c_RUN = %d, %c_ALONG_K = %d };", letter,
               SIDE_LANES * block * depth / GROUP_LANES, letter, pitch, letter, block < 4 ? block : 4, letter,
               runs_along_k);
    buffer_format(&printer->head, "    SHARED(%s, %s_slab, %d);\n", product->type, letter == 'A' ? "a" : "b",
                  pitch * depth);
}

/* These two give the host's count of the tiles in one matrix, and define `tiles` as the same. */
static const char *declare_outer(const Product *product, const char *m, const char *n)
{
    Printer *printer = product->printer;
    IrValue *const *at = product->operands.items;
    int height = 0;
    int width = 0;
    choose_blocks(product->operands, &height, &width);
    int depth = height * width == 64 ? 8 : 16;
    print_line(printer, "enum { HEIGHT = %d, WIDTH = %d, DEPTH = %d };", height, width, depth);
    declare_slab(product, 'A', height, depth, !ir_is_number(at[IR_TILED_A_ROW_STRIDE], 1));
    declare_slab(product, 'B', width, depth, ir_is_number(at[IR_TILED_B_ROW_STRIDE], 1));
    int rows = SIDE_LANES * height;
    int columns = SIDE_LANES * width;
    print_line(printer, "const int64_t across = (n + %d) / %d, tiles = (m + %d) / %d * across;", columns - 1,
               columns, rows - 1, rows);
    return arena_format(printer->arena, "((%s + %d) / %d) * ((%s + %d) / %d)", m, rows - 1, rows, n,
                        columns - 1, columns);
}

static const char *declare_inner(const Product *product, const char *m, const char *n)
{
    Printer *printer = product->printer;
    int results = GROUP_LANES / DOT_LANES;
    buffer_format(&printer->head, "    SHARED(%s, parts, %d);\n", product->type, GROUP_LANES);
    print_line(printer, "const int64_t tiles = (m * n + %d) / %d;", results - 1, results);
    return arena_format(printer->arena, "((%s * %s + %d) / %d)", m, n, results - 1, results);
}

static void print_starts(const Product *product)
{
    Printer *printer = product->printer;
    IrValue *const *at = product->operands.items;
    print_line(printer, "const int64_t tile = item %% tiles, batch = item / tiles;");
    print_line(printer, "int64_t a_start = %s;", emit_value(&printer->lane, at[IR_TILED_A_OFFSET]));
    print_line(printer, "int64_t b_start = %s;", emit_value(&printer->lane, at[IR_TILED_B_OFFSET]));
    const char *rest = "batch";
    for (size_t end = product->operands.count; end > IR_TILED_BATCH; end -= 3) {
        const char *size = emit_value(&printer->lane, at[end - 3]);
        print_line(printer, "a_start += %s %% %s * %s;", rest, size, emit_value(&printer->lane, at[end - 2]));
        print_line(printer, "b_start += %s %% %s * %s;", rest, size, emit_value(&printer->lane, at[end - 1]));
        rest = arena_format(printer->arena, "%s / %s", rest, size);
    }
}

/* The epilogue gets each element as a block of its own, straight from its register. */
static void print_result(const Product *product, const IrOp *op, const char *c)
{
    Printer *printer = product->printer;
    const char *place = arena_format(printer->arena, "%s[(batch * m + row) * n + column]", c);
    bool stores = op->attributes.integer & IR_TILED_STORES;
    if (stores)
        print_line(printer, "%s = product[0];", place);
    if (!op->regions[0])
        return;
    static const char *const block[IR_BLOCK_PARAMETER_COUNT] = {
        [IR_BLOCK_BATCH] = "batch",   [IR_BLOCK_ROW] = "row",    [IR_BLOCK_ROWS] = "1L",
        [IR_BLOCK_COLUMN] = "column", [IR_BLOCK_COLUMNS] = "1L", [IR_BLOCK_ELEMENTS] = "product",
        [IR_BLOCK_ROW_STRIDE] = "0L"};
    for (size_t i = 0; i < IR_BLOCK_PARAMETER_COUNT; i++)
        printer_bind(printer, op->regions[0]->parameters.items[op->results.count + i], block[i]);
    emit_ops(&printer->lane, op->regions[0]);
}

void print_matmul_kernel(Printer *printer, const IrOp *op)
{
    IrValues operands = ir_values_from(op->operands, op->results.count);
    IrValue *const *at = operands.items;
    Product product = {printer, operands, printer_element_type(printer, at[IR_TILED_A]->type->element)};
    const char *c = NULL;
    for (size_t i = 0; i < op->results.count; i++) {
        const char *name = printer_add_output(printer, op->operands.items[i]);
        c = i ? c : name;
        if (op->regions[0])
            printer_bind(printer, op->regions[0]->parameters.items[i], name);
    }
    printer->item_is_group = printer->needs_all_lanes = true;
    for (int i = 0; i < 3; i++)
        print_line(printer, "const int64_t %c = %s;", "mnk"[i],
                   emit_value(&printer->lane, at[IR_TILED_M + i]));
    bool is_inner =
        op->attributes.integer & IR_TILED_INNER &&
        (size_or_guess(at[IR_TILED_M]) < THINNEST_OUTER || size_or_guess(at[IR_TILED_N]) < THINNEST_OUTER);
    printer->items = (is_inner ? declare_inner : declare_outer)(
        &product, emit_value(printer->host, at[IR_TILED_M]), emit_value(printer->host, at[IR_TILED_N]));
    const char *count = "tiles";
    for (size_t i = IR_TILED_BATCH; i < operands.count; i += 3) {
        printer->items =
            arena_format(printer->arena, "%s * %s", printer->items, emit_value(printer->host, at[i]));
        count = arena_format(printer->arena, "%s * %s", count, emit_value(&printer->lane, at[i]));
    }
    print_items_head(printer, count);
    print_starts(&product);
    print_template(&product, is_inner ? inner_start : outer_start);
    print_result(&product, op, c);
    while (printer->lane.depth > 1)
        print_block_end(printer);
}
