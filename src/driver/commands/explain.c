/* `explain`: prints the section `## CODE: title` of a page in `docs/errors/`. */
#include <string.h>

#include "driver/build/embedded.h"
#include "driver/commands/report.h"

ExitStatus command_explain(const Invocation *invocation)
{
    if (!invocation->operands.count)
        return report_usage(invocation, MESSAGE(MESSAGE_USAGE_NEEDS, invocation->command, "an error code"));
    const char *code = invocation->operands.items[0];
    const char *heading = arena_format(invocation->arena, "\n## E%s:", code + (*code == 'E' || *code == 'e'));
    for (const EmbeddedFile *page = NULL; (page = embedded_next("docs/errors/", page));) {
        const char *start = strstr(page->bytes, heading);
        if (!start)
            continue;
        start += strlen("\n## ");
        const char *end = strstr(start, "\n## ");
        fwrite(start, 1, end ? (size_t)(end - start) : strlen(start), stdout);
        return EXIT_OK;
    }
    return report_usage(invocation, MESSAGE(MESSAGE_USAGE_CODE, code));
}
