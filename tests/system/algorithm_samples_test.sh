#!/bin/bash
# The samples of the algorithm library do their tasks, on their own data and on a user's file.
set -euo pipefail
samsara=$1/samsara
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT

# Usage: expect TEXT SAMPLE [ARGUMENTS...]
expect() {
    local printed
    printed=$("$samsara" "samples/$2.sam" "${@:3}")
    if [[ $printed != *"$1"* ]]; then
        printf '%s did not print "%s", but:\n%s\n' "${*:2}" "$1" "$printed"
        exit 1
    fi
}

expect "Share of the variance: 0.601 0.241 0.057" components
expect "Multiple R-squared:  0.7067" regression
expect "2 clusters explain 85.4% of the variance." clusters
expect "error of the model:       0.3" ratings

"$samsara" -e "write.csv(iris[51:150, ], '$folder/iris.csv', row.names = FALSE)
               write.csv(transform(expand.grid(user = 1:30, item = letters), rating = user %% 5), '$folder/ratings.csv',
                         row.names = FALSE)"
expect "rebuilt from 2 components" components "$folder/iris.csv" 2
expect "Residual deviance:  11.899  on 95" regression "$folder/iris.csv"
expect "1 clusters explain 0.0%" clusters "$folder/iris.csv" 100
expect "error of the model:       0.0" ratings "$folder/ratings.csv" 1

expect "0.7500      0.6248" classify_text
expect "user3 has bags jam scones - suggest tea milk" recommend
expect "36 nodes cannot be reached from page1" graph

mkdir -p "$folder"/texts/{cats,ships}
for number in 1 2 3; do
    echo "whiskers purr $number" >"$folder/texts/cats/$number.txt"
    echo "anchor sail $number" >"$folder/texts/ships/$number.txt"
done
printf '%s\n' a,b b,c c,b d,b >"$folder/edges.csv"
{ echo ann,tea && printf '%s\n' {bob,cy,di,ed},{tea,jam} {fay,gil,hal,ian,jo},oil; } >"$folder/log.csv"
expect "ships    0     1" classify_text "$folder/texts"
expect "ann has tea - suggest jam" recommend "$folder/log.csv" "$folder/indicators.txt"
expect "2 nodes cannot be reached from b" graph "$folder/edges.csv"
