/* One build of the tiles. kernels.cmake sets TILES_NAME, VECTOR_BYTES, ELEMENT_BYTES and the
 * instruction set, and turns contraction off so that only multiply_add fuses. */
#include "kernels/tiles.h"

#include "kernels/tiles/inner.h"
#include "kernels/tiles/outer.h"
#include "kernels/tiles/pack.h"

const FaberTiles TILES_NAME = {
    .element_size = ELEMENT_BYTES,
    .lanes = LANES,
    .panel_columns = PANEL_COLUMNS,
    .outer = outer_strip,
    .inner = inner_strip,
    .pack = pack_block,
    .pack_panels = pack_panels,
    .pack_strip = pack_strip,
};
