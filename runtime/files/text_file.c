/* text_file.c: whole files as text. */
#include "files/encoding.h"
#include "files/output.h"
#include "formats/files.h"
#include "process/trap.h"

FaberText *faber_file_read_text(const FaberText *path)
{
    Problem problem = {""};
    Input input;
    FaberText *text = NULL;
    if (faber_input_open(&input, path, &problem) && faber_input_decode(&input, false))
        text = faber_text_new(input.memory->data, input.size);
    faber_input_close(&input);
    if (!text)
        faber_trap_text(faber_problem_report(&problem, "read", path, NULL));
    return text;
}

void faber_file_write_text(const FaberText *path, const FaberText *text)
{
    Problem problem = {""};
    Output output;
    if (faber_output_open(&output, path, false, &problem))
        faber_output_write(&output, text->bytes, text->size);
    if (!faber_output_finish(&output))
        faber_trap_text(faber_problem_report(&problem, "write", path, NULL));
}
