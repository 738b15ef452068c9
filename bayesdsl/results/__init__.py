"""The one result type that every analysis fills and every output reads."""
