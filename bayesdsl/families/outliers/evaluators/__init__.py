"""Outliers as realised errors that are large: Ekiz for normal samples, Chaloner and Brant for regression."""
