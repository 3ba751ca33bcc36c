#include "driver/build/outputs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/system/interrupts.h"
#include "files/draft.h"

/* The outermost first. */
static void add_missing_folders(Arena *arena, const char *path, TextList *missing)
{
    const char *folder = path_folder(arena, path);
    if (file_exists(folder) || !strcmp(folder, path))
        return;
    add_missing_folders(arena, folder, missing);
    VECTOR_PUSH(arena, missing, folder);
}

static bool write_draft(Arena *arena, const OutputFile *file, Draft *draft, TextList *new_folders)
{
    if (file->makes_folders) {
        add_missing_folders(arena, file->path, new_folders);
        if (!folder_make(arena, path_folder(arena, file->path), 0777))
            return false;
    }
    return faber_draft_open(draft, file->path, file->is_program) &&
           file_write(draft->descriptor, file->contents) && faber_draft_sync(draft);
}

/* Gives the file that failed, with the cause in `errno`, or NULL. */
static const OutputFile *replace_all(Arena *arena, const OutputFile *files, size_t count,
                                     TextList *new_folders)
{
    Draft *drafts = ARENA_ARRAY(arena, Draft, count);
    for (size_t i = 0; i < count; i++)
        drafts[i] = DRAFT_CLOSED;
    const OutputFile *failed = NULL;
    for (size_t i = 0; i < count && !failed; i++)
        failed = write_draft(arena, &files[i], &drafts[i], new_folders) ? NULL : &files[i];
    for (size_t i = 0; i < count && !failed; i++)
        failed = faber_draft_commit(&drafts[i]) ? NULL : &files[i];
    for (size_t i = 0; i < count; i++)
        faber_draft_close(&drafts[i]);
    return failed;
}

static bool starts_with(const char *path, const char *mark)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    while (*mark && getc(file) == *mark)
        mark++;
    fclose(file);
    return !*mark;
}

/* False after reporting what would be lost. */
static bool may_replace(Compilation *compilation, const OutputFile *file)
{
    if (file->replaces_input)
        return true;
    if (inputs_include(&compilation->inputs, file->path)) {
        compilation_error(compilation, MESSAGE(MESSAGE_OUTPUT_IS_INPUT, file->path));
        return false;
    }
    struct stat status;
    if (stat(file->path, &status) || !S_ISREG(status.st_mode) || !status.st_size)
        return true;
    bool is_source = text_ends_with(file->path, ".fab") || !strcmp(path_name(file->path), MANIFEST_NAME);
    if (!is_source && (!file->mark || starts_with(file->path, file->mark)))
        return true;
    compilation_error_with_help(
        compilation, MESSAGE(is_source ? MESSAGE_OUTPUT_IS_SOURCE : MESSAGE_OUTPUT_IS_FOREIGN, file->path),
        MESSAGE(MESSAGE_OUTPUT_ELSEWHERE));
    return false;
}

bool outputs_write(Compilation *compilation, const OutputFile *files, size_t count)
{
    bool may_wait = false;
    for (size_t i = 0; i < count; i++) {
        may_wait |= file_is_stream(files[i].path);
        if (!may_replace(compilation, &files[i]))
            return false;
    }
    sigset_t held = interrupts_hold();
    if (may_wait) /* for a pipe's reader, who may never come */
        interrupts_release(held);
    TextList new_folders = {0};
    const OutputFile *failed = replace_all(compilation->arena, files, count, &new_folders);
    if (failed)
        compilation_error(compilation, MESSAGE(MESSAGE_CANNOT_WRITE, failed->path, strerror(errno)));
    while (failed && new_folders.count)
        rmdir(new_folders.items[--new_folders.count]);
    interrupts_release(held);
    return !failed;
}
