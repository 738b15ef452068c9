"""A published regression, from its R2."""
