/* text_file.c: whole files as text. */
#include "files/encoding.h"
#include "files/output.h"
#include "formats/files.h"

void faber_file_read_text(const FaberText *path, bool *is_read, FaberText **text_or_problem)
{
    Problem problem = {""};
    Input input;
    FaberText *text = faber_input_open(&input, path, &problem) ? faber_input_text(&input) : NULL;
    faber_input_close(&input);
    *is_read = text != NULL;
    *text_or_problem = text ? text : faber_problem_report(&problem, "read", path, NULL);
}

FaberText *faber_file_write_text(const FaberText *path, const FaberText *text)
{
    Problem problem = {""};
    Output output;
    if (faber_output_open(&output, path, false, &problem))
        faber_output_write(&output, text->bytes, text->size);
    return faber_output_finish(&output) ? faber_text_new("", 0)
                                        : faber_problem_report(&problem, "write", path, NULL);
}
