#!/bin/bash
# Textbook formulas get the expert's plan, and keep their values. Usage: algebra_test.sh BUILD
set -euo pipefail
samsara=$1/samsara
here=$(dirname "$0")

"$samsara" --memory 200M "$here/algebra/hat-matrix.sam"
"$samsara" "$here/algebra/once.sam"

ordered=$("$samsara" "$here/algebra/random-chains.sam")
written=$("$samsara" --no-optimize "$here/algebra/random-chains.sam")
diff <(echo "$ordered") <(echo "$written")

plan() { "$samsara" "${@:2}" -e "n <- 200; A <- matrix(runif(n * n), n); B <- A[n:1, ]; y <- runif(n); $1"; }
shows() { grep -q "$1" <<<"$(plan "${@:2}")" || { echo "no '$1' in: $2" && exit 1; }; }

shows 'estimated cost' 'explain(A %*% B %*% y)'
shows 'chain-order' 'explain(sum(A %*% B))'
shows 'OpSolve' 'explain(solve(A) %*% y)'
shows 'OpSolve by one factor' 'explain(t(B) %*% solve(t(B) %*% (A + t(A)) %*% B + n^2 * diag(n)) %*% B)'
shows 'one triangle' 'explain(t(B) %*% (A + t(A)) %*% B)'
shows 'OpSparseProduct.* 200 x 1$' 'S <- Matrix(A * (A < 0.1), sparse = TRUE); explain(S %*% B %*% y)'
shows 'OpSparseProduct.* 200 x 200$' 'S <- Matrix(A * (A < 0.01), sparse = TRUE); explain(A[1:190, ] %*% (B %*% S))'
short='X <- matrix(runif(3e4), 100); Y <- X[100:1, ]; Y[1] <- 0; C <- matrix(runif(15e4), 300)'
shows 'chain-order' "$short; explain(t(X) %*% Y %*% C)"
shows 'OpAtB.* 300 x 300$' "$short; explain(t(drm(X)) %*% drm(Y) %*% C)"
shows 'no such rule' 'cat(tryCatch(cat(sum(A %*% B)), error = conditionMessage))' --disable-rules chain
shows 'No rule fired' 'explain(A %*% B %*% y)' --disable-rules chain-order
shows 'No rule fired' 'A[1] <- Inf; explain(A %*% B %*% y)'
shows 'No rule fired' 'A <- checkpoint(A * 1e200); explain(A %*% A %*% y)'
shows 'No rule fired' 'P <- A %*% B; for (i in 1:50) z <- (P %*% (y + i))[1:n]; explain(P %*% y)'

# The rules' work grows with a stencil's steps, and no faster.
SAMSARA_TEST=defer-all "$samsara" <(echo 'U <- matrix(runif(64), 8)
    for (i in 1:100) U <- (rbind(U[-1, ], U[1, ]) + cbind(U[, 8], U[, -8])) / 2
    stopifnot(sum(U) > 0, runStats()[["rules_fired"]] < 3000)')

ALGEBRA_SCALE=0.03 "$samsara" <(cat "$here"/../../bench/algebra/{operands,lamp,linnea,spellings}.sam) >/dev/null
