// Canvases as values.
#pragma once

#include "frontend/builtin.h"
#include "library/graphics/canvas.h"

// The open canvas that a drawing builtin has as its first argument. A failure that it holds is raised.
Canvas *canvas_argument(const Call *call);
