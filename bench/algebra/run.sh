#!/bin/bash
# Times the LAMP experiments, Linnea's problems and other spellings in samsara and in R. Fails where values differ.
# Usage: bench/algebra/run.sh SAMSARA [SCALE [SUITE...]]
# SCALE multiplies the papers' sizes. The suites are lamp, linnea and spellings. Where ALGEBRA_KEEP names a folder, R's
# results are kept there, and later runs read them.
set -euo pipefail
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
here=$(dirname "$0")
samsara=$1
export ALGEBRA_SCALE=${2:-1}
suites=("${@:3}")
[ ${#suites[@]} -gt 0 ] || suites=(lamp linnea spellings)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for suite in "${suites[@]}"; do
    cat "$here/operands.sam" "$here/$suite.sam" >"$work/script.sam"
    theirs=${ALGEBRA_KEEP:-$work}/$suite-$ALGEBRA_SCALE
    "$samsara" "$work/script.sam" >"$work/ours"
    [ -s "$theirs" ] || { Rscript "$work/script.sam" >"$work/theirs" && mv "$work/theirs" "$theirs"; }
    # The columns of each side are name, seconds, check and the seconds of one read of the operands.
    paste "$work/ours" "$theirs" | awk -F '\t' -v suite="$suite" '
        BEGIN { printf "%-34s %9s %9s %8s\n", suite, "samsara", "R", "speed-up" }
        {
            ratio = ($6 > 0.0001 ? $6 : 0.0001) / ($2 > 0.0001 ? $2 : 0.0001)
            agrees = $3 ~ /^[0-9]/ && ($3 - $7) ^ 2 <= (1e-8 * $7) ^ 2
            note = $1 ~ /explicit$/ ? sprintf("  naive: %.2f of its allowance", naive / (1.25 * $2 + $4)) : ""
            printf "%-34s %9.4f %9.4f %8.2f%s%s\n", $1, $2, $6, ratio, note, agrees ? "" : "  DIFFERS: " $3 " and " $7
            naive = $2
            logs += log(ratio)
            wrong += !agrees
        }
        END { printf "%-54s %8.2f\n\n", "geometric mean", exp(logs / NR); exit wrong > 0 }'
done
