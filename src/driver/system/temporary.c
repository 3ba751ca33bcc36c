#include "driver/system/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "driver/system/environment.h"
#include "driver/system/interrupts.h"
#include "driver/system/trust.h"
#include "files/leftovers.h"

enum { ATTEMPTS = 100 };

static void discard(const char *folder)
{
    Arena *arena = arena_create();
    folder_remove(arena, folder);
    arena_destroy(arena);
}

void temporary_sweep(const char *place)
{
    faber_leftovers_sweep(place, discard);
}

/* -1 with EEXIST if another name is worth a try, as when a sweep takes the folder before we claim it. */
static int make_and_claim(const char *folder)
{
    if (mkdir(folder, S_IRWXU))
        return -1;
    int claim = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (claim >= 0 && faber_temporary_claim(claim))
        return claim;
    int cause = claim >= 0 || errno == ENOENT ? EEXIST : errno;
    if (claim >= 0)
        close(claim);
    rmdir(folder);
    errno = cause;
    return -1;
}

bool temporary_open_in(Arena *arena, const char *place, Temporary *temporary)
{
    temporary_sweep(place);
    temporary->held = interrupts_hold();
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        temporary->folder = path_join(arena, place, faber_temporary_name().text);
        temporary->claim = make_and_claim(temporary->folder);
        if (temporary->claim >= 0)
            return true;
        if (errno != EEXIST)
            break;
    }
    interrupts_release(temporary->held);
    return false;
}

bool temporary_open(Arena *arena, Temporary *temporary)
{
    const char *named = path_real(arena, environment_or("TMPDIR", "/tmp"));
    const char *places[] = {named && trust_is_guarded(arena, named) ? named : NULL, "/tmp", "/var/tmp"};
    int cause = 0;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (places[i] && trust_can_build_in(places[i]) && temporary_open_in(arena, places[i], temporary))
            return true;
        cause = places[i] && !cause ? errno : cause;
    }
    errno = cause;
    return false;
}

void temporary_close(const Temporary *temporary)
{
    int cause = errno;
    discard(temporary->folder);
    close(temporary->claim);
    interrupts_release(temporary->held);
    errno = cause;
}
