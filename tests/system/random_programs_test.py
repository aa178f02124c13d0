#!/usr/bin/env python3
"""Runs seeded random programs in samsara and in GNU R, and compares values, printed forms, warnings and errors.

The programs index, assign, recycle and coerce small operands that are often empty, 1 x 1, named or NA.
"""

import argparse
import difflib
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

BATCH = 2500
HARNESS = r"""
run <- function(number, program) {
  cat("\n#program", number, "\n")
  noted <- function(w) { cat("warning:", conditionMessage(w), "\n"); invokeRestart("muffleWarning") }
  tryCatch({
    value <- withCallingHandlers(program(), warning = noted)
    describe(value)
    if (PRINTS) print(value)
  }, error = function(e) cat("error:", gsub("\n", " ", conditionMessage(e)), "\n"))
}
describe <- function(x) {
  extras <- attributes(x)
  attributes(x) <- NULL
  cat(typeof(x), "(", sep = "")
  if (is.list(x)) for (item in x) describe(item) else if (is.double(x)) cat(sprintf("%.12g", x + 0)) else cat(x)
  if (is.character(x)) cat("", which(is.na(x)))
  for (name in sort(names(extras))) { cat(" ", name, "=", sep = ""); describe(extras[[name]]) }
  cat(")\n")
}
"""

CELLS = {
    "logical": ["TRUE", "FALSE", "TRUE", "FALSE", "NA"],
    "integer": ["1L", "2L", "3L", "0L", "-4L", "17L", "2L", "NA_integer_", "100000L"],
    "double": ["1", "2", "3", "0", "-1.5", "0.25", "1e5", "123.456", "1e-8", "NA_real_", "NaN", "Inf", "-Inf", "2"],
    # R leaves it to the processor whether NA or NaN comes of the two together, so arithmetic meets only NA.
    "numeric": ["1", "2", "3", "0", "-1.5", "0.25", "1e5", "123.456", "1e-3", "NA_real_", "Inf", "-Inf", "2"],
    "character": ['"a"', '"b"', '"B"', '"ab"', '""', '"1"', '"2.5"', '"TRUE"', "NA_character_", '"x y"', '"é"'],
}
NUMBERS = ["logical", "integer", "numeric", "numeric"]
NAMES = ['"a"', '"b"', '"c"', '"ab"', '"d"', '"a"', '"b"']

# In a form, a capital word in angle brackets stands for a random operand of that kind: see Generator.operand().
# fmt: off
EXPRESSIONS = {
    "index": [
        "<ANY>[<INDEX>]", "<VECTOR>[<INDEX>]", "<LIST>[<INDEX>]", "<MATRIX>[<AXIS>, <AXIS>]",
        "<MATRIX>[<AXIS>, <AXIS>, drop = FALSE]", "<ARRAY>[<AXIS>, <AXIS>, <AXIS>]", "<MATRIX>[<COORDINATES>]",
        "<ARRAY>[<AXIS>, <AXIS>, <AXIS>, drop = <FLAG>]", "<ANY>[[<ONE>]]", "<MATRIX>[[<ONE>, <ONE>]]",
        "<LIST>$<FIELD>", "<LIST>[[c(<COUNT>, <COUNT>)]]", "<LIST>[[<NAME>, exact = FALSE]]",
    ],
    "combine": [
        "c(<ARGUMENTS>)", "c(<ARGUMENTS>, recursive = TRUE)", "list(<ARGUMENTS>)", "unlist(<LIST>)",
        "unlist(<LIST>, recursive = <FLAG>, use.names = <FLAG>)", "cbind(<PIECES>)", "rbind(<PIECES>)",
        "append(<VECTOR>, <VECTOR>, <COUNT>)", "sapply(<LIST>, function(item) item)", "simplify2array(<LIST>)",
        "sapply(<VECTOR>, function(item) <FLAT>)", "sapply(1:2, function(item) <MATRIX>, simplify = 'array')",
    ],
    "build": [
        "rep(<FLAT>, <COUNT>)", "rep(<VECTOR>, each = <COUNT>, times = <COUNT>)", "rep(<VECTOR>, c(<COUNT>, <COUNT>))",
        "rep(<VECTOR>, length.out = <COUNT>)", "rep_len(<VECTOR>, <COUNT>)", "<END>:<END>", "seq(<END>, <END>)",
        "seq(<END>, <END>, by = <END>)", "seq(<END>, <END>, length.out = <COUNT>)", "seq_along(<ANY>)",
        "seq(<END>, by = <END>, length.out = <COUNT>)", "seq(to = <END>, length.out = <COUNT>)",
        "matrix(<FLAT>, <COUNT>, <COUNT>, byrow = <FLAG>)", "matrix(<VECTOR>, ncol = <COUNT>)", "diag(c(<NUMBERS>, 1))",
        "array(<VECTOR>, c(<COUNT>, <COUNT>, <COUNT>))", "diag(<MATRIX>)", "diag(<END>, <COUNT>, <COUNT>)",
    ],
    "shape": [
        "drop(<ANY>)", "t(<FLAT>)", "aperm(<ARRAY>)", "aperm(<ARRAY>, c(2, 1, 3))", "dim(<ANY>)", "names(<ANY>)",
        "dimnames(<ANY>)", "c(NROW(<ANY>), NCOL(<ANY>))", "rownames(<ANY>)", "unname(<ANY>)", "lengths(<ANY>)",
        "as.matrix(<FLAT>)", "head(<FLAT>, <SIGNED>)", "tail(<FLAT>, <SIGNED>)", "rev(<ANY>)", "row(<MATRIX>)",
        "upper.tri(<MATRIX>, <FLAG>)", "class(<ANY>)", "is.vector(<ANY>)", "attributes(<MATRIX>)",
    ],
    "coerce": [
        "as.numeric(<ATOMIC>)", "as.integer(<ATOMIC>)", "as.logical(<ATOMIC>)", "as.character(<ATOMIC>)",
        "as.vector(<ANY>)", "as.list(<ANY>)", "identical(<SCALAR>, <SCALAR>)", "is.na(<ANY>)",
        "paste(<VECTOR>, <VECTOR>)",
    ],
    "search": [
        "sort(<VECTOR>, decreasing = <FLAG>)", "sort(<VECTOR>, na.last = <FLAG>)",
        "order(<VECTOR>, decreasing = <FLAG>)",
        "order(<VECTOR>, na.last = NA)", "rank(<VECTOR>)", "rank(<VECTOR>, ties.method = 'min', na.last = 'keep')",
        "unique(<FLAT>)", "duplicated(<VECTOR>, fromLast = <FLAG>)", "match(<VECTOR>, <VECTOR>)",
        "<VECTOR> %in% <VECTOR>",
        "which(<NUMERIC> > 1)", "which(<MATRIX> == 1, arr.ind = TRUE)", "union(<VECTOR>, <VECTOR>)",
        "intersect(<VECTOR>, <VECTOR>)", "setdiff(<VECTOR>, <VECTOR>)", "diff(<NUMBERS>)", "unclass(rle(<VECTOR>))",
        "findInterval(<NUMBERS>, c(0, 1, 1, 3), <FLAG>, <FLAG>, <FLAG>)", "isTRUE(all.equal(<SCALAR>, <SCALAR>))",
    ],
    "recycle": [
        # The operands are variables, since R may write over a temporary, whose names then stay by accident.
        *["{ a <- <NUMERIC>; b <- <NUMERIC>; a <ARITHMETIC> b }"] * 2, "(<NUMERIC> <LOGIC> <NUMERIC>)",
        "(<VECTOR> <COMPARISON> <VECTOR>)", "(<NUMERIC> <COMPARISON> <NUMERIC>)", "(-<NUMERIC>)", "(!<NUMERIC>)",
        "ifelse(<NUMERIC> > 1, <SCALAR>, <VECTOR>)", "<SUMMARY>(<NUMERIC>, na.rm = <FLAG>)", "<MATH>(<NUMERIC>)",
    ],
}
ASSIGNMENTS = {
    "<FLAT>": ["x[<INDEX>] <- <VALUE>", "x[[<ONE>]] <- <SCALAR>", "x[x > 1] <- <SCALAR>", "names(x) <- <LABELS>",
               "length(x) <- <COUNT>", "dim(x) <- c(<COUNT>, <COUNT>)", "x[] <- <VALUE>",
               "names(x)[<COUNT>] <- <NAME>"],
    "<LIST>": ["x[<INDEX>] <- <VALUE>", "x[[<ONE>]] <- <ANY>", "x$<FIELD> <- <ANY>", "x$<FIELD>[<COUNT>] <- <SCALAR>",
               "x[<INDEX>] <- NULL", "x[[<ONE>]] <- NULL", "x$<FIELD>$<FIELD> <- <VECTOR>"],
    "<MATRIX>": ["x[<AXIS>, <AXIS>] <- <VALUE>", "x[<AXIS>, <AXIS>] <- <SCALAR>", "x[<COORDINATES>] <- <VALUE>",
                 "x[[<ONE>, <ONE>]] <- <SCALAR>", "diag(x) <- <SCALAR>", "colnames(x) <- <LABELS>",
                 "rownames(x) <- NULL",
                 "storage.mode(x) <- 'character'", "attr(x, 'unit') <- <SCALAR>"],
    "<ARRAY>": ["x[<AXIS>, <AXIS>, <AXIS>] <- <SCALAR>", "x[<INDEX>] <- <SCALAR>"],
    "NULL": ["x[<INDEX>] <- <VALUE>", "x[[<NAME>]] <- <VECTOR>", "x$<FIELD> <- <ANY>"],
}
CHOICES = {
    "FLAG": ["TRUE", "FALSE"], "COUNT": ["0", "1", "1", "2", "2L", "3", "3L", "4"], "NAME": NAMES,
    "SIGNED": ["0", "1", "2", "5", "-1", "-2"], "FIELD": ["a", "b", "ab", "d"],
    "END": ["0", "1", "1L", "2L", "5L", "3", "(-2)", "(-1L)", "0.5", "2.5", "0.1"],
    "ONE": ["1", "1L", "1", "2", "2L", "3", "5", "1.9", "TRUE", "0", '"a"', '"b"', '"ab"'],
    "ARITHMETIC": ["+", "-", "*", "/", "%%", "%/%"], "LOGIC": ["&", "|"], "COMPARISON": ["==", "!=", "<", ">="],
    "SUMMARY": ["sum", "max", "min", "range", "prod", "mean"], "MATH": ["abs", "sqrt", "floor", "round", "cumsum"],
    "ANY": ["<VECTOR>", "<VECTOR>", "<LIST>", "<MATRIX>", "<MATRIX>", "<ARRAY>", "<SCALAR>", "NULL"],
    "ATOMIC": ["<VECTOR>", "<VECTOR>", "<MATRIX>", "NULL"], "FLAT": ["<VECTOR>", "<VECTOR>", "<MATRIX>"],
    "VALUE": ["<SCALAR>", "<SCALAR>", "<SCALAR>", "<VECTOR>", "<VECTOR>", "list(<SCALAR>)", "<ANY>"],
    "AXIS": ["", "", "", "1", "1L", "2", "-1", "<INDEX>", "<INDEX>"],
    "COORDINATES": ["cbind(<COUNT>, 1)", "cbind(1:2, c(<COUNT>, 1))", "cbind(c(1, NA), 1)", "cbind(<NAME>, <NAME>)"],
}
# fmt: on


class Generator:
    def __init__(self, seed, topics):
        self.random = random.Random(seed)
        self.topics = topics

    def some(self, choices, count):
        return "c(" + ", ".join(self.random.choices(choices, k=count)) + ")"

    def cells(self, kinds, count):
        kind = self.random.choice(kinds)
        return self.some(CELLS[kind], count) if count else f"{kind}(0)"

    def vector(self, kinds):
        count = self.random.choice([0, 1, 1, 2, 2, 3, 4, 6])
        cells = self.cells(kinds, count)
        return f"setNames({cells}, {self.some(NAMES, count)})" if count and self.random.random() < 0.3 else cells

    def array(self, kinds, rank):
        extents = self.random.choices([0, 1, 1, 1, 2, 2, 2, 2, 3, 3], k=rank)
        count = 1
        for extent in extents:
            count *= extent
        labels = [self.some(NAMES, n) if n and self.random.random() < 0.6 else "NULL" for n in extents]
        named = self.random.random() < 0.4 and set(labels) != {"NULL"}
        dimnames = f", list({', '.join(labels)})" if named else ""
        return f"array({self.cells(kinds, count)}, c({', '.join(map(str, extents))}){dimnames})"

    def arguments(self, kinds, least):
        tags = self.random.choices(["", "", "a = ", "b = ", "ab = "], k=self.random.randint(least, 3))
        return ", ".join(tag + self.random.choice(kinds) for tag in tags)

    def index(self):
        count = self.random.choice([1, 1, 2, 2, 3])
        pools = [["1", "2", "1", "2", "3", "0", "2.7"], ["1L", "2L", "5L", "NA"], ["-1", "-2", "0", "-5"], NAMES]
        pools += [CELLS["logical"], ["TRUE", "FALSE"]]
        usual = [self.some(pool, count) for pool in pools]
        return self.random.choice([*usual, *usual, "1:2", "2:1", "integer(0)", "NULL", "c(-1, 1)"])

    def operand(self, kind):
        every = list(CELLS)
        makers = {
            "SCALAR": lambda: self.random.choice(CELLS[self.random.choice(every)]).join("()"),
            "VECTOR": lambda: self.vector(every),
            "NUMBERS": lambda: self.vector(NUMBERS),
            "NUMERIC": lambda: self.vector(NUMBERS) if self.random.random() < 0.7 else self.array(NUMBERS, 2),
            "MATRIX": lambda: self.array(every, 2),
            "ARRAY": lambda: self.array(every, 3),
            "LIST": lambda: f"list({self.arguments(['<SCALAR>', '<SCALAR>', '<VECTOR>', '<VECTOR>', '<ANY>'], 0)})",
            "ARGUMENTS": lambda: self.arguments(["<SCALAR>", "<VECTOR>", "<ANY>"], 1),
            "PIECES": lambda: self.arguments(["<SCALAR>", "<VECTOR>", "<VECTOR>", "<MATRIX>", "NULL", "pi"], 1),
            "LABELS": lambda: self.some(NAMES, self.random.randint(1, 3)),
            "INDEX": self.index,
        }
        return makers[kind]() if kind in makers else self.random.choice(CHOICES[kind])

    def expand(self, form):
        return re.sub(r"<([A-Z]+)>", lambda found: self.expand(self.operand(found[1])), form)

    def program(self):
        topic = self.random.choice(self.topics)
        if topic != "assign":
            form = self.random.choice(EXPRESSIONS[topic])
            return self.expand(self.random.choice([form, form, form, f"x <- {form}; x[<INDEX>]"]))
        start = self.random.choice(list(ASSIGNMENTS))
        steps = self.random.choices(ASSIGNMENTS[start], k=self.random.choice([1, 1, 2]))
        # y must not see what is done to x.
        result = self.random.choice(["x", "x", "list(x, y)"])
        return self.expand("; ".join([f"x <- {start}", *(["y <- x"] if "y" in result else []), *steps, result]))


def outputs(command, script, words, environment=None):
    """What each program printed. Unless the words matter, any warnings count as one, and all errors are alike."""
    text = subprocess.run([*command, script], capture_output=True, check=False, env=environment).stdout
    parts = re.split(r"\n#program \d+ \n", text.decode(errors="replace"))[1:]
    if words:
        return parts
    parts = ["error\n" if re.search(r"^error:", part, re.MULTILINE) else part for part in parts]
    return [re.sub(r"(warning:.*\n)+", "warning\n", part) for part in parts]


def comparable(output, mode):
    """A deferred value warns only once it is computed, which may be later or never."""
    return re.sub(r"warning.*\n", "", output) if "defer-all" in mode else output


def differences(programs, options):
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "programs.sam"
        calls = [f"run({number}, function() {{ {program} }})" for number, program in enumerate(programs)]
        script.write_text("\n".join([f"PRINTS <- {str(not options.no_print).upper()}", HARNESS, *calls, ""]))
        expected = outputs(["Rscript"], script, options.words, os.environ | {"LC_ALL": "C.UTF-8"})
        if len(expected) != len(programs):
            sys.exit(f"R stopped in: {programs[len(expected) - 1]}")
        for mode in options.modes:
            environment = os.environ | {"SAMSARA_TEST": "" if mode == "default" else mode}
            actual = outputs([options.build / "samsara"], script, options.words, environment)
            for program, theirs, ours in zip(programs, expected, actual, strict=False):
                if comparable(theirs, mode) != comparable(ours, mode):
                    lines = difflib.unified_diff(theirs.splitlines(), ours.splitlines(), n=0, lineterm="")
                    yield "\n".join([f"[{mode}] {program}", *[line for line in lines if line[:2] != "@@"][2:10]])
            if len(actual) != len(programs):
                yield f"[{mode}] samsara stopped near: {programs[max(len(actual) - 1, 0)]}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--count", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--topics", nargs="+", default=[*EXPRESSIONS, "assign", "assign", "index", "recycle"])
    parser.add_argument("--modes", nargs="+", default=["default", "defer-all"], help="values of SAMSARA_TEST")
    parser.add_argument("--words", action="store_true", help="also compare the wording of errors and warnings")
    parser.add_argument("--no-print", action="store_true", help="compare values but not their printed forms")
    options = parser.parse_args()
    generator = Generator(options.seed, options.topics)
    found = []
    for done in range(0, options.count, BATCH):
        found += differences([generator.program() for _ in range(min(BATCH, options.count - done))], options)
    for difference in sorted(found, key=lambda text: text.find("\n")):
        print(difference, end="\n\n")
    print(f"{options.count} programs, {len(found)} differences")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
