/* npz.c: a zip archive of npy files, stored or deflated. What we write is stored. */
#include "files/zip.h"
#include "formats/npy.h"
#include "text/utf8.h"

#include <string.h>

#define MEMBER_EXTENSION ".npy"

enum { EXTENSION_SIZE = sizeof MEMBER_EXTENSION - 1 };

static bool recognise(const uint8_t *head, int64_t size)
{
    (void)size;
    return faber_zip_recognise(head);
}

typedef struct {
    DataFile *file;
    bool has_other_members;
} Opening;

static bool add_member(void *context, const ZipMember *member)
{
    Opening *opening = context;
    DataFile *file = opening->file;
    int64_t stem_size = member->name_size - EXTENSION_SIZE;
    if (stem_size < 0 || memcmp(member->name + stem_size, MEMBER_EXTENSION, EXTENSION_SIZE) != 0) {
        opening->has_other_members = true;
        return true;
    }
    FaberText *name = faber_text_repaired(member->name, stem_size);
    faber_data_file_blame(file, name);
    if (member->is_encrypted)
        faber_problem_set(&file->problem, "it is encrypted");
    else if (!member->is_packing_known)
        faber_problem_set(&file->problem, "expected it stored or deflated, found another zip method");
    else
        faber_data_file_add(file, name, &(Stored){.region = member->region});
    faber_data_file_blame(file, NULL);
    faber_release(name);
    return !file->problem.cause[0];
}

static bool open_file(DataFile *file)
{
    Opening opening = {file, false};
    if (!faber_zip_list(&file->input, add_member, &opening))
        return false;
    if (opening.has_other_members && file->names->length == 0)
        return FAIL(&file->problem,
                    "it is a zip archive with no npy arrays; a spreadsheet must be exported as "
                    "CSV, and a PyTorch checkpoint as safetensors");
    return true;
}

static void write_member(ZipWriter *writer, FaberText *path, const Leaf *leaf)
{
    const char *ending = path->size ? MEMBER_EXTENSION : WHOLE_VALUE_NAME MEMBER_EXTENSION;
    FaberText *name = faber_text_append_utf8(faber_retain(path), ending, (int64_t)strlen(ending));
    if (name->size > ZIP_LONGEST_NAME)
        faber_problem_set(writer->output->problem, "the name `%s` is too long for npz",
                          faber_excerpt_text(path).text);
    NpyArray array = faber_npy_encode(leaf);
    faber_zip_add(writer, name, array.header, array.header_size, array.elements->data, array.elements_size);
    faber_release(array.elements);
    faber_release(name);
}

static void write_file(DataFile *file, Output *output)
{
    ZipWriter writer = {output, &faber_empty_list};
    for (int64_t i = 0; i < file->names->length && !file->problem.cause[0]; i++)
        write_member(&writer, faber_data_file_name(file, i), faber_data_file_leaf(file, i));
    faber_zip_close(&writer);
}

const Format faber_npz_format = {
    "npz", ".npz", recognise, open_file, faber_npy_read_layout, &faber_array_reader, write_file};
