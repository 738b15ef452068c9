# Writes trial.rds, trial.RData and trial.sas7bdat.
trial <- data.frame(
  y = c(1.5, NA, -2, 4),
  n = c(1L, 2L, NA, 4L),
  time = factor(c("post", "pre", NA, "pre"), levels = c("pre", "unused", "post")),
  dose = ordered(c("high", "low", "low", "high"), levels = c("low", "high")),
  name = c("Ayşe", NA, "b", "b"),
  ok = c(TRUE, NA, FALSE, TRUE),
  day = as.Date(c("2024-01-15", NA, "2024-02-03", "2024-01-15"))
)
trial$z <- scale(c(1, 2, 3, NA))
trial$notes <- list(1, 1:2, "a", NULL)
trial$sex <- structure(c(2, 1, 9, 2), labels = c(male = 1, female = 2), na_values = 9,
                       class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
class(trial) <- c("tbl_df", "tbl", "data.frame")
saveRDS(trial, "trial.rds")
pilot <- data.frame(y = 1:3, row.names = c("a", "b", "c"))
alpha <- 0.05
doubled <- function(x) 2 * x
fit <- lm(dist ~ speed, cars)
save(trial, pilot, alpha, doubled, fit, file = "trial.RData", compress = "xz")
sas <- data.frame(y = trial$y, name = trial$name, sex = c(2, 1, NA, 2))
attr(sas$sex, "format.sas") <- "SEX"
haven::write_sas(sas, "trial.sas7bdat")
