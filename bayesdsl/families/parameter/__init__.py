"""Tests of one parameter. `families.py` lists them; every other module here serves them all."""
