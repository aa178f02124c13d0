#!/bin/bash
# Times the LAMP experiments and Linnea's problems in samsara and in R, and fails where their values differ.
# Usage: bench/algebra/run.sh SAMSARA [SCALE [SUITE...]]    SCALE multiplies the papers' sizes; the suites are lamp and linnea.
set -euo pipefail
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
here=$(dirname "$0")
samsara=$1
export ALGEBRA_SCALE=${2:-1}
suites=("${@:3}")
[ ${#suites[@]} -gt 0 ] || suites=(lamp linnea)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

for suite in "${suites[@]}"; do
    cat "$here/operands.sam" "$here/$suite.sam" >"$work/script.sam"
    "$samsara" "$work/script.sam" >"$work/ours"
    Rscript "$work/script.sam" >"$work/theirs"
    paste "$work/ours" "$work/theirs" | awk -F '\t' -v suite="$suite" '
        BEGIN { printf "%-34s %9s %9s %8s\n", suite, "samsara", "R", "speed-up" }
        {
            ratio = ($5 > 0.001 ? $5 : 0.001) / ($2 > 0.001 ? $2 : 0.001)
            agrees = $3 ~ /^[0-9]/ && ($3 - $6) ^ 2 <= (1e-8 * $6) ^ 2
            printf "%-34s %9.3f %9.3f %8.2f%s\n", $1, $2, $5, ratio, agrees ? "" : "  DIFFERS: " $3 " and " $6
            logs += log(ratio)
            wrong += !agrees
        }
        END { printf "%-54s %8.2f\n\n", "geometric mean", exp(logs / NR); exit wrong > 0 }'
done
