// Making and replaying records. One holds the outcome, then the result or the failure, and then the events.
#include "library/workers/record.h"

#include "frontend/deferred.h"
#include "frontend/interpreter/interpreter.h"

typedef enum EventKind {
    EVENT_OUTPUT = STREAM_OUTPUT,
    EVENT_ERROR_OUTPUT = STREAM_ERROR,
    EVENT_WARNING,
    EVENT_MESSAGE,
    EVENT_CONDITION
} EventKind;

typedef struct Recording {
    const Task *task;
    Item *item;
    Packer packer;
    Value events; // kinds and values in turn
    Text printed; // since the last event
    Stream stream;
} Recording;

// ---- In the worker

static Recording **current_recording(Runtime *rt) {
    static const Module CURRENT = {sizeof(Recording *)};
    return module_state(rt, &CURRENT);
}

static void add_event(Runtime *rt, Recording *recording, EventKind kind, Value value) {
    list_push(rt, recording->events, integer_value(kind));
    list_push(rt, recording->events, value);
}

static void end_printing(Runtime *rt, Recording *recording) {
    if (recording->printed.length == 0) return;
    add_event(rt, recording, (EventKind)recording->stream, text_value(&recording->printed));
    text_truncate(&recording->printed, 0);
}

void record_output(void *rt, Stream stream, const char *chars, size_t length) {
    Recording *recording = *current_recording(rt);
    if (!recording) return;
    if (stream != recording->stream) end_printing(rt, recording);
    recording->stream = stream;
    text_add_span(&recording->printed, chars, length);
}

// warning() and message() signal with their restart innermost.
static EventKind kind_of_signal(const Runtime *rt) {
    const Handler *restart = rt->vm->restarts;
    const char *name = restart && length_of(restart->classes) == 1 ? string_at(restart->classes, 0) : "";
    return !strcmp(name, "muffleWarning")   ? EVENT_WARNING
           : !strcmp(name, "muffleMessage") ? EVENT_MESSAGE
                                            : EVENT_CONDITION;
}

// The outermost handler of an item.
static Value record_condition(Call *call) {
    Runtime *rt = call->rt;
    Recording *recording = *current_recording(rt);
    if (!recording) return NIL;
    EventKind kind = inherits(rt, call->args[0], "error") ? EVENT_CONDITION : kind_of_signal(rt);
    if (kind == EVENT_WARNING && rt->vm->warn >= 2) kind = EVENT_CONDITION; // it is about to become an error
    end_printing(rt, recording);
    add_event(rt, recording, kind, call->args[0]);
    if (kind != EVENT_CONDITION) jump_to(rt, JUMP_HANDLER, rt->vm->restarts, NIL);
    return NIL;
}

static void run_and_pack(Runtime *rt, void *context) {
    Recording *recording = context;
    Handler recorder = {NULL, string_value(rt, "condition"), vector_new(rt, T_LIST, 1), HANDLER_CALLING};
    list_set(rt, recorder.functions, 0, find_function(rt, rt->base, intern(rt, ".recordCondition")));
    rt->vm->handlers = &recorder;
    run_item(rt, recording->task, recording->item);
    put_word(&recording->packer.writer, OUTCOME_DONE);
    put_word(&recording->packer.writer, recording->item->drew);
    put_value(&recording->packer.writer, recording->item->result);
    print_warnings(rt);
    rt->vm->handlers = NULL;
}

bool record_item(Runtime *rt, const Task *task, Item *item, Numbering *known, Parcel *record) {
    int64_t known_count = length_of(known->objects);
    Recording recording = {task, item, packer_new(rt, known, record), vector_new(rt, T_LIST, 0), text_new(rt)};
    ValueWriter *writer = &recording.packer.writer;
    *current_recording(rt) = &recording;
    Outcome outcome = vm_protect(rt, run_and_pack, &recording);
    *current_recording(rt) = NULL;
    if (outcome != OUTCOME_DONE) {
        parcel_release(record);
        numbering_truncate(rt, known, known_count);
        put_word(writer, outcome);
        put_word(writer, rt->exit_status);
        writer->put(writer, &rt->failure, sizeof rt->failure);
    }
    end_printing(rt, &recording);
    put_value(writer, recording.events);
    numbering_truncate(rt, known, known_count);
    return outcome == OUTCOME_DONE;
}

BUILTINS(records) = {
    {".recordCondition", "condition", record_condition},
    {0},
};

// ---- In the script's interpreter

static void replay_event(Runtime *rt, EventKind kind, Value value) {
    switch (kind) {
    case EVENT_WARNING: signal_warning(rt, value); break;
    case EVENT_MESSAGE: CALL_BASE(rt, "message", value); break;
    case EVENT_CONDITION: signal_condition(rt, value); break;
    default: output_write(rt, (Stream)kind, string_at(value, 0), strlen(string_at(value, 0)));
    }
}

static void replay_events(Runtime *rt, Value events) {
    for (int64_t i = 0; i < length_of(events); i += 2)
        replay_event(rt, (EventKind)unboxed_int(list_at(events, i)), list_at(events, i + 1));
}

static bool ends_in_condition(Value events) {
    return length_of(events) > 0 && unboxed_int(list_at(events, length_of(events) - 2)) == EVENT_CONDITION;
}

// The handlers have their chance among the events. A failure that none of them takes is told as the worker saw it.
static _Noreturn void replay_failure(ValueReader *reader, Outcome outcome) {
    Runtime *rt = reader->rt;
    int exit_status = (int)get_word(reader);
    Failure *failure = SCRATCH(rt, Failure, 1);
    get_bytes(reader, failure, sizeof *failure);
    Value events = get_value(reader);
    replay_events(rt, events);
    // With its stack or its memory exhausted, the worker could not record the condition.
    if (outcome == OUTCOME_ERROR && !ends_in_condition(events))
        signal_condition(rt, condition_new(rt, failure->message, NIL, "error"));
    rt->failure = *failure;
    rt->exit_status = exit_status;
    if (outcome == OUTCOME_INTERRUPT) check_interrupt(rt);
    unwind(rt, outcome);
}

void replay_item(Runtime *rt, Numbering *known, const Parcel *record, Item *item) {
    int64_t known_count = length_of(known->objects);
    Unpacker unpacker = unpacker_new(rt, known, record);
    ValueReader *reader = &unpacker.reader;
    Outcome outcome = (Outcome)get_word(reader);
    if (outcome != OUTCOME_DONE) replay_failure(reader, outcome);
    item->drew = get_word(reader);
    item->result = get_value(reader);
    Value events = get_value(reader);
    numbering_truncate(rt, known, known_count);
    replay_events(rt, events);
}
