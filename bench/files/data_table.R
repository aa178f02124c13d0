# Usage: Rscript data_table.R FOLDER TASK. The same as samsara.sam, with fread() and fwrite().
library(data.table)
setDTthreads(0)
task <- strsplit(commandArgs(TRUE)[2], " ")[[1]]
path <- file.path(commandArgs(TRUE)[1], task[2])
target <- file.path(commandArgs(TRUE)[1], "written.csv")
x <- if (startsWith(task[1], "write")) fread(path)
best <- Inf
for (i in 1:5) {
  result <- NULL
  unlink(target)
  best <- min(best, system.time(result <- if (is.null(x)) fread(path) else fwrite(x, target))[["elapsed"]])
}
if (!is.null(x)) result <- fread(target)
cat(best, format(sum(sapply(result, sum)), digits = 15), "\n")
