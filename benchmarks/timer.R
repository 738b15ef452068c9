# Time an R expression: timer.R SETUP CODE INPUT ANSWER PATIENCE. timer.py is its twin.
given <- commandArgs(TRUE)
d <- NULL
if (file.exists(given[3])) {
  # Told the types, read.csv is several times faster.
  numeric <- sapply(read.csv(given[3], nrows = 1), is.numeric)
  d <- read.csv(given[3], colClasses = ifelse(numeric, "numeric", "factor"))
}
suppressMessages(invisible(eval(parse(text = given[1]))))
code <- parse(text = given[2])
set.seed(1)
times <- c()
while (!length(times) || sum(times) < as.numeric(given[5]) / (if (length(times) < 3) 1 else 10)) {
  start <- Sys.time()
  answer <- eval(code, d)
  times <- c(times, as.numeric(Sys.time()) - as.numeric(start))
}
writeBin(as.double(answer), given[4])
cat("\n", min(times), sum(times[-1]), "\n")
