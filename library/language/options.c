// options() and getOption().
#include <string.h>

#include "frontend/interpreter/interpreter.h"

typedef struct Settings {
    Env *options;
} Settings;

static void open_settings(Runtime *rt, void *state) {
    Settings *settings = state;
    Env *options = as_env(scope_pin(rt, object_value(env_new(rt, rt->empty)))->value);
    const Field defaults[] = {{"digits", integer_value(7)},
                              {"scipen", real_value(0)},
                              {"width", integer_value(80)},
                              {"warn", integer_value(0)},
                              {"expressions", integer_value(5000)},
                              {"max.print", integer_value(99999)},
                              {"na.action", string_value(rt, "na.omit")},
                              {"OutDec", string_value(rt, ".")},
                              {"useFancyQuotes", logical_value(true)},
                              {"show.signif.stars", logical_value(true)}};
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        env_set(rt, options, intern(rt, defaults[i].name), defaults[i].value);
    settings->options = options;
}

static const Module settings_module = {sizeof(Settings), open_settings};

static Settings *settings_of(Runtime *rt) {
    Settings *settings = module_state(rt, &settings_module);
    if (!settings->options) open_settings(rt, settings); // the first attempt ran out of memory
    return settings;
}

static Value option_value(Runtime *rt, const char *name) {
    Value value = env_get_here(rt, settings_of(rt)->options, intern(rt, name));
    return is_unbound(value) ? NIL : scope_hold(rt, value);
}

static void set_option(Runtime *rt, const char *name, Value value) {
    const struct {
        const char *name;
        int *mirror, least, most;
    } numbers[] = {{"digits", &rt->digits, 0, 22},
                   {"scipen", &rt->scipen, -9999, INT32_MAX},
                   {"width", &rt->width, 10, 10000},
                   {"warn", &rt->vm->warn, -9999, INT32_MAX},
                   {"expressions", &rt->vm->depth_limit, 25, 500000}};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (strcmp(name, numbers[i].name) != 0) continue;
        int32_t number = is_number(value) && length_of(value) == 1 ? as_integer(rt, value) : NA_INT;
        if (number < numbers[i].least || number > numbers[i].most)
            raise_error(rt, "invalid '%s' parameter, allowed %d...%d", name, numbers[i].least, numbers[i].most);
        *numbers[i].mirror = number;
        if (numbers[i].mirror != &rt->scipen) value = integer_value(number);
    }
    if (!strcmp(name, "OutDec") && !values_identical(rt, value, string_value(rt, ".")))
        raise_unsupported(rt, "options(OutDec)");
    if (is_null(value)) {
        env_remove(rt, settings_of(rt)->options, intern(rt, name));
    } else {
        env_set(rt, settings_of(rt)->options, intern(rt, name), value);
    }
}

static Value options(Call *call) {
    Runtime *rt = call->rt;
    bool is_one_list = call->dot_count == 1 && !call->dot_names && (is_list(call->dots[0]) || is_null(call->dots[0]));
    Value given = is_one_list ? call->dots[0] : dots_list(call), tags = names_of(rt, given);
    if (call->dot_count == 0) given = coerce(rt, env_names(rt, settings_of(rt)->options, true), T_LIST);
    Field *earlier = SCRATCH(rt, Field, length_of(given));
    set_visible(rt, false);
    for (int64_t i = 0; i < length_of(given); i++) {
        bool sets = !is_null(tags) && string_at(tags, i) && *string_at(tags, i);
        const char *name = sets                           ? string_at(tags, i)
                           : is_string(list_at(given, i)) ? as_string(rt, list_at(given, i))
                                                          : NULL;
        if (!name) raise_error(rt, "invalid argument");
        earlier[i] = (Field){name, option_value(rt, name)};
        if (sets) set_option(rt, name, list_at(given, i));
        if (!sets) set_visible(rt, true);
    }
    return named_list(rt, earlier, (int)length_of(given));
}

static Value get_option(Call *call) {
    Value value = option_value(call->rt, string_argument(call, 0));
    return is_null(value) ? call->args[1] : value;
}

BUILTINS(options) = {
    {"options", "...", options, SETS_VISIBLE, "Sets or reads options, such as digits, scipen, width and warn.",
     "old <- options(digits = 3); pi; options(old)"},
    {"getOption", "x, default = NULL", get_option, 0, "Reads one option.", "getOption(\"digits\")"},
    {0},
};
