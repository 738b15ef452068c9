"""Results in; tables, sentences and figures out."""
