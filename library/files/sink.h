// Diverting a script's output to connections.
#pragma once

#include "library/files/connection.h"

// Whether output or messages now go to it, so that it may not be closed.
bool is_sink(Runtime *rt, const Connection *connection);
