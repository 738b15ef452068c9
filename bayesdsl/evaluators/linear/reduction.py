"""Provisional dense reduction."""

from dataclasses import dataclass

import numpy as np

from bayesdsl.arrays import Floats
from bayesdsl.evaluators.linear.design import Design, Factor


@dataclass(frozen=True, eq=False)
class Reduced:
    design: Design
    blocks: list[Floats]
    kinds: list[int]


def reduce(design: Design) -> Reduced:
    blocks, kinds = [], []
    for term in design.terms:
        block, numeric, random = np.ones((len(design.response), 1)), False, False
        for name in term.variables:
            v = design.variables[name]
            if isinstance(v, Factor):
                k = len(v.levels)
                whole = v.random or name in term.indicators
                part = (np.eye(k) if whole else np.linalg.qr(np.ones((k, 1)), "complete")[0][:, 1:])[v.codes]
                random |= v.random
            else:
                part, numeric = v[:, None], True
            block = (block[:, :, None] * part[:, None, :]).reshape(len(block), -1)
        blocks.append(block - block.mean(0))
        kinds.append(1 if random else 2 if numeric else 0)
    return Reduced(design, blocks, kinds)
