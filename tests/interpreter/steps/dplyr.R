# Generates pipelines that are valid both as R and as a spec, and records what dplyr and tidyr make of them.
#
#   Rscript dplyr.R [SEED COUNT]     writes dplyr.csv (the data) and dplyr.jsonl (pipelines and results)
stopifnot(packageVersion("dplyr") >= "1.1")  # for `.by`
suppressMessages({library(dplyr); library(tidyr)})
arguments <- as.integer(commandArgs(TRUE))
set.seed(if (length(arguments)) arguments[1] else 1)
count <- if (length(arguments)) arguments[2] else 150

rows <- 14
gaps <- function(x, share = 0.15) replace(x, sample(rows, round(share * rows)), NA)
start <- tibble(
  id = sample(rep_len(1:4, rows)),
  g = gaps(sample(rep_len(c("b", "a", "c"), rows))),
  x = gaps(c(0, 0.35, 2.5, round(rnorm(rows - 3, 1, 2), 2))),
  y = round(runif(rows, 0.2, 6), 1),
  ok = gaps(runif(rows) < 0.6),
  pre_a = gaps(sample(5, rows, TRUE)), pre_b = sample(5, rows, TRUE),
  post_a = gaps(sample(5, rows, TRUE)), post_b = gaps(sample(5, rows, TRUE))
)
write.csv(start, "dplyr.csv", row.names = FALSE)

one <- function(...) { choices <- c(...); choices[[sample(length(choices), 1)]] }
# Each capital letter in a pattern is replaced by an expression of that kind.
fill <- function(pattern, data, depth) {
  makers <- list(N = number, L = logical, F = label, A = aggregate, R = function(...) one("", ", na.rm = TRUE"))
  while ((at <- regexpr("@.", pattern)) > 0)
    regmatches(pattern, at) <- makers[[substr(pattern, at + 1, at + 1)]](data, depth - 1)
  pattern
}
column <- function(data, is_kind) one(names(data)[sapply(data, is_kind)])
is_label <- function(x) is.character(x) || is.factor(x)
has_items <- function(data) "pre_a" %in% names(data)

number <- function(data, depth) {
  if (depth <= 0) return(column(data, is.numeric))
  fill(one(
    "@N", "(@N + @N)", "(@N - 2)", "(@N * @N)", "(@N / @N)", "(@N / 10)", "(-@N)", "(@N^2)", "(@N %% 2)", "(@N %/% 2)",
    "abs(@N)", "log(@N)", "log1p(@N)", "sqrt(@N)", "round(@N)", "round(@N, 1)", "floor(@N)", "ceiling(@N)",
    "ifelse(@L, @N, @N)", "ifelse(@L, NA, @N) * 1", "(@N - @A)", "(@N + @L)", "pmin(@N, @N@R)", "pmax(@N, 1@R)",
    "coalesce(@N, 0)", "na_if(@N, 3)", "lag(@N)", "lead(@N, 2)", "row_number()", "as.numeric(scale(@N))",
    "qnorm(@N / 7)", "case_when(@L & @L ~ @N, @L ~ 2, TRUE ~ NA) * 1", "case_when(!@L ~ @N, .default = @N)",
    if (has_items(data)) c("rowMeans(across(pre_a:post_b)@R)", "rowSums(across(c(pre_a, post_a))@R)",
                           "rowSums(across(pre_a:post_a) > 2@R)", "rowSums(!(across(pre_a:pre_b) == 3))",
                           "rowSums(is.na(across(starts_with(\"p\"))))")
  ), data, depth)
}
aggregate <- function(data, depth) fill(one(
  "mean(@N@R)", "median(@N@R)", "sd(@N@R)", "var(@N@R)", "sum(@N@R)", "min(@N)", "max(@N)", "mad(@N@R)", "n()",
  "mean(@L@R)", "sum(@L@R)", "IQR(@N, na.rm = TRUE)", "quantile(@N, 0.3, na.rm = TRUE)", "first(@N)", "last(@N)",
  "mean(@N, trim = 0.25@R)", "cov(@N, @N)", sprintf("cor(%s, @N)", column(data, is.numeric)),
  paste0(one("mean", "sum", "median", "sd", "mad"), "(", column(data, is.numeric), "[@L]@R)"),
  sprintf(one("mean(log(%s[@L] + 1)@R)", "sum(%s[@L] > 2.01@R)", "sum(is.na(%s[@L]))"), column(data, is.numeric))
), data, depth + 1)
logical <- function(data, depth) {
  labelled <- names(data)[sapply(data, function(x) is_label(x) && !all(is.na(x)))]
  name <- if (length(labelled)) one(labelled)
  level <- if (length(labelled)) one(as.character(na.omit(data[[name]])))
  fill(one(
    "(@N > 1.01)", "(@N <= @N + 0.001)", "(2.02 >= @N)", "is.na(@N)", "between(@N, 0.51, 3.01)",
    paste0("(", column(data, is.numeric), one(" == 3)", " != 2)", " %in% c(1, 2))", " %in% c(4, NA))", " %in% 2:4)")),
    if ("ok" %in% names(data)) c("ok", "(ok == FALSE)"),
    if (length(labelled)) sprintf(c('(%s == "%s")', '(%s != "%s")', '(%s %%in%% c("%s"))'), name, level),
    if (depth > 0) c("(@L & @L)", "(@L | @L)", "(!@L)", "(!@L & @L | @L)", "(@N < @A + 0.001)",
                     # R's ifelse() would shrink to one value under a bare any() or all().
                     "(any(@L@R) & @L)", "(all(@L@R) | @L)")
  ), data, depth)
}
label <- function(data, depth) fill(one(
  'ifelse(@L, "yes", "no")', "factor(@L)", 'factor(round(@N), levels = c(3, 1, 2), labels = c("u", "v", "u"))',
  'case_when(@N > 2.01 | @L ~ "up", @L ~ "down", @L ~ NA_character_, .default = "flat")',
  'paste(is.na(@N), row_number() %% 3, "z", sep = "_")',
  "cut(@N, c(-1, 1, 3, 5))", "cut(@N, c(0, 2, 5), right = FALSE, include.lowest = TRUE)",
  'cut(@N, breaks = c(1, 2, Inf), labels = c("low", "high"), include.lowest = TRUE)'
), data, depth)

step <- function(data, new) {
  groups <- intersect(c("id", "g", "time"), names(data))
  by <- if (length(groups)) sprintf(", .by = c(%s)", toString(sample(groups, sample(length(groups), 1)))) else ""
  maybe <- one("", by)
  fill(one(
    paste0(c("filter(@L", "filter(@L, @L", "filter(@L"), maybe, ")"),
    sprintf(c("mutate(%s = @N%s)", "mutate(%s = @L%s)"), new, maybe), sprintf("mutate(%s = @F)", new),
    sprintf("mutate(%s = @N, %s2 = %s + @N%s)", new, new, new, maybe),
    sprintf("summarise(%s = @A, %s2 = %s * 2 + @A%s)", new, new, new, by),
    if (all(c("id", "g") %in% names(data))) sprintf(
      'filter(!is.na(g)); summarise(m = @A, k = @A, .by = c(g, id)); pivot_wider(%s, names_prefix = "%s"%s)',
      one("names_from = g, values_from = c(k, m)", "id_cols = g, names_from = id, values_from = m",
          'names_from = c(id, g), values_from = m:k, names_sep = "."'), new, one("", ", values_fill = 0")
    ),
    if (all(c("time", "item") %in% names(data)))
      "pivot_wider(id_cols = everything(), names_from = item, values_from = score)",
    if (has_items(data)) one(
      sprintf("mutate(across(pre_a:post_a, ~ .x - pre_a * mean(.x@R))%s)", maybe),
      sprintf('mutate(across(c(pre_b, x), ~ 6 - .x, .names = "{.col}_%s"))', new),
      sprintf("summarise(across(c(y, starts_with(\"post\")), %s)%s)", one("max", "~ mean(.x[@L]@R)"), by),
      'pivot_longer(pre_a:post_b, names_to = c("time", "item"), names_sep = "_", values_to = "score")',
      'pivot_longer(c(post_b, pre_a, pre_b), names_to = c("time", ".value"), names_sep = "_")',
      'pivot_longer(starts_with("pre"), names_prefix = "pre_", values_drop_na = TRUE)'
    )
  ), data, 3)
}

json <- function(x) {
  cells <- if (is.numeric(x)) sub("Inf", "Infinity", sprintf("%.12g", x)) else sprintf('"%s"', x)
  paste0("[", paste(replace(cells, is.na(x), "null"), collapse = ","), "]")
}
lines <- character()
while (length(lines) < count) {
  data <- start
  steps <- character()
  for (new in c("u", "v", "w", "q", "r", "s", "t")[seq_len(sample(c(1:3, 1:3, 7), 1))]) {
    steps <- c(steps, step(data, new))
    data <- try(suppressWarnings(eval(parse(text = gsub(";", " |>", paste("data;", tail(steps, 1)))))), silent = TRUE)
    # A spec has one kind of gap, whereas R's `%in% NA` tells NaN from NA.
    if (is.data.frame(data)) data <- mutate(data, across(where(is.double), ~ replace(.x, is.nan(.x), NA)))
    # R refuses a few, such as a column whose type differs between groups.
    if (usable <- is.data.frame(data) && nrow(data) > 0 && any(sapply(data, is.numeric))) next else break
  }
  if (!usable) next
  # The column y tells the rows apart, so most columns of the file need not be recorded.
  shown <- data[union(setdiff(names(data), names(start)), intersect(c("id", "g", "y", "pre_a", "post_a"), names(data)))]
  lines <- c(lines, sprintf(
    '{"steps":"%s","names":%s,"columns":{%s}}', gsub('"', '\\\\"', paste(steps, collapse = "; ")),
    json(names(data)), paste(sprintf('"%s":%s', names(shown), sapply(shown, json)), collapse = ",")
  ))
}
writeLines(lines, "dplyr.jsonl")
