/* The calls that compute a matrix product: of a tile in `runtime/devices/dialects/products.h`, of the
 * vendor's library, and of the runtime on the host. */
#include "emit/device/printer.h"
#include "ir/kernel.h"

enum { SMALLEST_LIBRARY_SIDE = 128 }; /* as in runtime/devices/launch.c */

/* Gives the arguments of the tile's macro that belong to this side. */
static const char *print_side(Printer *printer, int which, IrValue *const *operands)
{
    static const char *const names[] = {[IR_SIDE_START] = "start",
                                        [IR_SIDE_LINE_STRIDE] = "line_stride",
                                        [IR_SIDE_STEP_STRIDE] = "step_stride",
                                        [IR_SIDE_LINES] = "lines",
                                        [IR_SIDE_FIRST] = "first"};
    Emitter *lane = &printer->lane;
    char letter = "AB"[which];
    IrTileSide side = printer->grid->tile->sides[which];
    IrElement element = operands[IR_SIDE_TENSOR]->type->element;
    buffer_format(&printer->head, "    typedef %s %c_STORED;\n", ir_element_c_type(element), letter);
    buffer_format(
        &printer->head,
        "    enum { %c_BLOCK = %d, %c_RUN = %d, %c_ALONG_K = %d, %c_ALIGNED = %d, %c_FULL = %d };\n", letter,
        side.block, letter, side.run, letter, side.is_along_k, letter, side.aligned, letter, side.is_full);
    for (int i = IR_SIDE_START; i < IR_SIDE_OPERAND_COUNT; i++)
        emit_line(lane, "const Index %c_%s = (Index)%s;", letter, names[i], emit_value(lane, operands[i]));
    return arena_format(lane->arena, "%s, %s", emit_value(lane, operands[IR_SIDE_TENSOR]),
                        ir_element_is_half(element)
                            ? arena_format(lane->arena, "faber_%s_to_f32", ir_element_name(element))
                            : "(T)");
}

void print_tile(Printer *printer, const IrOp *op)
{
    Emitter *lane = &printer->lane;
    const IrTile *tile = printer->grid->tile;
    IrValue *const *at = op->operands.items;
    const char *form = !tile->is_half ? "" : at[IR_TILE_SIDES]->type->element == IR_F16 ? "F16_" : "BF16_";
    buffer_format(&printer->head, "    typedef %s T;\n    typedef %s Index;\n    enum { K_MULTIPLE = %d };\n",
                  ir_element_c_type(at[IR_TILE_SUMS]->type->element), tile->is_narrow ? "int32_t" : "int64_t",
                  tile->k_multiple);
    emit_line(lane, "const Index k = (Index)%s;", emit_value(lane, at[IR_TILE_K]));
    const char *a = print_side(printer, 0, at + IR_TILE_SIDES);
    const char *b = print_side(printer, 1, at + IR_TILE_SIDES + IR_SIDE_OPERAND_COUNT);
    buffer_format(&printer->head, "    %sTILE_MEMORY();\n", form);
    emit_line(lane, "%sTILE_SUMS(%s, %s, %s);", form, emit_value(lane, at[IR_TILE_SUMS]), a, b);
}

static bool suits_library(const IrValue *tensor)
{
    return !ir_type_is_small(tensor->type) && !ir_element_is_half(tensor->type->element);
}

const char *library_product(Emitter *host, const IrOp *op)
{
    IrValues operands = ir_values_from(op->operands, op->results.count);
    IrValue *const *at = operands.items;
    bool is_batched = operands.count > IR_TILED_BATCH;
    bool suits = !op->regions[0] && operands.count <= IR_TILED_BATCH + 3 && suits_library(at[IR_TILED_A]) &&
                 suits_library(at[IR_TILED_B]) && suits_library(op->operands.items[0]);
    for (int i = IR_TILED_M; i <= IR_TILED_K; i++)
        suits &= !ir_is_constant(at[i]) || at[i]->integer >= SMALLEST_LIBRARY_SIDE;
    if (!suits)
        return NULL;
    Buffer call = {.arena = host->arena};
    buffer_append_text(&call, "faber_device_multiply(&(FaberDeviceProduct){");
    for (size_t side = 0; side < 2; side++)
        buffer_format(&call, "{%s, %s}, ",
                      emit_values(host, ir_values_part(operands, side ? IR_TILED_B : IR_TILED_A, 4)),
                      is_batched ? emit_value(host, at[IR_TILED_BATCH + 1 + side]) : "0");
    buffer_format(&call, "%s, %s, %s})", emit_value(host, op->operands.items[0]),
                  emit_values(host, ir_values_part(operands, IR_TILED_M, 3)),
                  is_batched ? emit_value(host, at[IR_TILED_BATCH]) : "1");
    return buffer_text(&call);
}
