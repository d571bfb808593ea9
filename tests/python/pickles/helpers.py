"""Stands for a module of the user's own, which the receiver lacks."""

import numpy as np

OFFSET = 1000


def shifted(x):
    return x + OFFSET


def allocating():
    return np.zeros(3)[0]
