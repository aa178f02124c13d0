// Line editing, history and completion, on libedit.
#include "cli/editor.h"

#include <err.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/terminal.h"

enum { HISTORY_SIZE = 5000, LISTED_LIMIT = 120, DEFAULT_WIDTH = 80 };

struct Editor {
    sam_state *sam;
    EditLine *line;
    History *history;
    char *history_path; // NULL where history does not last
    const char *prompt;
};

static Editor *editor_of(EditLine *line) {
    void *editor = NULL;
    el_get(line, EL_CLIENTDATA, &editor);
    return editor;
}

static const char *current_prompt(EditLine *line) { return editor_of(line)->prompt; }

// ---- Completion

static const char *choice_at(const Editor *editor, const sam_value *choices, int64_t i) {
    const char *choice = NULL;
    return sam_read_string(editor->sam, choices, i, &choice) == SAM_OK && choice ? choice : "";
}

// The length of what all the choices begin with, in whole characters.
static size_t shared_length(const Editor *editor, const sam_value *choices) {
    const char *first = choice_at(editor, choices, 0);
    size_t length = strlen(first);
    for (int64_t i = 1; i < sam_length(choices); i++)
        while (strncmp(first, choice_at(editor, choices, i), length) != 0) length--;
    while ((first[length] & 0xC0) == 0x80) length--;
    return length;
}

static void list_choices(const Editor *editor, const sam_value *choices) {
    int64_t count = sam_length(choices), listed = count < LISTED_LIMIT ? count : LISTED_LIMIT;
    int width = 0;
    for (int64_t i = 0; i < listed; i++) {
        int length = (int)strlen(choice_at(editor, choices, i)) + 2;
        if (length > width) width = length;
    }
    int screen = terminal_width() ? terminal_width() : DEFAULT_WIDTH, used = screen;
    for (int64_t i = 0; i < listed; i++, used += width) {
        if (used + width > screen) {
            putchar('\n');
            used = 0;
        }
        printf("%-*s", width, choice_at(editor, choices, i));
    }
    if (listed < count) printf("\n... and %ld more", count - listed);
    putchar('\n');
}

static unsigned char offer_choices(const Editor *editor, const sam_value *choices, size_t typed) {
    if (sam_length(choices) == 0) return CC_REFRESH_BEEP;
    size_t shared = shared_length(editor, choices);
    if (shared <= typed) {
        if (sam_length(choices) > 1) list_choices(editor, choices);
        return sam_length(choices) > 1 ? CC_REDISPLAY : CC_REFRESH;
    }
    char *addition = strndup(choice_at(editor, choices, 0) + typed, shared - typed);
    if (addition) el_insertstr(editor->line, addition);
    free(addition);
    return CC_REFRESH;
}

static unsigned char complete(EditLine *line, int key) {
    (void)key;
    const Editor *editor = editor_of(line);
    const LineInfo *info = el_line(line);
    char *before = strndup(info->buffer, (size_t)(info->cursor - info->buffer));
    if (!before) return CC_ERROR;
    size_t typed = 0;
    sam_value *choices = NULL;
    unsigned char outcome = CC_REFRESH;
    // Pasted code is often indented with tabs.
    if (!before[strspn(before, " ")])
        el_insertstr(line, "  ");
    else if (sam_complete(editor->sam, before, &typed, &choices) == SAM_OK)
        outcome = offer_choices(editor, choices, typed);
    sam_release(editor->sam, choices);
    free(before);
    return outcome;
}

// ---- History

static char *history_path(void) {
    const char *chosen = getenv("SAMSARA_HISTORY"), *home = getenv("HOME");
    if (chosen) return *chosen ? strdup(chosen) : NULL;
    char *path = NULL;
    return home && asprintf(&path, "%s/.samsara_history", home) >= 0 ? path : NULL;
}

// Reading the file again first keeps the lines of other prompts that are open, and saving now survives a crash.
static void remember(const Editor *editor, const char *text) {
    HistEvent event;
    char *entry = strndup(text, strcspn(text, "\n"));
    if (!entry) return;
    if (editor->history_path && access(editor->history_path, R_OK | W_OK) == 0) {
        history(editor->history, &event, H_CLEAR);
        history(editor->history, &event, H_LOAD, editor->history_path);
    }
    history(editor->history, &event, H_ENTER, entry);
    if (editor->history_path) history(editor->history, &event, H_SAVE, editor->history_path);
    free(entry);
}

static void open_history(Editor *editor) {
    HistEvent event;
    history(editor->history, &event, H_SETSIZE, HISTORY_SIZE);
    history(editor->history, &event, H_SETUNIQUE, 1);
    editor->history_path = history_path();
    if (editor->history_path) history(editor->history, &event, H_LOAD, editor->history_path);
    el_set(editor->line, EL_HIST, history, editor->history);
}

// ---- The editor

// Ctrl-C is a key while a line is edited: as a signal it could come between two reads, and end neither of them.
static unsigned char drop_line(EditLine *line, int key) {
    (void)line, (void)key;
    raise(SIGINT);
    return CC_EOF;
}

static void bind_keys(EditLine *line) {
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_ADDFN, "complete", "Complete a name, an argument, a field or a path", complete);
    el_set(line, EL_BIND, "^I", "complete", NULL);
    el_set(line, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(line, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(line, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_set(line, EL_ADDFN, "drop-line", "Drop what has been typed", drop_line);
    el_set(line, EL_SETTY, "-d", "-intr", NULL);
    el_set(line, EL_BIND, "^C", "drop-line", NULL);
    el_source(line, NULL);
}

Editor *editor_open(sam_state *sam) {
    // Scripts are UTF-8 in every locale, and so is what is typed.
    setlocale(LC_CTYPE, "C.UTF-8");
    Editor *editor = malloc(sizeof *editor);
    if (editor) *editor = (Editor){sam, el_init("samsara", stdin, stdout, stderr), history_init()};
    if (!editor || !editor->line || !editor->history) errx(EXIT_FAILURE, "there is not enough memory for a prompt");
    el_set(editor->line, EL_CLIENTDATA, editor);
    el_set(editor->line, EL_PROMPT, current_prompt);
    el_set(editor->line, EL_SIGNAL, 1);
    open_history(editor);
    bind_keys(editor->line);
    return editor;
}

void editor_close(Editor *editor) {
    el_end(editor->line);
    history_end(editor->history);
    free(editor->history_path);
    free(editor);
}

const char *editor_read(Editor *editor, const char *prompt) {
    int length = 0;
    editor->prompt = prompt;
    // libedit shows the prompt only on a terminal.
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) fputs(prompt, stdout);
    fflush(stdout);
    const char *text = el_gets(editor->line, &length);
    if (!text || length <= 0) return NULL;
    if (isatty(STDIN_FILENO) && text[strspn(text, " \t\n")]) remember(editor, text);
    return text;
}
