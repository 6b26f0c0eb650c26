"""Reads the permeabilities of model 2 of the Tenth SPE Comparative Solution Project (Christie and Blunt, 2001)."""

import re
from pathlib import Path

import numpy as np

from problems.catalog import ProblemError
from problems.system import Array

LAYER_SHAPE = (220, 60)


def read_text_permeabilities(path: Path) -> tuple[Array, Array]:
    """Read all Kx, all Ky and all Kz, with or without the comments, keywords and slashes of an Eclipse file."""
    values = np.array(re.sub(r"--.*|PERM[XYZ]|/", " ", path.read_text()).split(), dtype=float)
    # Rounding to float32 keeps the six published digits, and gives the same matrix as an .npz file of float32.
    horizontal, _, vertical = values.astype(np.float32).reshape(3, -1, *LAYER_SHAPE)
    return horizontal, vertical


def read_permeabilities(path: Path | None, layer_count: int) -> tuple[Array, Array]:
    """Return the horizontal and vertical permeabilities of the first `layer_count` layers, indexed by z, y and x."""
    if path is None:
        raise ProblemError(
            "spe10 needs its permeabilities: pass --spe10 FILE, where FILE is spe10model2/SPE10MODEL2_PERM.INC "
            "of https://github.com/OPM/opm-data"
        )
    try:
        if path.suffix == ".npz":
            with np.load(path) as fields:
                horizontal, vertical = fields["horizontal"], fields["vertical"]
        else:
            horizontal, vertical = read_text_permeabilities(path)
    except (OSError, ValueError, KeyError) as error:
        raise ProblemError(f"cannot read the SPE10 permeabilities from {path}: {error}") from error
    if layer_count > len(horizontal):
        raise ProblemError(f"spe10:{layer_count} needs {layer_count} layers, but {path} has {len(horizontal)}")
    return horizontal[:layer_count].astype(float), vertical[:layer_count].astype(float)
