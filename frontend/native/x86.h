// The few x86-64 encodings that native loops need.
#pragma once

#include "runtime/text/text.h"

typedef enum Gpr { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15, NO_INDEX = -1 } Gpr;
enum { XMM0, XMM1, XMM2, XMM_COUNT = 16 };

// A register, or the memory at base + (index << scale) + offset.
typedef struct Location {
    bool is_memory;
    int base, index, scale;
    int32_t offset;
} Location;

static inline Location in_register(int number) { return (Location){false, number, NO_INDEX, 0, 0}; }
static inline Location at(Gpr base, size_t offset) { return (Location){true, base, NO_INDEX, 0, (int32_t)offset}; }
static inline Location at_index(Gpr base, Gpr index, int scale) { return (Location){true, base, index, scale, 0}; }

// An opcode with its prefix in the third byte. Those that take a number in place of a register have it in DIGIT.
#define DIGIT(n) ((n) << 28)
typedef enum Code86 {
    WIDE = 1 << 24, // 64-bit operands
    X86_ADD = 0x03,
    X86_SUB = 0x2B,
    X86_CMP = 0x3B,
    X86_WIDEN = 0x63 | WIDE,
    X86_STORE = 0x89,
    X86_LOAD = 0x8B,
    X86_ADDRESS = 0x8D | WIDE,
    X86_MULTIPLY = 0x0FAF,
    X86_LOAD_BYTE = 0x0FB6,
    X86_SET_IF = 0x0F90,                 // plus a Test
    X86_DIVIDE = 0xF7 | DIGIT(7) | WIDE, // RDX and RAX
    X86_CALL = 0xFF | DIGIT(2),
    // With an immediate of 32 bits
    X86_ADD_NUMBER = 0x81 | DIGIT(0),
    X86_CMP_NUMBER = 0x81 | DIGIT(7),
    // On a byte, with an immediate byte
    X86_CMP_BYTE = 0x80 | DIGIT(7),
    X86_TEST_BYTE = 0xF6 | DIGIT(0),
    // On doubles
    SSE_LOAD = 0xF20F10,
    SSE_STORE = 0xF20F11,
    SSE_ON_PAIRS = 0x660000, // in place of the prefix
    SSE_REPEAT_LOW = 0x660F14,
    SSE_LOAD_HIGH = 0x660F16,
    SSE_COPY = 0x660F28, // between registers
    SSE_FROM_INT = 0xF20F2A | WIDE,
    SSE_TO_INT = 0xF20F2C | WIDE,
    SSE_COMPARE = 0x660F2E,
    SSE_SQRT = 0xF20F51,
    SSE_AND = 0x660F54,
    SSE_XOR = 0x660F57,
    SSE_ADD = 0xF20F58,
    SSE_MULTIPLY = 0xF20F59,
    SSE_SUBTRACT = 0xF20F5C,
    SSE_MIN = 0xF20F5D,
    SSE_DIVIDE = 0xF20F5E,
    SSE_MAX = 0xF20F5F,
    SSE_FROM_BITS = 0x660F6E | WIDE,
    SSE_TO_BITS = 0x660F7E | WIDE,
} Code86;

// Flipping the lowest bit gives the opposite test.
typedef enum Test {
    IF_BELOW = 2,
    IF_NOT_BELOW = 3,
    IF_EQUAL = 4,
    IF_NOT_EQUAL = 5,
    IF_NOT_ABOVE = 6,
    IF_ABOVE = 7,
    IF_UNORDERED = 10,
    IF_LESS = 12,
    IF_NOT_LESS = 13,
    IF_NOT_GREATER = 14,
    IF_GREATER = 15,
    ALWAYS = 16,
} Test;

void x86(Text *code, int opcode, int reg, Location other);
void x86_with_number(Text *code, int opcode, Location other, uint32_t number);
void x86_with_byte(Text *code, int opcode, Location other, unsigned number);
void x86_integer_to_real(Text *code, int xmm, Location integer);
// Into RDX, for a division.
void x86_extend_sign(Text *code);
void x86_load_number(Text *code, Gpr reg, uint64_t number);
void x86_push(Text *code, Gpr reg);
void x86_pop(Text *code, Gpr reg);
void x86_return(Text *code);
// Returns the jump, for x86_aim().
size_t x86_jump(Text *code, Test test);
void x86_aim(Text *code, size_t jump, size_t target);
// Aims it at the next instruction.
static inline void x86_land(Text *code, size_t jump) { x86_aim(code, jump, code->length); }
