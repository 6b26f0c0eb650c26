"""The library's assembled galleries, which the command writes."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from problems.catalog import ProblemError
from problems.system import Builder, LinearSystem, Parameters, read_petsc_matrix


def convert_gallery(name: str, parameters: Parameters) -> LinearSystem:
    if not parameters.kryloom_path.exists():
        raise ProblemError(f"{name} needs the command {parameters.kryloom_path}; build it with ./run solve")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "gallery.petsc"
        options = ["-gallery", f"{name}:{parameters.size}", "-out_index_bits", "32", "-kry_device", "cpu"]
        command = [str(parameters.kryloom_path), "convert", *options, str(path)]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if process.returncode != 0:
            raise ProblemError(process.stderr.strip())
        return LinearSystem(read_petsc_matrix(path))


def build_elasticity(parameters: Parameters) -> LinearSystem:
    """Add the coordinates of the nodes, which are numbered with x fastest and without the clamped face."""
    system = convert_gallery("elasticity", parameters)
    size = parameters.size
    z, y, x = np.meshgrid(np.arange(1, size + 1), np.arange(size + 1), np.arange(size + 1), indexing="ij")
    system.coordinates = np.stack([x.ravel(), y.ravel(), z.ravel()], axis=1).astype(float)
    return system


BUILDERS: dict[str, Builder] = {
    **{name: partial(convert_gallery, name) for name in ["poisson7", "poisson27", "anisotropic"]},
    "elasticity": build_elasticity,
}
