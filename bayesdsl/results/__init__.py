"""What a family's model offers, and the analyses that every output reads."""
