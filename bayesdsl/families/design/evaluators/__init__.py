"""Design analysis: what evidence a planned study will give (Schönbrodt and Wagenmakers 2018)."""
