/* The words that an option or a manifest may choose among. */
#ifndef FABER_DRIVER_COMMANDS_CHOICES_H
#define FABER_DRIVER_COMMANDS_CHOICES_H

#include "driver/system/text.h"

TextList choices_of_backend(Arena *arena);
TextList choices_of_target(Arena *arena);
TextList choices_of_stage(Arena *arena);
TextList choices_of_locale(Arena *arena);

/* The choice that equals `word` but for case, or NULL. */
const char *choices_find(TextList choices, const char *word);
/* `a`, `b`, `c` */
const char *choices_describe(Arena *arena, TextList choices);

#endif
