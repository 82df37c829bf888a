# Times class::olvq1 on the files in the working folder. Prints seconds and test accuracy, a line for each job.
library(class)

read <- function(name) {
  table <- as.matrix(read.table(name))
  list(x = table[, -1], cl = factor(table[, 1], levels = 0:19))
}
train <- read("train")
test <- read("test")
start <- read("start")

report <- function(fit) {
  set.seed(0)
  seconds <- Inf
  for (attempt in 1:5) {
    began <- Sys.time()
    codebook <- fit()
    seconds <- min(seconds, as.numeric(Sys.time() - began, units = "secs"))
  }
  cat(seconds, mean(lvqtest(codebook, test$x) == test$cl), "\n")
}
report(function() olvq1(train$x, train$cl, start, niter = 8000))
report(function() olvq1(train$x, train$cl, start, niter = 200000))
report(function() olvq1(train$x, train$cl, lvqinit(train$x, train$cl, size = 80, prior = rep(0.05, 20))))
