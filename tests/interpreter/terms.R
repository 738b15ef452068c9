# Writes terms.tsv, R's own expansion of each formula. Run it in this folder: Rscript terms.R
written <- c(
  "a", "a + b", "b + a", "a + a", "a:b", "b:a + a:b", "a:a", "a:b + a + b", "a * b", "b * a", "a * b * c",
  "a * b * c * d", "a * (b + c)", "(a + b) * (c + d)", "(a + b):(c + d)", "a:b:c + a:b + c", "a:b * c", "a * b:c",
  "a / b", "a / b / c", "a / (b + c)", "(a + b) / c", "a / (b * c)", "(a * b) / c", "a * b / c", "a / b * c",
  "(a + b)^2", "(a + b + c)^2", "(a + b + c)^3", "(a + b + c + d)^2", "(a + b + c + d)^3", "(a + b)^5", "a^2",
  "(a * b + c)^2", "(a:b + c + d)^2", "a:(b + c)^2", "a * b - a", "a * b - a:b", "a * b - b:a", "a * b * c - a:b:c",
  "(a + b + c)^2 - b:c", "a - b", "a - a + a", "-a + b", "a + b - (a + c)", "a * b * c - a * b", "a + (b - a)",
  "1", "1 + a", "a + 1 + b", ".", ".^2", ". - c", ". + a:b", "c + .", ". * d", "a * .", "(. - a)^2", ".:a",
  ". + log(a)", ". - a + factor(a)", "log(a) + sqrt(b)", "factor(a) * b", "scale(a):b + I(a^2)", "I(a + b) * c",
  "I(a * b) + I(a/b)", "I((a - 1)^2)", "log(a + 1)", "I(-a)", "I(a - (b - c))", "I(a^-1)"
)

set.seed(1)
random <- function(depth) {
  if (depth == 0 || runif(1) < 0.15) return(sample(c("a", "b", "c", "d", "log(a)"), 1))
  operator <- sample(c("+", "*", ":", "/", "^"), 1, prob = c(4, 2, 2, 1, 1))
  right <- if (operator == "^") sample(2:3, 1) else random(depth - 1)
  paste0("(", random(depth - 1), " ", operator, " ", right, ")")
}
generated <- replicate(120, paste(random(3), sample(c("+", "-", "*"), 1), random(1)))

columns <- data.frame(y = 0, a = 0, b = 0, c = 0, d = 0)
labels <- function(right) paste(attr(terms(as.formula(paste("y ~", right)), data = columns), "term.labels"), collapse = "; ")
formulas <- unique(c(written, generated))
writeLines(paste(formulas, sapply(formulas, labels), sep = "\t"), "terms.tsv")
