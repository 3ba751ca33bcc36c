/* zip_list.c: minizip finds and walks the directory. The offsets and marks here are those of PKWARE's
 * APPNOTE.TXT, sections 4.3 and 4.5.3. */
#include "files/zip.h"

#include "values/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <minizip/unzip.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LOCAL_MARK "PK\3\4"
#define END64_MARK "PK\6\6"
#define END_MARK "PK\5\6"

enum {
    MARK_SIZE = 4,
    END_SIZE = 22,
    END64_SIZE = 76,      /* with its locator */
    LOCAL_SIZE = 30,      /* of a local header, which ends in the sizes of its name and its extra fields */
    OFFSET_IN_ENTRY = 42, /* where a directory entry says where its local header is */
    ZIP64_FIELD = 1,
    FLAG_ENCRYPTED = 1,
};

bool faber_zip_recognise(const uint8_t *head)
{
    return memcmp(head, LOCAL_MARK, MARK_SIZE) == 0 || memcmp(head, END_MARK, MARK_SIZE) == 0;
}

static void *give_file(void *file, const void *name, int mode)
{
    (void)name, (void)mode;
    return file;
}

static int keep_open(void *context, void *file)
{
    (void)context, (void)file;
    return 0;
}

/* Has minizip work on a file that we open and close. */
static zlib_filefunc64_def functions_on(FILE *file)
{
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = give_file;
    functions.zclose_file = keep_open;
    functions.opaque = file;
    return functions;
}

static FILE *open_copy(int descriptor)
{
    int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *file = copy < 0 ? NULL : fdopen(copy, "r");
    if (copy >= 0 && !file)
        close(copy);
    return file;
}

typedef struct {
    const Input *input;
    FILE *file;
    unzFile archive;
    char name[ZIP_LONGEST_NAME + 1];
    uint8_t extra[UINT16_MAX];
} Listing;

static void close_listing(void *context)
{
    Listing *listing = context;
    unzClose(listing->archive);
    fclose(listing->file);
}

/* Whether the records that end an archive lie, whole, at `offset`. */
static bool has_end(const Input *input, int64_t offset)
{
    char mark[MARK_SIZE];
    if (offset > input->size - END_SIZE || !faber_input_read(input, offset, mark, MARK_SIZE))
        return false;
    return memcmp(mark, END_MARK, MARK_SIZE) == 0 ||
           (memcmp(mark, END64_MARK, MARK_SIZE) == 0 && offset <= input->size - END64_SIZE - END_SIZE);
}

/* A size or an offset that is all ones has its real value in the zip64 field, the offset last. minizip 1.1,
 * which Debian 12 ships, does not look there on a 64-bit machine. */
static void widen(const uint8_t *extra, const unz_file_info64 *entry, uint64_t *packed_size, uint64_t *offset)
{
    for (uint64_t at = 0, size = 0; at + 4 <= entry->size_file_extra; at += 4 + size) {
        size = faber_little_endian(extra + at + 2, 2);
        if (faber_little_endian(extra + at, 2) != ZIP64_FIELD || at + 4 + size > entry->size_file_extra)
            continue;
        uint64_t packed_at = entry->uncompressed_size == UINT32_MAX ? 8 : 0;
        if (*packed_size == UINT32_MAX && packed_at + 8 <= size)
            *packed_size = faber_little_endian(extra + at + 4 + packed_at, 8);
        if (*offset == UINT32_MAX && size >= 8)
            *offset = faber_little_endian(extra + at + 4 + (size / 8 - 1) * 8, 8);
    }
}

static bool read_member(Listing *listing, ZipMember *member)
{
    const Input *input = listing->input;
    unz_file_info64 entry;
    uint64_t offset = 0;
    if (unzGetCurrentFileInfo64(listing->archive, &entry, listing->name, sizeof listing->name, listing->extra,
                                sizeof listing->extra, NULL, 0) != UNZ_OK ||
        !faber_input_read(input, (int64_t)unzGetOffset64(listing->archive) + OFFSET_IN_ENTRY, &offset, 4))
        return false;
    uint64_t packed_size = entry.compressed_size;
    widen(listing->extra, &entry, &packed_size, &offset);
    uint8_t local[LOCAL_SIZE];
    if (!faber_input_read(input, (int64_t)offset, local, sizeof local) ||
        memcmp(local, LOCAL_MARK, MARK_SIZE) != 0 || packed_size > (uint64_t)input->size)
        return false;
    offset += LOCAL_SIZE + faber_little_endian(local + LOCAL_SIZE - 4, 2) +
              faber_little_endian(local + LOCAL_SIZE - 2, 2);
    bool is_deflated = entry.compression_method == Z_DEFLATED;
    *member =
        (ZipMember){.name = listing->name,
                    .name_size = (int64_t)entry.size_filename,
                    .is_encrypted = entry.flag & FLAG_ENCRYPTED,
                    .is_packing_known = is_deflated || entry.compression_method == 0,
                    .region = {(int64_t)offset, (int64_t)packed_size,
                               is_deflated ? PACKING_DEFLATE : PACKING_NONE, true, (uint32_t)entry.crc}};
    return true;
}

/* The count of members may be too low, so the directory's end is known by the record that follows it. */
static bool visit_members(Listing *listing, bool (*visit)(void *, const ZipMember *), void *context)
{
    unz_file_info64 entry;
    do {
        ZipMember member;
        if (!read_member(listing, &member) || !visit(context, &member) ||
            unzGetCurrentFileInfo64(listing->archive, &entry, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
            return false;
        int64_t next = (int64_t)(unzGetOffset64(listing->archive) + OFFSET_IN_ENTRY + 4 +
                                 entry.size_filename + entry.size_file_extra + entry.size_file_comment);
        if (has_end(listing->input, next))
            return true;
    } while (unzGoToNextFile(listing->archive) == UNZ_OK);
    return false;
}

bool faber_zip_list(const Input *input, bool (*visit)(void *context, const ZipMember *member), void *context)
{
    /* minizip does not open an archive with no members. */
    if (has_end(input, 0))
        return true;
    Listing *listing = faber_workspace_acquire(sizeof *listing);
    listing->input = input;
    listing->file = input->memory ? fmemopen(input->memory->data, (size_t)input->size, "r")
                                  : open_copy(input->descriptor);
    bool is_sound = listing->file || FAIL(input->problem, "%s", strerror(errno));
    if (is_sound) {
        zlib_filefunc64_def functions = functions_on(listing->file);
        errno = 0;
        listing->archive = unzOpen2_64("", &functions);
        bool lacks_memory = errno == ENOMEM; /* minizip reports that as damage */
        FaberCleanup cleanup = {0};
        faber_cleanup_add(&cleanup, close_listing, listing);
        is_sound = listing->archive && visit_members(listing, visit, context);
        faber_cleanup_cancel(&cleanup);
        close_listing(listing);
        if (!is_sound && lacks_memory)
            faber_problem_set(input->problem, "out of memory");
    }
    faber_workspace_release(listing);
    return is_sound || FAIL(input->problem, "it is cut short or damaged: its zip directory cannot be read");
}
