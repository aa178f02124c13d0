# What batch.c is for samsara, for GNU R: runs the jobs on standard input, each in a forked copy of this process.
# Usage: Rscript batch.R path/to/samsara.R
local({
  # Its first statement defines samsara's own functions, and its second runs a script.
  eval(parse(commandArgs(TRUE)[1], keep.source = FALSE)[[1]], globalenv())
  jobs <- strsplit(readLines(file("stdin")), "\t")
  compiler::enableJIT(0)

  run <- function(script) {
    for (statement in parse(script, keep.source = FALSE)) {
      result <- withVisible(eval(statement, globalenv()))
      if (result$visible) print(result$value)
    }
    0
  }

  run_job <- function(prefix, script) {
    streams <- lapply(paste0(prefix, c(".out", ".err")), file, "w")
    sink(streams[[1]])
    sink(streams[[2]], type = "message")
    options(device = function(...) pdf(NULL))
    status <- withRestarts(
      {
        assign("quit", function(save, status = 0, ...) invokeRestart("end", status), "samsara")
        assign("q", get("quit", "samsara"), "samsara")
        tryCatch(run(script), error = function(e) {
          message("Error: ", conditionMessage(e))
          1
        })
      },
      end = identity
    )
    lapply(streams, flush)
    writeLines(format(status), paste0(prefix, ".status"))
  }

  # Loading Matrix takes a second, so it is loaded once, after the scripts that do without it.
  scripts <- vapply(jobs, function(job) job[length(job)], "")
  sparse <- vapply(scripts, function(script) any(grepl("Matrix\\)|Matrix::", readLines(script))), TRUE)
  for (i in order(sparse)) {
    if (sparse[i]) loadNamespace("Matrix")
    parallel::mccollect(parallel::mcparallel(run_job(jobs[[i]][1], scripts[i]), mc.set.seed = FALSE))
  }
})
