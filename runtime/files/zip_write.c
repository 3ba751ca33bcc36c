/* zip_write.c: an archive of stored members, as PKWARE's APPNOTE.TXT lays it out. It is always in the zip64
 * form, so that large files need no other path.
 *
 * minizip's writer seeks back to each header, which a pipe or a gzipped file does not allow, and in
 * version 1.1 it crashes when memory runs out. */
#include "files/zip.h"

enum {
    LOCAL_MARK = 0x04034b50,
    CENTRAL_MARK = 0x02014b50,
    END_MARK = 0x06054b50,
    END64_MARK = 0x06064b50,
    LOCATOR_MARK = 0x07064b50,
    END64_SIZE = 56,
    ZIP64_EXTRA = 1,
    ZIP64_VERSION = 45,
    FLAG_UTF8 = 1 << 11,
    METHOD_STORED = 0,
    FIRST_OF_JANUARY_1980 = 0x21,
};

typedef struct {
    FaberText *name;
    uint64_t checksum, size, offset;
} Member;

typedef struct {
    uint64_t count, size, offset;
} Directory;

static void write_record(Output *output, const Member *member, bool is_central)
{
    int extra_size = is_central ? 3 * 8 : 2 * 8;
    faber_output_integer(output, is_central ? CENTRAL_MARK : LOCAL_MARK, 4);
    if (is_central)
        faber_output_integer(output, ZIP64_VERSION, 2);
    faber_output_integer(output, ZIP64_VERSION, 2);
    faber_output_integer(output, FLAG_UTF8, 2);
    faber_output_integer(output, METHOD_STORED, 2);
    faber_output_integer(output, FIRST_OF_JANUARY_1980 << 16, 4);
    faber_output_integer(output, member->checksum, 4);
    faber_output_integer(output, UINT64_MAX, 8); /* both sizes */
    faber_output_integer(output, (uint64_t)member->name->size, 2);
    faber_output_integer(output, 4 + (uint64_t)extra_size, 2);
    if (is_central) {
        faber_output_integer(output, 0, 2); /* no comment */
        faber_output_integer(output, 0, 8); /* disk and attributes */
        faber_output_integer(output, UINT32_MAX, 4);
    }
    faber_output_write(output, member->name->bytes, member->name->size);
    faber_output_integer(output, ZIP64_EXTRA, 2);
    faber_output_integer(output, (uint64_t)extra_size, 2);
    faber_output_write(output, (uint64_t[]){member->size, member->size, member->offset}, extra_size);
}

void faber_zip_add(ZipWriter *writer, FaberText *name, const void *head, int64_t head_size, const void *body,
                   int64_t body_size)
{
    Output *output = writer->output;
    Member member = {faber_retain(name), crc32_z(0, head, (size_t)head_size),
                     (uint64_t)(head_size + body_size), (uint64_t)output->position};
    if (body_size > 0)
        member.checksum = crc32_z(member.checksum, body, (size_t)body_size);
    writer->members = faber_list_append(writer->members, &member, sizeof member, false);
    write_record(output, &member, false);
    faber_output_write(output, head, head_size);
    faber_output_write(output, body, body_size);
}

static uint64_t capped(uint64_t value, uint64_t ceiling)
{
    return value < ceiling ? value : ceiling;
}

static void write_end(Output *output, Directory directory)
{
    /* NumPy knows an archive with no members by its first bytes, which must be the plain end record. */
    if (directory.count > 0) {
        faber_output_integer(output, END64_MARK, 4);
        faber_output_integer(output, END64_SIZE - 12, 8);
        faber_output_integer(output, ZIP64_VERSION << 16 | ZIP64_VERSION, 4);
        faber_output_write(
            output, (uint64_t[]){0, directory.count, directory.count, directory.size, directory.offset},
            5 * sizeof(uint64_t));
        faber_output_integer(output, LOCATOR_MARK, 8); /* and disk 0 */
        faber_output_integer(output, directory.offset + directory.size, 8);
        faber_output_integer(output, 1, 4); /* disks */
    }
    faber_output_integer(output, END_MARK, 8); /* and two disk numbers */
    faber_output_integer(output, capped(directory.count, UINT16_MAX), 2);
    faber_output_integer(output, capped(directory.count, UINT16_MAX), 2);
    faber_output_integer(output, capped(directory.size, UINT32_MAX), 4);
    faber_output_integer(output, capped(directory.offset, UINT32_MAX), 4);
    faber_output_integer(output, 0, 2); /* no comment */
}

void faber_zip_close(ZipWriter *writer)
{
    Output *output = writer->output;
    const Member *members = (const Member *)writer->members->data;
    int64_t count = writer->members->length;
    int64_t offset = output->position;
    for (int64_t i = 0; i < count; i++) {
        write_record(output, &members[i], true);
        faber_release(members[i].name);
    }
    write_end(output, (Directory){(uint64_t)count, (uint64_t)(output->position - offset), (uint64_t)offset});
    faber_release(writer->members);
}
