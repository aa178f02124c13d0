// The functions that are generic in R, and that the library writes as one definition. That is their name.default.
#include "frontend/registry.h"

// clang-format off
const char *const library_generics[] = {
    "AIC", "BIC", "TukeyHSD", "add1", "alias", "as.POSIXlt", "as.dendrogram", "as.dist", "as.expression",
    "as.function", "as.hclust", "as.table", "as.ts", "barplot", "bartlett.test", "boxcox", "by", "case.names",
    "conditionCall", "contour", "cooks.distance", "cophenetic", "cor.test", "cycle", "deltat", "density", "deriv",
    "df.residual", "dfbeta", "dfbetas", "diffinv", "drop1", "effects", "end", "estVar", "extractAIC", "family",
    "fligner.test", "formula", "frequency", "friedman.test", "getCall", "hatvalues", "influence", "is.na<-", "julian",
    "knots", "kruskal.test", "ks.test", "lag", "lda", "levels", "levels<-", "merge", "model.frame", "model.matrix",
    "model.tables", "months", "mosaicplot", "na.action", "na.exclude", "na.fail", "pacf", "pairs", "persp", "prcomp",
    "pretty", "princomp", "qda", "qqnorm", "quarters", "relevel", "relist", "reorder", "row.names", "row.names<-",
    "rstandard", "rstudent", "scale", "screeplot", "sigma", "stack", "start", "stripchart", "t.test", "terms", "time",
    "transform", "tsdiag", "type.convert", "units", "units<-", "unstack", "var.test", "variable.names", "weekdays",
    "weighted.mean", "weights", "wilcox.test", "window", "with", "within",
};
// clang-format on

const size_t library_generic_count = COUNT_OF(library_generics);
