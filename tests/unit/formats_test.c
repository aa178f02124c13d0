// Every format, run by run: the same bits back, refusal of damage, and clean failure when memory or the disk runs out.
#include <fcntl.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cmocka.h>

#include "formats/conversion.h"
#include "formats/matrix_file.h"
#include "runtime/buffers/away.h"

enum { ROWS = 41, COLS = 5, TINY_PIECE_BYTES = 50 };

static const char *const FORMATS[] = {"csv", "tsv", "mtx", "libsvm", "edges", "npy", "drm"};
static const char *const TEXTS[] = {"plain", "a,b", "say \"hi\"", "two\nlines\r\n\"\n", "=1+1", "'-x", " ", "NA",
                                    "",      "12",  NULL};
#define COUNT(array) (sizeof(array) / sizeof *(array))

typedef struct Fixture {
    Job job;
    char folder[PATH_MAX / 2], path[PATH_MAX];
    double cells[ROWS * COLS];
    const char *keys[ROWS];
    Block block;
    Status status;
} Fixture;

static int set_up(void **state) {
    static const double SPECIAL[] = {-0.0, INFINITY, -INFINITY, NAN, 5e-324, 1.7976931348623157e308, 1e22, 0.1};
    Fixture *f = *state = calloc(1, sizeof *f);
    f->job = (Job){pool_open(0), 3, TINY_PIECE_BYTES};
    snprintf(f->folder, sizeof f->folder, "%s/formats-XXXXXX", temporary_folder());
    assert_non_null(mkdtemp(f->folder));
    snprintf(f->path, sizeof f->path, "%s/matrix", f->folder);
    unsigned short seed[3] = {1};
    // The last row and the last column stay empty, which a format without a header could lose.
    for (int i = 0; i < ROWS * (COLS - 1); i++)
        if (i % ROWS < ROWS - 1 && i % 3) f->cells[i] = i % 5 ? erand48(seed) - 0.5 : SPECIAL[i / 5 % COUNT(SPECIAL)];
    f->cells[1] = NA_REAL;
    for (int i = 0; i < ROWS; i++) f->keys[i] = TEXTS[i % COUNT(TEXTS)];
    f->block = (Block){NULL, f->cells, ROWS, COLS, ROWS};
    return 0;
}

// Also shows that no buffer and no draft was left behind.
static int tear_down(void **state) {
    Fixture *f = *state;
    unlink(f->path);
    int left = rmdir(f->folder) != 0 || pool_usage(f->job.pool).live != 0;
    pool_close(f->job.pool);
    free(f);
    return left;
}

static bool add_rows(Fixture *f, MatrixWriter *writer, bool sparse, int64_t first, int64_t count) {
    Rows rows = {block_slice(f->block, first, count, 0, COLS), .keys = {f->keys + first, count}};
    bool ok = (!sparse || sparsify(f->job.pool, rows.dense, &rows.sparse, &f->status)) &&
              matrix_writer_add(writer, &rows, &f->status);
    rows_release(&rows);
    return ok;
}

static bool write_file(Fixture *f, const char *format, bool sparse, bool gzip) {
    MatrixInfo info = {ROWS, COLS, CONTENT_REAL, sparse, .keyed = true, .names = {TEXTS, COLS}};
    for (int i = 0; i < ROWS * COLS; i++) info.entries += real_bits(f->cells[i]) != 0;
    int64_t cut = strcmp(format, "mtx") == 0 && !sparse ? ROWS : 17;
    f->status = (Status){0};
    Outlet *outlet = outlet_open(&f->job, f->path, OUTLET_REPLACE, gzip, &f->status);
    MatrixWriter *writer = outlet ? matrix_writer_open(outlet, "", &info, &(WriteOptions){format}, &f->status) : NULL;
    bool ok = writer && add_rows(f, writer, sparse, 0, cut) &&
              (cut == ROWS || add_rows(f, writer, sparse, cut, ROWS - cut)) &&
              matrix_writer_finish(writer, &f->status) && outlet_commit(outlet, &f->status);
    matrix_writer_close(writer);
    outlet_close(outlet);
    assert_true(ok != f->status.failed);
    return ok;
}

static MatrixReader *open_file(Fixture *f, const char *format) {
    Source source;
    f->status = (Status){0};
    if (source_open(&f->job, f->path, NULL, &source, &f->status))
        return matrix_reader_open(&f->job, source, &(ReadOptions){format}, &f->status);
    source_close(&source);
    return NULL;
}

static double cell_at(const Rows *rows, int64_t row, int64_t col) {
    const SparseBlock *block = &rows->sparse;
    if (!block->starts) return block_real_at(&rows->dense, row, col);
    int64_t line = block->by_row ? row : col;
    for (int64_t k = block->starts[line]; k < block->starts[line + 1]; k++)
        if (block->indices[k] == (block->by_row ? col : row)) return block->values[k];
    return 0;
}

static void assert_strings(Strings found, const char *const *wanted) {
    for (int64_t i = 0; i < found.count; i++)
        assert_string_equal(found.items[i] ? found.items[i] : PACKED_NA, wanted[i] ? wanted[i] : PACKED_NA);
}

// Reading may fail, but may not give anything else than what was written.
static bool read_run(Fixture *f, MatrixReader *reader, int64_t first, int64_t count) {
    Rows rows;
    if (!reader || !matrix_reader_read(reader, first, count, &rows, &f->status)) return false;
    const MatrixInfo *info = matrix_reader_info(reader);
    assert_true(info->rows == ROWS && info->cols == COLS && rows.keys.count == (info->keyed ? count : 0));
    for (int64_t row = 0; row < count; row++)
        for (int64_t col = 0; col < COLS; col++)
            assert_int_equal(real_bits(cell_at(&rows, row, col)), real_bits(f->cells[col * ROWS + first + row]));
    assert_strings(rows.keys, f->keys + first);
    assert_strings(info->names, TEXTS);
    rows_release(&rows);
    return true;
}

static bool read_file(Fixture *f, const char *format) {
    MatrixReader *reader = open_file(f, format);
    bool ok = read_run(f, reader, 0, ROWS);
    matrix_reader_close(reader);
    assert_true(ok != f->status.failed);
    return ok;
}

static void any_run_has_the_same_bits(void **state) {
    Fixture *f = *state;
    for (size_t i = 0; i < 4 * COUNT(FORMATS); i++) {
        const char *format = FORMATS[i / 4];
        f->job.piece_bytes = i % 4 == 3 ? PIECE_BYTES : TINY_PIECE_BYTES + (int64_t)i;
        if (!write_file(f, format, i & 1, i & 2)) fail_msg("%s: %s", format, f->status.message);
        MatrixReader *reader = open_file(f, format);
        for (int64_t first = 0; first <= ROWS; first += 8)
            if (!read_run(f, reader, first, (ROWS - first) / 2) || !read_run(f, reader, first, ROWS - first))
                fail_msg("%s: %s", format, f->status.message);
        assert_int_equal(matrix_reader_info(reader)->keyed, i / 4 < 2 || strcmp(format, "drm") == 0);
        matrix_reader_close(reader);
    }
}

static void damage_is_refused(void **state) {
    Fixture *f = *state;
    f->job = (Job){f->job.pool, 1, 500};
    for (int kind = 0; kind < 4; kind++) {
        const char *format = kind < 2 ? "drm" : kind == 2 ? "csv" : "npy";
        assert_true(write_file(f, format, kind == 1, kind == 2));
        int fd = open(f->path, O_RDWR);
        for (off_t at = lseek(fd, 0, SEEK_END) - 1; kind < 2 && at >= 0; at--) {
            char byte = 0;
            assert_true(pread(fd, &byte, 1, at) == 1 && pwrite(fd, &(char){(char)(byte ^ 1 << at % 8)}, 1, at) == 1);
            assert_false(read_file(f, format));
            assert_int_equal(pwrite(fd, &byte, 1, at), 1);
        }
        for (off_t size = lseek(fd, 0, SEEK_END) - 1; size > 1; size -= 37)
            assert_false(ftruncate(fd, size) != 0 || read_file(f, format));
        close(fd);
    }
}

static void an_open_file_keeps_its_numbers(void **state) {
    Fixture *f = *state;
    static const char *const LAZY[] = {"csv", "mtx", "libsvm", "npy", "drm"};
    for (size_t i = 0; i < 2 * COUNT(LAZY); i++) {
        assert_true(write_file(f, LAZY[i / 2], false, false));
        assert_int_equal(utimensat(AT_FDCWD, f->path, (struct timespec[]){{1}, {1}}, 0), 0);
        MatrixReader *reader = open_file(f, LAZY[i / 2]);
        int fd = open(f->path, O_WRONLY);
        assert_true(write_file(f, "edges", true, false) && read_run(f, reader, 0, ROWS));
        assert_true(i % 2 ? ftruncate(fd, 200) == 0 : pwrite(fd, "7", 1, 200) == 1);
        assert_false(read_run(f, reader, 0, ROWS));
        assert_non_null(strstr(f->status.message, "was changed"));
        close(fd);
        matrix_reader_close(reader);
    }
}

static void a_full_disk_leaves_the_old_file(void **state) {
    Fixture *f = *state;
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    assert_true(write_file(f, "drm", false, false));
    for (size_t i = 0; i < 2 * COUNT(FORMATS); i++)
        for (rlim_t room = 0; room < 500; room += 111) {
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});
            bool written = write_file(f, FORMATS[i / 2], false, i % 2);
            setrlimit(RLIMIT_FSIZE, &usual);
            assert_false(written);
            assert_true(read_file(f, "drm"));
        }
}

static void any_budget_gives_the_matrix_or_an_error(void **state) {
    Fixture *f = *state;
    Pool *roomy = f->job.pool;
    for (size_t i = 0; i < 2 * COUNT(FORMATS); i++) {
        bool written = false, read = false;
        unlink(f->path);
        for (size_t budget = 1; !read; budget += 40 + budget / 20) {
            f->job = (Job){pool_open(budget), 1, 500};
            written = written || write_file(f, FORMATS[i / 2], i % 2, false);
            read = written && read_file(f, FORMATS[i / 2]);
            if (!read && !strstr(f->status.message, "cannot allocate")) fail_msg("%s", f->status.message);
            assert_int_equal(pool_usage(f->job.pool).live, 0);
            pool_close(f->job.pool);
        }
    }
    f->job.pool = roomy;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {TEST(any_run_has_the_same_bits), TEST(damage_is_refused),
                                       TEST(an_open_file_keeps_its_numbers), TEST(a_full_disk_leaves_the_old_file),
                                       TEST(any_budget_gives_the_matrix_or_an_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
