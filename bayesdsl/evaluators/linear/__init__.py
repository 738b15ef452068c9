"""Linear models with factors and random terms (Rouder, Morey, Speckman and Province 2012)."""
