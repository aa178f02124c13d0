# Writes the files of this folder. Run it in GNU R, from the project's root.
counter <- local({
  count <- 2
  compiler::cmpfun(function(step = 1, ...) {
    twice <- function(v) v + v
    if (step > 0) count <<- count + twice(step) else c(twice(step), ...)
  })
})
saveRDS(list(
  sequence = 3:-2, long = (2^31):(2^31 + 2), text = as.character(1:3), sorted = sort(c(b = 2.5, a = NA, c = 1)),
  strings = c("día", iconv("café", "UTF-8", "latin1"), NA, ""), bytes = as.raw(c(0, 255)), complex = c(1i, NA),
  frame = data.frame(day = as.Date("2024-02-28") + 0:2, kind = factor(c("a", NA, "b")), flag = c(TRUE, NA, FALSE)),
  array = array(1:4, c(1, 2, 2), list("a", NULL, c("x", "y"))), code = list(y ~ log(x), quote(f(a = , 2)), sum),
  counter = counter, pairs = pairlist(a = 1, 2)
), "tests/data/rds/values.rds")
library(Matrix)
general <- sparseMatrix(c(1, 3), c(2, 2), x = c(5, 7), dims = c(3, 3), dimnames = list(letters[1:3], NULL))
symmetric <- forceSymmetric(general)
triplets <- as(general > 6, "TsparseMatrix")
fit <- lm(dist ~ speed, head(cars, 8))
save(general, symmetric, triplets, fit, file = "tests/data/rds/variables.RData")
saveRDS(1, "tests/data/rds/xz.rds", compress = "xz")
