"""The release number, in a module of its own so that every layer may read it."""

VERSION = "0.2.0"
