// The tokenizer behind termMatrix(): it streams documents into the rows of a sparse matrix of counts.
// A token is a run of letters, marks, digits and underscores, in lower case. Bytes that are not UTF-8 part tokens.
#include <string.h>
#include <unicase.h>
#include <unictype.h>
#include <unistr.h>

#include "library/algorithms/words.h"
#include "library/sparse/spool.h"

// A longer run is no word, and is skipped.
enum { TOKEN_LIMIT = 255, BATCH_ENTRIES = 1 << 20 };

typedef struct Tokenizer {
    Runtime *rt;
    int64_t shortest;
    int64_t features; // where not 0, a token's column is its hash modulo this
    bool learns;      // whether a new token gets a column

    bool by_line;
    Dictionary dictionary; // the stop words come first, and have no column
    int64_t stop_count;

    // The batch of documents under way, as triplets from 0
    Ints rows, cols, counts;
    Ints latest; // for each column, its last triplet's number from 1
    int32_t row;
    int64_t document_start;
    Spool *spool;
} Tokenizer;

// ---- Counting

// Negative for a token that does not count.
static int64_t column_of(Tokenizer *tokenizer, const char *word, size_t length) {
    uint64_t hash = word_hash(word, length);
    int32_t number = dictionary_number(tokenizer->rt, &tokenizer->dictionary, word, hash, tokenizer->learns);
    if (number == 0 && tokenizer->features) return (int64_t)(hash % (uint64_t)tokenizer->features);
    int64_t col = number - 1 - tokenizer->stop_count;
    if (col == tokenizer->latest.count) ints_push(tokenizer->rt, &tokenizer->latest, 0);
    return col;
}

static void count_token(Tokenizer *tokenizer, const char *word, size_t length) {
    int64_t col = column_of(tokenizer, word, length);
    if (col < 0) return;
    int32_t latest = tokenizer->latest.cells[col];
    if (latest > tokenizer->document_start) {
        if (tokenizer->counts.cells[latest - 1]++ == INT32_MAX - 1)
            raise_error(tokenizer->rt, "a document is too long");
        return;
    }
    ints_push(tokenizer->rt, &tokenizer->rows, tokenizer->row);
    ints_push(tokenizer->rt, &tokenizer->cols, (int32_t)col);
    ints_push(tokenizer->rt, &tokenizer->counts, 1);
    tokenizer->latest.cells[col] = (int32_t)tokenizer->counts.count;
}

static void end_batch(Tokenizer *tokenizer) {
    Runtime *rt = tokenizer->rt;
    Scope scope = scope_open(rt);
    int64_t count = tokenizer->counts.count;
    double *values = SCRATCH(rt, double, count);
    for (int64_t k = 0; k < count; k++) {
        values[k] = tokenizer->counts.cells[k];
        tokenizer->latest.cells[tokenizer->cols.cells[k]] = 0;
    }
    Triplets triplets = {
        tokenizer->row, tokenizer->latest.count, count, tokenizer->rows.cells, tokenizer->cols.cells, 0, values};
    Workspace work = WORK_OF(rt);
    SparseBlock block;
    sparse_from_triplets(work.pool, work.threads, &triplets, true, &block, work.status);
    work_result(rt, &work, &block, SPARSE_REAL); // so that the scope releases it
    spool_add(rt, tokenizer->spool, &block);
    scope_close(rt, scope);
    tokenizer->rows.count = tokenizer->cols.count = tokenizer->counts.count = tokenizer->row = 0;
}

static void end_document(Tokenizer *tokenizer) {
    if (++tokenizer->row == BATCH_ENTRIES || tokenizer->counts.count >= BATCH_ENTRIES) end_batch(tokenizer);
    tokenizer->document_start = tokenizer->counts.count;
}

// ---- Scanning

// Reads one character, and returns it in lower case, or 0 where it is no part of a word.
static inline ucs4_t next_letter(const uint8_t **next, const uint8_t *end) {
    ucs4_t c = **next;
    if (c < 0x80) {
        ++*next;
        return (c | 0x20) - 'a' < 26 ? c | 0x20 : c - '0' < 10 || c == '_' ? c : 0;
    }
    *next += u8_mbtouc(&c, *next, (size_t)(end - *next));
    bool in_word = uc_is_general_category_withtable(c, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_M | UC_CATEGORY_MASK_N);
    return in_word ? uc_tolower(c) : 0;
}

static void scan_text(Tokenizer *tokenizer, const char *text, size_t size) {
    enum { LONGEST_CHARACTER = 4 };
    uint8_t word[(TOKEN_LIMIT + 1) * LONGEST_CHARACTER];
    for (const uint8_t *next = (const uint8_t *)text, *end = next + size; next < end;) {
        size_t length = 0;
        int64_t letters = 0;
        for (ucs4_t c; next < end && (c = next_letter(&next, end)) != 0;) {
            if (++letters > TOKEN_LIMIT) continue;
            if (c < 0x80)
                word[length++] = (uint8_t)c;
            else
                length += (size_t)u8_uctomb(word + length, c, LONGEST_CHARACTER);
        }
        word[length] = 0;
        if (letters >= tokenizer->shortest && letters <= TOKEN_LIMIT) count_token(tokenizer, (char *)word, length);
    }
}

static void scan_line(void *context, const char *line, size_t length) {
    Tokenizer *tokenizer = context;
    scan_text(tokenizer, line, length);
    if (tokenizer->by_line) end_document(tokenizer);
}

// ---- The builtin

static Tokenizer tokenizer_of(Call *call) {
    Runtime *rt = call->rt;
    Value words = call->args[2];
    Tokenizer tokenizer = {.rt = rt,
                           .stop_count = count_argument(call, 3),
                           .learns = flag_argument(call, 4),
                           .features = count_argument(call, 5),
                           .shortest = count_argument(call, 6)};
    if (!is_string(words) || tokenizer.stop_count > length_of(words)) raise_invalid_argument(call, 2);
    if (tokenizer.features > INT32_MAX || (tokenizer.features && tokenizer.stop_count < length_of(words)))
        raise_invalid_argument(call, 5);
    if (tokenizer.shortest < 1) raise_invalid_argument(call, 6);
    tokenizer.dictionary = dictionary_new(rt, words);
    tokenizer.rows = ints_new(rt, 0);
    tokenizer.cols = ints_new(rt, 0);
    tokenizer.counts = ints_new(rt, 0);
    tokenizer.latest = ints_new(rt, tokenizer.features + length_of(words) - tokenizer.stop_count);
    tokenizer.spool = spool_new(rt);
    return tokenizer;
}

// Returns the counts, and the words with those that it has learnt.
static Value count_terms(Call *call) {
    enum { TEXT, FILES, LINES };
    static const char *const kinds[] = {"text", "file", "line", NULL};
    Runtime *rt = call->rt;
    Value sources = call->args[0];
    int kind = choice_argument(call, 1, kinds);
    if (!is_string(sources)) raise_invalid_argument(call, 0);
    Tokenizer tokenizer = tokenizer_of(call);
    tokenizer.by_line = kind == LINES;
    for (int64_t k = 0; k < length_of(sources); k++) {
        const char *source = string_at(sources, k);
        if (!source) raise_error(rt, "document %lld is NA", (long long)k + 1);
        if (kind == TEXT)
            scan_text(&tokenizer, source, strlen(source));
        else
            read_each_line(rt, source, scan_line, &tokenizer);
        if (kind != LINES) end_document(&tokenizer);
        check_interrupt(rt);
    }
    end_batch(&tokenizer);
    return LIST_OF(rt, {"counts", spool_finish(rt, tokenizer.spool, tokenizer.latest.count)},
                   {"words", tokenizer.dictionary.words});
}

BUILTINS(tokenizer) = {
    {".countTerms", "sources, kind, words, stopCount, learn, features, minLength", count_terms},
    {0},
};
