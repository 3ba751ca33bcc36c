/* TOML, as the manifest of a package whose one program is then checked, with its `[device]` section. */
#include "compiler_support.h"

#define FOLDER "/absent"

static const char program[] =
    "@ kernel\n"
    "fn scale(tf32[4] xs, f32 rate, ti32[2] counts, tf32[4] scaled, u32 id) → void {\n"
    "    scaled[id] ← xs[id] * rate\n"
    "}\n";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Arena *arena = arena_create();
    Compilation *compilation = compilation_create(arena, NULL);
    compilation->packages.vocabulary = packages_vocabulary(&shared_compilation()->packages);
    inputs_provide(&compilation->inputs, FOLDER "/" MANIFEST_NAME,
                   (Bytes){arena_text(arena, (const char *)data, size), size});
    const Package *package = package_at(&compilation->packages, FOLDER);
    assert(package && package->name && package->entry);
    if (package->device && !compilation_failed(compilation)) {
        inputs_provide(&compilation->inputs, package->entry, bytes_of_text(program));
        compilation_check(compilation, package->entry);
    }
    expect_printable(&compilation->diagnostics);
    arena_destroy(arena);
    return 0;
}
