"""Support for editors: a language server on the checker, and a Pygments lexer."""
