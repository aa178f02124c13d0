// The library's index, for help and completion.
#include "frontend/builtin.h"
#include "frontend/vm.h"

static Value topic_names(Call *call) { return library_names(call->rt); }

static Value text_or_null(Runtime *rt, const char *text) { return text ? string_value(rt, text) : NIL; }

static Value topic(Call *call) {
    Runtime *rt = call->rt;
    Topic found = library_topic(rt, string_argument(call, 0));
    if (!found.name) return NIL;
    return LIST_OF(rt, {"name", string_value(rt, found.name)}, {"signature", text_or_null(rt, found.signature)},
                   {"help", text_or_null(rt, found.help)}, {"example", text_or_null(rt, found.example)},
                   {"file", text_or_null(rt, found.file)});
}

BUILTINS(topics) = {
    {".topicNames", "", topic_names},
    {".topic", "name", topic},
    {0},
};
