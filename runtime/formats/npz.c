/* npz.c: a zip archive of npy files, stored or deflated.
 *
 * Sizes and checksums are taken from the central directory. What we write is stored, and always in the
 * zip64 form, so that large files need no other path. */
#include "formats/npy.h"
#include "text/utf8.h"
#include "values/memory.h"

#include <string.h>

#define MEMBER_EXTENSION ".npy"

enum {
    LOCAL_MARK = 0x04034b50,
    CENTRAL_MARK = 0x02014b50,
    END_MARK = 0x06054b50,
    END64_MARK = 0x06064b50,
    LOCATOR_MARK = 0x07064b50,
    LOCAL_SIZE = 30,
    CENTRAL_SIZE = 46,
    END_SIZE = 22,
    END64_SIZE = 56,
    LOCATOR_SIZE = 20,
    LONGEST_FIELD = 0xffff,
    ZIP64_EXTRA = 1,
    ZIP64_VERSION = 45,
    FLAG_ENCRYPTED = 1,
    FLAG_UTF8 = 1 << 11,
    METHOD_STORED = 0,
    METHOD_DEFLATED = 8,
    FIRST_OF_JANUARY_1980 = 0x21,
    EXTENSION_SIZE = sizeof MEMBER_EXTENSION - 1,
};

/* Takes little-endian fields from a record whose size has been checked. */
static uint64_t next(const uint8_t **cursor, int size)
{
    *cursor += size;
    return faber_little_endian(*cursor - size, size);
}

static bool recognise(const uint8_t *head, int64_t size)
{
    (void)size;
    uint64_t mark = next(&head, 4);
    return mark == LOCAL_MARK || mark == END_MARK;
}

static bool refuse_directory(DataFile *file)
{
    return FAIL(&file->problem, "it is cut short or damaged: its zip directory cannot be read");
}

typedef struct {
    uint64_t count, size, offset;
} Directory;

static bool find_directory(DataFile *file, Directory *directory)
{
    uint8_t tail[LOCATOR_SIZE + END_SIZE + LONGEST_FIELD];
    int64_t size = file->input.size < (int64_t)sizeof tail ? file->input.size : (int64_t)sizeof tail;
    if (!faber_input_read(&file->input, file->input.size - size, tail, size))
        return false;
    int64_t end = size - END_SIZE;
    while (end >= 0 && (faber_little_endian(tail + end, 4) != END_MARK ||
                        end + END_SIZE + (int64_t)faber_little_endian(tail + end + END_SIZE - 2, 2) != size))
        end--;
    if (end < 0)
        return refuse_directory(file);
    const uint8_t *cursor = tail + end + 10; /* past the mark, two disk numbers and this disk's count */
    directory->count = next(&cursor, 2);
    directory->size = next(&cursor, 4);
    directory->offset = next(&cursor, 4);
    if (end < LOCATOR_SIZE || faber_little_endian(tail + end - LOCATOR_SIZE, 4) != LOCATOR_MARK)
        return true;
    uint8_t end64[END64_SIZE];
    int64_t offset = (int64_t)faber_little_endian(tail + end - LOCATOR_SIZE + 8, 8);
    if (!faber_input_read(&file->input, offset, end64, sizeof end64) ||
        faber_little_endian(end64, 4) != END64_MARK)
        return refuse_directory(file);
    cursor = end64 + 32; /* past the same, its own size and two versions */
    directory->count = next(&cursor, 8);
    directory->size = next(&cursor, 8);
    directory->offset = next(&cursor, 8);
    return true;
}

typedef struct {
    uint64_t flags, method, checksum, size, packed_size, offset;
    const char *name;
    int64_t name_size;
} Member;

/* A field that is all ones has its real value among the extras. */
static void read_zip64_extra(const uint8_t *cursor, const uint8_t *end, Member *member)
{
    while (end - cursor >= 4) {
        uint64_t kind = next(&cursor, 2);
        int64_t size = (int64_t)next(&cursor, 2);
        if (size > end - cursor)
            return;
        const uint8_t *extra_end = cursor + size;
        uint64_t *fields[] = {&member->size, &member->packed_size, &member->offset};
        for (int i = 0; i < 3 && kind == ZIP64_EXTRA; i++)
            if (*fields[i] == UINT32_MAX && extra_end - cursor >= 8)
                *fields[i] = next(&cursor, 8);
        cursor = extra_end;
    }
}

static bool read_member(const uint8_t **cursor, const uint8_t *end, Member *member)
{
    if (end - *cursor < CENTRAL_SIZE || next(cursor, 4) != CENTRAL_MARK)
        return false;
    *cursor += 4; /* two versions */
    member->flags = next(cursor, 2);
    member->method = next(cursor, 2);
    *cursor += 4; /* time and date */
    member->checksum = next(cursor, 4);
    member->packed_size = next(cursor, 4);
    member->size = next(cursor, 4);
    member->name_size = (int64_t)next(cursor, 2);
    int64_t extra_size = (int64_t)next(cursor, 2);
    int64_t comment_size = (int64_t)next(cursor, 2);
    *cursor += 8; /* disk and attributes */
    member->offset = next(cursor, 4);
    if (member->name_size + extra_size + comment_size > end - *cursor)
        return false;
    member->name = (const char *)*cursor;
    *cursor += member->name_size;
    read_zip64_extra(*cursor, *cursor + extra_size, member);
    *cursor += extra_size + comment_size;
    return true;
}

static bool locate(DataFile *file, const Member *member, Region *region)
{
    if (member->flags & FLAG_ENCRYPTED)
        return FAIL(&file->problem, "it is encrypted");
    if (member->method != METHOD_STORED && member->method != METHOD_DEFLATED)
        return FAIL(&file->problem, "expected it stored or deflated, found zip method %d",
                    (int)member->method);
    uint8_t local[LOCAL_SIZE];
    if (!faber_input_read(&file->input, (int64_t)member->offset, local, sizeof local) ||
        faber_little_endian(local, 4) != LOCAL_MARK || member->packed_size > (uint64_t)file->input.size)
        return refuse_directory(file);
    uint64_t name_and_extra =
        faber_little_endian(local + LOCAL_SIZE - 4, 2) + faber_little_endian(local + LOCAL_SIZE - 2, 2);
    *region = (Region){(int64_t)(member->offset + LOCAL_SIZE + name_and_extra), (int64_t)member->packed_size,
                       member->method == METHOD_STORED ? PACKING_NONE : PACKING_DEFLATE, true,
                       (uint32_t)member->checksum};
    return true;
}

static bool add_member(DataFile *file, const Member *member)
{
    int64_t stem_size = member->name_size - EXTENSION_SIZE;
    if (stem_size < 0 || memcmp(member->name + stem_size, MEMBER_EXTENSION, EXTENSION_SIZE) != 0)
        return true;
    FaberText *name = faber_text_repaired(member->name, stem_size);
    Stored stored = {.text = NULL};
    faber_data_file_blame(file, name);
    bool added = locate(file, member, &stored.region) && faber_data_file_add(file, name, &stored);
    faber_data_file_blame(file, NULL);
    faber_release(name);
    return added;
}

static bool open_file(DataFile *file)
{
    Directory directory;
    if (!find_directory(file, &directory))
        return false;
    if (directory.size > (uint64_t)file->input.size)
        return refuse_directory(file);
    uint8_t *records = faber_workspace_acquire((int64_t)directory.size);
    const uint8_t *cursor = records;
    const uint8_t *end = records + directory.size;
    bool sound = faber_input_read(&file->input, (int64_t)directory.offset, records, (int64_t)directory.size);
    for (uint64_t i = 0; sound && i < directory.count; i++) {
        Member member;
        sound = read_member(&cursor, end, &member) && add_member(file, &member);
    }
    sound = sound && cursor == end;
    faber_workspace_release(records);
    if (sound && directory.count > 0 && file->names->length == 0)
        return FAIL(&file->problem,
                    "it is a zip archive with no npy arrays; a spreadsheet must be exported as "
                    "CSV, and a PyTorch checkpoint as safetensors");
    return sound || refuse_directory(file);
}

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
    faber_output_integer(output, (uint64_t)member->name_size + EXTENSION_SIZE, 2);
    faber_output_integer(output, 4 + (uint64_t)extra_size, 2);
    if (is_central) {
        faber_output_integer(output, 0, 2); /* no comment */
        faber_output_integer(output, 0, 8); /* disk and attributes */
        faber_output_integer(output, UINT32_MAX, 4);
    }
    faber_output_write(output, member->name, member->name_size);
    faber_output_write(output, MEMBER_EXTENSION, EXTENSION_SIZE);
    faber_output_integer(output, ZIP64_EXTRA, 2);
    faber_output_integer(output, (uint64_t)extra_size, 2);
    faber_output_write(output, (uint64_t[]){member->size, member->size, member->offset}, extra_size);
}

static Member write_member(Output *output, const FaberText *name, const Leaf *leaf)
{
    NpyArray array = faber_npy_encode(leaf);
    Member member = {.name = name->size ? name->bytes : WHOLE_VALUE_NAME,
                     .name_size = name->size ? name->size : (int64_t)strlen(WHOLE_VALUE_NAME),
                     .size = (uint64_t)(array.header_size + array.elements_size),
                     .offset = (uint64_t)output->position};
    member.checksum = crc32_z(0, (const uint8_t *)array.header, (size_t)array.header_size);
    if (array.elements_size > 0)
        member.checksum = crc32_z(member.checksum, array.elements->data, (size_t)array.elements_size);
    if (member.name_size + EXTENSION_SIZE > LONGEST_FIELD)
        faber_problem_set(output->problem, "the name `%s` is too long for npz",
                          faber_excerpt_text(name).text);
    write_record(output, &member, false);
    faber_output_write(output, array.header, array.header_size);
    faber_output_write(output, array.elements->data, array.elements_size);
    faber_release(array.elements);
    return member;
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

static void write_file(DataFile *file, Output *output)
{
    int64_t count = file->names->length;
    Member *members = faber_workspace_acquire(count * (int64_t)sizeof *members);
    for (int64_t i = 0; i < count; i++)
        members[i] = write_member(output, faber_data_file_name(file, i), faber_data_file_leaf(file, i));
    int64_t offset = output->position;
    for (int64_t i = 0; i < count; i++)
        write_record(output, &members[i], true);
    write_end(output, (Directory){(uint64_t)count, (uint64_t)(output->position - offset), (uint64_t)offset});
    faber_workspace_release(members);
}

const Format faber_npz_format = {
    "npz", ".npz", recognise, open_file, faber_npy_read_layout, &faber_array_reader, write_file};
