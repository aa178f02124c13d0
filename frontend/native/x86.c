#include "frontend/native/x86.h"

#include <string.h>

static void byte(Text *code, unsigned value) { text_add_char(code, (char)(value & 0xFF)); }
static void word(Text *code, uint32_t value) { text_add_span(code, (const char *)&value, sizeof value); }

static void add_operands(Text *code, unsigned reg, Location other) {
    unsigned base = (unsigned)other.base & 7, middle = (reg & 7) << 3;
    if (!other.is_memory) {
        byte(code, 0xC0 | middle | base);
        return;
    }
    bool is_near = other.offset >= -128 && other.offset < 128, has_sib = other.index != NO_INDEX || base == RSP;
    byte(code, (is_near ? 0x40 : 0x80) | middle | (has_sib ? RSP : base));
    if (has_sib)
        byte(code, (unsigned)other.scale << 6 | (other.index == NO_INDEX ? RSP : (unsigned)other.index) << 3 | base);
    if (is_near) {
        byte(code, (unsigned)other.offset);
    } else {
        word(code, (uint32_t)other.offset);
    }
}

// An index must be one of the first eight registers.
void x86(Text *code, int opcode, int reg, Location other) {
    unsigned bits = (unsigned)opcode, first = (unsigned)reg | bits >> 28;
    unsigned rex = (bits & WIDE ? 8 : 0) | (first >> 3) << 2 | (unsigned)other.base >> 3;
    if (bits & 0xFF0000) byte(code, bits >> 16);
    if (rex) byte(code, 0x40 | rex);
    if (bits & 0xFF00) byte(code, bits >> 8);
    byte(code, bits);
    add_operands(code, first, other);
}

void x86_with_number(Text *code, int opcode, Location other, uint32_t number) {
    x86(code, opcode, 0, other);
    word(code, number);
}

void x86_with_byte(Text *code, int opcode, Location other, unsigned number) {
    x86(code, opcode, 0, other);
    byte(code, number);
}

// Clearing the register first breaks the conversion's false dependence on it.
void x86_integer_to_real(Text *code, int xmm, Location integer) {
    x86(code, SSE_XOR, xmm, in_register(xmm));
    x86(code, SSE_FROM_INT, xmm, integer);
}

void x86_extend_sign(Text *code) { text_add_span(code, "\x48\x99", 2); }

void x86_load_number(Text *code, Gpr reg, uint64_t number) {
    byte(code, 0x48 | (unsigned)reg >> 3);
    byte(code, 0xB8 | ((unsigned)reg & 7));
    text_add_span(code, (const char *)&number, sizeof number);
}

static void on_stack(Text *code, unsigned opcode, Gpr reg) {
    if (reg >= 8) byte(code, 0x41);
    byte(code, opcode | ((unsigned)reg & 7));
}

void x86_push(Text *code, Gpr reg) { on_stack(code, 0x50, reg); }
void x86_pop(Text *code, Gpr reg) { on_stack(code, 0x58, reg); }
void x86_return(Text *code) { byte(code, 0xC3); }

size_t x86_jump(Text *code, Test test) {
    if (test != ALWAYS) byte(code, 0x0F);
    byte(code, test == ALWAYS ? 0xE9 : 0x80 | test);
    word(code, 0);
    return code->length;
}

void x86_aim(Text *code, size_t jump, size_t target) {
    int32_t distance = (int32_t)((ptrdiff_t)target - (ptrdiff_t)jump);
    memcpy(code->chars + jump - sizeof distance, &distance, sizeof distance);
}
