/* exif.c: EXIF data are laid out as a TIFF file: a byte order, the offset of a directory, and there a count
 * and that many entries, each a tag, a type, a count and a value. Data that are damaged give no orientation,
 * as in a viewer. */
#include "formats/picture/picture.h"

#include <string.h>

enum { HEADER_SIZE = 8, ENTRY_SIZE = 12, TAG_ORIENTATION = 0x0112, TYPE_LONG = 4, LAST_ORIENTATION = 8 };

static int64_t number_at(const uint8_t *bytes, int64_t offset, int size)
{
    int64_t value = 0;
    for (int i = 0; i < size; i++)
        value = value << 8 | bytes[offset + (bytes[0] == 'M' ? i : size - 1 - i)];
    return value;
}

int faber_exif_orientation(const uint8_t *bytes, int64_t size)
{
    if (size < HEADER_SIZE || (memcmp(bytes, "II*\0", 4) != 0 && memcmp(bytes, "MM\0*", 4) != 0))
        return 0;
    int64_t entry = number_at(bytes, 4, 4) + 2;
    int64_t count = entry <= size ? number_at(bytes, entry - 2, 2) : 0;
    for (; count > 0 && entry + ENTRY_SIZE <= size; count--, entry += ENTRY_SIZE) {
        if (number_at(bytes, entry, 2) != TAG_ORIENTATION)
            continue;
        int64_t value = number_at(bytes, entry + 8, number_at(bytes, entry + 2, 2) == TYPE_LONG ? 4 : 2);
        return value <= LAST_ORIENTATION ? (int)value : 0;
    }
    return 0;
}
