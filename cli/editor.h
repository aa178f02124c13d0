// Line editing, history and completion, on libedit.
#pragma once

#include "api/samsara.h"

typedef struct Editor Editor;

Editor *editor_open(sam_state *sam);
void editor_close(Editor *editor);

// The next line with its newline, valid until the next call. NULL at the end of input and after Ctrl-C.
const char *editor_read(Editor *editor, const char *prompt);
