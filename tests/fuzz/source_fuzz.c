/* Source, through every stage, to C and to a device's kernels. What `check` accepts must be emitted.
 *
 * The bytes after a form feed are a second file, which the first can import as "./other". */
#include "compiler_support.h"
#include "driver/build/devices.h"
#include "driver/build/embedded.h"
#include "driver/commands/library.h"

static void export_public_functions(Compilation *compilation, const Program *program)
{
    LibraryForms forms = library_lower(compilation, program, "x86-64-v3", (PassOptions){0});
    Buffer header = {.arena = compilation->arena};
    Buffer source = {.arena = compilation->arena};
    if (VECTOR_LAST(&forms).count && !compilation_failed(compilation))
        emit_library(&header, &source, "library", forms, embedded_find(EMBEDDED_HALVES)->bytes,
                     &compilation->diagnostics);
}

/* One of the ways out, since all of them would take three times as long. */
static void emit(Compilation *compilation, const Program *program, size_t choice)
{
    enum { CHOICES = 8, UNFUSED = 0, FOR_DEVICE = 1 };
    LowerOptions lower = {ir_target_processor(32, 16), .tests = program->tests.count > 0};
    PassOptions passes = {.no_fuse = choice % CHOICES == UNFUSED};
    if (choice % CHOICES == FOR_DEVICE) {
        backend_emit_kernels(compilation, program, passes, "opencl");
        return;
    }
    const char *code = compilation_emit(compilation, program, lower, passes);
    assert(code);
    export_public_functions(compilation, program);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena *arena = arena_create();
    Compilation *compilation = compilation_with_library(arena);
    const char *text = arena_text(arena, (const char *)data, size);
    const char *other = memchr(text, '\f', size);
    size_t first_size = other ? (size_t)(other - text) : size;
    inputs_provide(&compilation->inputs, SOURCE_FOLDER "main.fab", (Bytes){text, first_size});
    if (other)
        inputs_provide(&compilation->inputs, SOURCE_FOLDER "other.fab",
                       (Bytes){other + 1, size - first_size - 1});

    const Program *program = compilation_check(compilation, SOURCE_FOLDER "main.fab");
    if (program && compilation_find_late_errors(compilation, program))
        emit(compilation, program, size);
    else
        assert(compilation_failed(compilation));
    expect_printable(&compilation->diagnostics);
    arena_destroy(arena);
    return 0;
}
