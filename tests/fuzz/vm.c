// A libFuzzer target: any script runs, fails or is interrupted, and leaves nothing behind. Each statement runs even
// where the one before it failed. Scripts get no files, little memory and little time.
#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "api/samsara.h"

enum { BUDGET = 8 << 20, WORK_MILLISECONDS = 100, WAIT_MILLISECONDS = 999 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

typedef struct Words {
    char **items;
    int64_t count;
} Words;

// What lasts from one input to the next.
static struct {
    Words functions, values;
    timer_t work_timer, wait_timer;
    sam_state *volatile running;
} fuzzer;

static void interrupt_script(int signal_number) {
    (void)signal_number;
    sam_state *sam = fuzzer.running;
    // NOLINTNEXTLINE(bugprone-signal-handler, cert-sig30-c): samsara.h allows it
    if (sam) sam_interrupt(sam);
}

static Words words_of(const char *code) {
    sam_state *sam = sam_open(NULL);
    sam_value *strings = NULL;
    if (!sam || sam_eval(sam, code, &strings)) abort();
    Words words = {(char **)calloc(sam_length(strings), sizeof(char *)), sam_length(strings)};
    for (int64_t i = 0; i < words.count; i++) {
        const char *word = NULL;
        if (!words.items || sam_read_string(sam, strings, i, &word)) abort();
        words.items[i] = strdup(word);
    }
    sam_close(sam);
    return words;
}

int LLVMFuzzerInitialize(const int *argc, char ***argv) {
    (void)argc, (void)argv;
    fuzzer.functions = words_of("grep('^[.a-zA-Z][.a-zA-Z0-9_]*$', .topicNames(), value = TRUE)");
    fuzzer.values = words_of("readLines('tests/system/awkward/values.txt')");
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN};
    if (!freopen("/dev/null", "r", stdin) || signal(SIGRTMIN, interrupt_script) == SIG_ERR ||
        timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &fuzzer.work_timer) ||
        timer_create(CLOCK_MONOTONIC, &event, &fuzzer.wait_timer))
        abort();
    return 0;
}

// ---- Mutation that keeps the syntax: another function for a function, and an awkward value for any other word

static bool is_in_word(uint8_t byte) { return isalnum(byte) || byte == '.' || byte == '_'; }

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed) {
    size_t start = size ? (size_t)rand_r(&seed) % size : 0, end = start;
    while (start > 0 && is_in_word(data[start - 1])) start--;
    while (end < size && is_in_word(data[end])) end++;
    Words words = end < size && data[end] == '(' ? fuzzer.functions : fuzzer.values;
    const char *word = words.items[rand_r(&seed) % words.count];
    size_t length = strlen(word), new_size = size - (end - start) + length;
    if (start == end || new_size > room) return LLVMFuzzerMutate(data, size, room);
    memmove(data + start + length, data + end, size - end);
    for (size_t i = 0; i < length; i++) data[start + i] = (uint8_t)word[i];
    return new_size;
}

// ---- Running

static void discard(void *context, sam_stream stream, const char *text, size_t length) {
    (void)context, (void)stream, (void)text, (void)length;
}

// It rings again and again, since on.exit() runs more code after an interrupt.
static void set_timer(timer_t timer, long milliseconds) {
    struct timespec period = {.tv_nsec = milliseconds * 1000000};
    timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
}

static void run_statements(sam_state *sam, char *script) {
    for (char *end = script; (end = strchr(end, '\n')); end++) {
        *end = '\0';
        if (sam_is_unfinished(sam, script)) {
            *end = '\n';
            continue;
        }
        if (sam_run(sam, "input", script) > SAM_ERROR) return;
        script = end + 1;
    }
    sam_run(sam, "input", script);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const MODES[] = {"", "defer-all", "defer-all,tile-rows=3", "gc-stress", ""};
    setenv("SAMSARA_TEST", MODES[size % 5], true);
    char *script = strndup((const char *)data, size);
    sam_state *sam = sam_open(&(sam_options){.threads = 1, .memory = BUDGET, .no_files = true, .write = discard});
    if (!script || !sam) abort();
    fuzzer.running = sam;
    set_timer(fuzzer.work_timer, WORK_MILLISECONDS);
    set_timer(fuzzer.wait_timer, WAIT_MILLISECONDS);
    run_statements(sam, script);
    fuzzer.running = NULL;
    sam_close(sam);
    free(script);
    return 0;
}
