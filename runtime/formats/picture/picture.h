/* picture.h: what the parts of the PNG and JPEG formats share.
 *
 *     marks.c       recognises them; all that a program links unless it calls faber_file_expect_picture
 *     pixels.c      turns what was decoded into the tensor that was asked for
 *     png_read.c    decodes, with libpng
 *     jpeg_read.c   decodes, with libjpeg
 *     exif.c        finds which way up a picture is */
#ifndef FABER_FORMATS_PICTURE_PICTURE_H
#define FABER_FORMATS_PICTURE_PICTURE_H

#include "formats/format.h"

/* Rows of pixels as the file orders them. */
typedef struct {
    bool wants_indices; /* given: a palette of colours is to be left unapplied */
    int64_t height, width;
    int channels;         /* grey, grey and alpha, RGB or RGBA */
    FaberElement element; /* u8 or u16 */
    bool is_indices;
    bool is_cmyk;    /* the four channels are inks, inverted as Adobe writes them */
    int orientation; /* EXIF's number, or 0 */
    void *pixels;
} Picture;

/* Each reads a file that is held in memory. It fills in the picture's description, and decodes too if
 * `pixels` is not NULL. So a caller allocates between two calls, and no trap can abandon the library's
 * memory. */
bool faber_png_read(const Input *input, Picture *picture);
bool faber_jpeg_read(const Input *input, Picture *picture);

/* The orientation, from 1 to 8, in EXIF data that start at their TIFF header. 0 if they give none. */
int faber_exif_orientation(const uint8_t *bytes, int64_t size);

/* Records that only certain types load a picture. */
void faber_picture_refuse_type(DataFile *file);

#endif
