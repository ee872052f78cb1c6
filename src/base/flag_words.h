// How people write that a setting is off or on, in lower case. The preload, which is C, reads
// COPSE_DISABLE by the same words.
#pragma once

#define COPSE_WORDS_FOR_OFF "0", "no", "off", "false", "n", "f", ".false.", "none", "null", "never"
#define COPSE_WORDS_FOR_ON "1", "yes", "on", "true", "y", "t", ".true.", "always"

// What may stand around a value.
#define COPSE_BLANKS " \t\r\n"
