/* `lsp`: the language server, on stdin and stdout. */
#include "driver/commands/report.h"
#include "driver/lsp/server.h"

ExitStatus command_lsp(const Invocation *invocation)
{
    setvbuf(stdin, NULL, _IONBF, 0);
    SessionEnd end = lsp_serve(stdin, stdout);
    if (end == SESSION_UNFRAMED)
        report_line(invocation->arena, stderr, MESSAGE(MESSAGE_LSP_UNFRAMED));
    return end == SESSION_SHUT_DOWN ? EXIT_OK : EXIT_ERROR;
}
