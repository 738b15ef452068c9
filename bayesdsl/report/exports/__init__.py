"""Every row of the results, for programs and spreadsheets."""
