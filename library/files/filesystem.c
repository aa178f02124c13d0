// Files and folders as such: tests, making, removing, listing, and the temporary folder.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "library/files/connection.h"
#include "runtime/buffers/away.h"

enum { OPEN_FOLDER_LIMIT = 16 };

static Value paths_argument(const Call *call, int index) {
    if (!is_string(call->args[index])) raise_invalid_argument(call, index);
    require_files(call->rt);
    return call->args[index];
}

// NA becomes a name that no file has.
static const char *path_at(Runtime *rt, Value paths, int64_t i) {
    return string_at(paths, i) ? expanded_path(rt, string_at(paths, i)) : "";
}

static void push_string(Runtime *rt, Value strings, const char *text) {
    vector_resize(rt, strings, length_of(strings) + 1);
    string_set(rt, strings, length_of(strings) - 1, text);
}

// ---- Looking

static Value file_facts(Call *call) {
    Runtime *rt = call->rt;
    Value paths = paths_argument(call, 0), size = vector_new(rt, T_REAL, length_of(paths));
    Value is_folder = vector_new(rt, T_LOGICAL, length_of(paths)), changed = vector_new(rt, T_REAL, length_of(paths));
    for (int64_t i = 0; i < length_of(paths); i++) {
        struct stat info;
        bool exists = stat(path_at(rt, paths, i), &info) == 0;
        reals_mut(rt, size)[i] = exists ? (double)info.st_size : NA_REAL;
        ints_mut(rt, is_folder)[i] = exists ? S_ISDIR(info.st_mode) : NA_INT;
        reals_mut(rt, changed)[i] =
            exists ? (double)info.st_mtim.tv_sec + 1e-9 * (double)info.st_mtim.tv_nsec : NA_REAL;
    }
    return LIST_OF(rt, {"size", size}, {"isdir", is_folder}, {"mtime", changed});
}

static Value file_access(Call *call) {
    Runtime *rt = call->rt;
    Value paths = paths_argument(call, 0), result = vector_new(rt, T_INTEGER, length_of(paths));
    int mode = integer_argument(call, 1) & (R_OK | W_OK | X_OK);
    for (int64_t i = 0; i < length_of(paths); i++) ints_mut(rt, result)[i] = access(path_at(rt, paths, i), mode);
    attr_set(rt, result, SYM(rt, names), bare_copy(rt, paths));
    return result;
}

static Value expand_paths(Call *call) {
    if (!is_string(call->args[0])) raise_invalid_argument(call, 0);
    Value paths = call->args[0], result = vector_new(call->rt, T_STRING, length_of(paths));
    for (int64_t i = 0; i < length_of(paths); i++)
        string_set(call->rt, result, i, expanded_path(call->rt, string_at(paths, i)));
    return result;
}

static Value real_paths(Call *call) {
    Value paths = paths_argument(call, 0), result = vector_new(call->rt, T_STRING, length_of(paths));
    char resolved[PATH_MAX];
    for (int64_t i = 0; i < length_of(paths); i++)
        string_set(call->rt, result, i, realpath(path_at(call->rt, paths, i), resolved));
    return result;
}

static void close_folder(void *folder) { closedir(folder); }

static Value folder_entries(Call *call) {
    Runtime *rt = call->rt;
    Value names = vector_new(rt, T_STRING, 0);
    DIR *folder = opendir(usable_path(rt, string_argument(call, 0)));
    if (!folder) return names;
    external_new(rt, folder, close_folder);
    for (const struct dirent *entry = NULL; (entry = readdir(folder));) push_string(rt, names, entry->d_name);
    return names;
}

static void free_matches(void *matches) {
    globfree(matches);
    free(matches);
}

static Value match_patterns(Call *call) {
    Runtime *rt = call->rt;
    Value patterns = paths_argument(call, 0), paths = vector_new(rt, T_STRING, 0);
    for (int64_t i = 0; i < length_of(patterns); i++) {
        glob_t *matches = owned_new(rt, sizeof *matches, free_matches, NULL);
        if (glob(path_at(rt, patterns, i), flag_argument(call, 1) ? GLOB_MARK : 0, NULL, matches) != 0) continue;
        for (size_t k = 0; k < matches->gl_pathc; k++) push_string(rt, paths, matches->gl_pathv[k]);
    }
    return paths;
}

// ---- Changing

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place) {
    (void)info, (void)type, (void)place;
    return remove(path);
}

// A link is removed, and never followed, even where its name ends in a slash.
static int remove_tree(const char *path) {
    char trimmed[PATH_MAX];
    size_t length = (size_t)snprintf(trimmed, sizeof trimmed, "%s", path);
    errno = ENAMETOOLONG;
    if (length >= sizeof trimmed) return -1;
    while (length > 1 && trimmed[length - 1] == '/') trimmed[--length] = '\0';
    const char *name = basename(trimmed);
    errno = EINVAL;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || strcmp(trimmed, "/") == 0) return -1;
    return nftw(trimmed, remove_entry, OPEN_FOLDER_LIMIT, FTW_DEPTH | FTW_PHYS);
}

static int create_file(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, DEFFILEMODE);
    return fd < 0 ? -1 : close(fd);
}

static int create_folder(const char *path) { return mkdir(path, ACCESSPERMS); }

// Gives for each path NA, or the reason that it failed.
static Value change_each(Call *call) {
    static int (*const CHANGES[])(const char *) = {remove, unlink, remove_tree, create_file, create_folder, chdir};
    static const char *const NAMES[] = {"remove", "unlink", "unlink tree", "create", "create folder", "enter", NULL};
    Runtime *rt = call->rt;
    Value paths = paths_argument(call, 0), reasons = vector_new(rt, T_STRING, length_of(paths));
    int change = choice_argument(call, 1, NAMES);
    for (int64_t i = 0; i < length_of(paths); i++)
        string_set(rt, reasons, i, CHANGES[change](path_at(rt, paths, i)) == 0 ? NULL : strerror(errno));
    return reasons;
}

static Value rename_file(Call *call) {
    const char *from = usable_path(call->rt, string_argument(call, 0)),
               *to = usable_path(call->rt, string_argument(call, 1));
    if (rename(from, to) == 0) return logical_value(true);
    raise_warning(call->rt, "cannot rename file '%s' to '%s', reason '%s'", from, to, strerror(errno));
    return logical_value(false);
}

// It copies as much as the file held at the start, so that a file can be appended to itself.
static bool copy_bytes(int from, int64_t size, Outlet *to, Status *status) {
    char chunk[64 << 10];
    for (ssize_t got = 0; size > 0; size -= got) {
        got = read(from, chunk, (size_t)smaller(size, sizeof chunk));
        if (got <= 0 || !outlet_add(to, chunk, (size_t)got, status)) return false;
    }
    return outlet_commit(to, status);
}

static Value copy_file(Call *call) {
    Runtime *rt = call->rt;
    const char *source = usable_path(rt, string_argument(call, 0)), *target = usable_path(rt, string_argument(call, 1));
    OutletMode mode = flag_argument(call, 2) ? OUTLET_APPEND : OUTLET_REPLACE;
    Job job = file_job(rt);
    Status status = {0};
    struct stat info;
    int from = open(source, O_RDONLY | O_CLOEXEC);
    if (from < 0) return logical_value(false);
    Outlet *to =
        fstat(from, &info) == 0 && S_ISREG(info.st_mode) ? outlet_open(&job, target, mode, false, &status) : NULL;
    if (to && mode == OUTLET_REPLACE) outlet_set_permissions(to, info.st_mode);
    bool copied = to && copy_bytes(from, info.st_size, to, &status);
    outlet_close(to);
    close(from);
    return logical_value(copied);
}

// ---- The temporary folder, which is private, and goes when the interpreter does

typedef struct Temporary {
    char path[PATH_MAX];
} Temporary;

static void remove_temporary(Runtime *rt, void *state) {
    (void)rt;
    const Temporary *temporary = state;
    if (*temporary->path) remove_tree(temporary->path);
}

// A plot that was left open is completed there when its device is freed.
static const Module TEMPORARY = {sizeof(Temporary), NULL, remove_temporary, .outlasts_values = true};

static Value tempdir(Call *call) {
    Runtime *rt = call->rt;
    require_files(rt);
    Temporary *temporary = module_state(rt, &TEMPORARY);
    if (!*temporary->path || (flag_argument(call, 0) && access(temporary->path, W_OK) != 0)) {
        char pattern[PATH_MAX];
        snprintf(pattern, sizeof pattern, "%s/samsara-XXXXXX", temporary_folder());
        if (!mkdtemp(pattern) || !realpath(pattern, temporary->path)) {
            *temporary->path = '\0';
            raise_error(rt, "cannot make a folder in '%s': %s", temporary_folder(), strerror(errno));
        }
    }
    return string_value(rt, temporary->path);
}

// They do not come from the script's random stream, which they must not move.
static Value random_names(Call *call) {
    Value names = vector_new(call->rt, T_STRING, count_argument(call, 0));
    for (int64_t i = 0; i < length_of(names); i++) {
        unsigned long long bits = 0;
        if (getentropy(&bits, sizeof bits) != 0) raise_error(call->rt, "cannot find unused tempfile name");
        string_set(call->rt, names, i, scratch_printf(call->rt, "%016llx", bits));
    }
    return names;
}

BUILTINS(filesystem) = {
    {".fileFacts", "file", file_facts},
    {"file.access", "names, mode = 0", file_access, 0,
     "0 for each file that exists (mode 0) or can be run (1), written (2) or read (4), and else -1.",
     "unname(file.access(tempdir(), 2))"},
    {"path.expand", "path", expand_paths, 0, "Replaces a leading ~ by the home folder.", "path.expand(\"data/x.csv\")"},
    {".realPaths", "path", real_paths},
    {".folderEntries", "path", folder_entries},
    {"Sys.glob", "paths, dirmark = FALSE", match_patterns, 0, "The paths that match shell wildcards.",
     "path <- tempfile(fileext = \".abc\")\nfile.create(path)\npath %in% Sys.glob(file.path(tempdir(), \"*.abc\"))"},
    {".changeFiles", "file, change", change_each},
    {".renameFile", "from, to", rename_file},
    {".copyFile", "from, to, append", copy_file},
    {"tempdir", "check = FALSE", tempdir, 0, "A private folder that is removed when the interpreter ends.",
     "dir.exists(tempdir())"},
    {".randomNames", "n", random_names},
    {0},
};
