// Plots at the prompt: marks become Braille dots, and labels stay letters.
#pragma once

#include "library/graphics/canvas.h"
#include "runtime/text/text.h"

// Adds the picture so far, line by line.
void add_terminal_picture(Text *text, Canvas *canvas, bool coloured);
