/* jpeg_read.c: libjpeg only warns of damaged data, and carries on with grey. Here that is an error. */
#include "formats/picture/picture.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>

#include <jerror.h>

#define EXIF_MARK "Exif\0"

enum {
    /* Each scan of a progressive file is a pass over the whole picture. Encoders write about ten. */
    MOST_SCANS = 500,
    /* Huffman's codes need a bit for each block of 8 by 8, and a channel may have a 16th of the samples. */
    MOST_PIXELS_IN_A_BYTE = 8 * 64 * 16,
};

typedef struct {
    struct jpeg_decompress_struct decoder;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    Problem *problem;
    jmp_buf escape;
} Decoding;

static void refuse(j_common_ptr common)
{
    Decoding *decoding = (Decoding *)common;
    char cause[JMSG_LENGTH_MAX];
    common->err->format_message(common, cause);
    if (common->err->msg_code == JERR_OUT_OF_MEMORY)
        faber_problem_set(decoding->problem, "out of memory");
    else if (common->err->msg_code == JWRN_JPEG_EOF)
        faber_problem_set(decoding->problem, "it is cut short: it ends before the picture does");
    else
        faber_problem_set(decoding->problem, "it is damaged, or a rare kind of JPEG (%s)", cause);
    longjmp(decoding->escape, 1);
}

/* Some cameras write odd headers over sound data. Stray bytes after a scan mean that it was misread. */
static void judge_message(j_common_ptr common, int level)
{
    int code = common->err->msg_code;
    bool is_about_header =
        code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL ||
        (code == JWRN_EXTRANEOUS_DATA && ((j_decompress_ptr)common)->input_scan_number == 0);
    if (level < 0 && !is_about_header)
        refuse(common);
}

static void limit_scans(j_common_ptr common)
{
    Decoding *decoding = (Decoding *)common;
    if (decoding->decoder.input_scan_number <= MOST_SCANS)
        return;
    faber_problem_set(decoding->problem, "it is damaged: it has more than %d scans", MOST_SCANS);
    longjmp(decoding->escape, 1);
}

static int find_orientation(const struct jpeg_decompress_struct *decoder)
{
    for (jpeg_saved_marker_ptr marker = decoder->marker_list; marker; marker = marker->next)
        if (marker->data_length >= sizeof EXIF_MARK && memcmp(marker->data, EXIF_MARK, sizeof EXIF_MARK) == 0)
            return faber_exif_orientation(marker->data + sizeof EXIF_MARK,
                                          (int64_t)(marker->data_length - sizeof EXIF_MARK));
    return 0;
}

static void read_file(Decoding *decoding, const Input *input, Picture *picture)
{
    struct jpeg_decompress_struct *decoder = &decoding->decoder;
    jpeg_create_decompress(decoder);
    decoder->progress = &decoding->progress;
    jpeg_mem_src(decoder, (const unsigned char *)input->memory->data, (unsigned long)input->size);
    jpeg_save_markers(decoder, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(decoder, TRUE);
    picture->height = decoder->image_height;
    picture->width = decoder->image_width;
    picture->channels = decoder->num_components;
    picture->element = FABER_U8;
    picture->is_cmyk = decoder->out_color_space == JCS_CMYK;
    picture->orientation = find_orientation(decoder);
    if (decoder->out_color_space == JCS_UNKNOWN)
        ERREXIT(decoder, JERR_BAD_J_COLORSPACE);
    if (!decoder->arith_code && picture->height * picture->width / MOST_PIXELS_IN_A_BYTE > input->size)
        ERREXIT(decoder, JWRN_JPEG_EOF);
    if (!picture->pixels)
        return;
    jpeg_start_decompress(decoder);
    while (decoder->output_scanline < decoder->output_height) {
        JSAMPROW row =
            (JSAMPROW)picture->pixels + decoder->output_scanline * picture->width * picture->channels;
        jpeg_read_scanlines(decoder, &row, 1);
    }
    jpeg_finish_decompress(decoder);
}

static void try_reading(Decoding *decoding, const Input *input, Picture *picture)
{
    if (!setjmp(decoding->escape))
        read_file(decoding, input, picture);
}

bool faber_jpeg_read(const Input *input, Picture *picture)
{
    Decoding decoding = {.progress.progress_monitor = limit_scans, .problem = input->problem};
    decoding.decoder.err = jpeg_std_error(&decoding.errors);
    decoding.errors.error_exit = refuse;
    decoding.errors.emit_message = judge_message;
    try_reading(&decoding, input, picture);
    jpeg_destroy_decompress(&decoding.decoder);
    return !input->problem->cause[0];
}
