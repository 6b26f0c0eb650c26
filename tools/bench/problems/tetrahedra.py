"""P1 diffusion on distorted tetrahedra, with inclusions of contrast 1000, in random node order."""

import itertools

import numpy as np
import scipy.ndimage
import scipy.sparse

from problems.system import Builder, LinearSystem, Parameters


def build_tetrahedra(parameters: Parameters) -> LinearSystem:
    """Split each of size^3 cubes into six tetrahedra. The nodes of one face are Dirichlet nodes, and are removed."""
    size, random = parameters.size, np.random.default_rng(parameters.seed)
    node_count = (size + 1) ** 3
    grid = np.arange(node_count, dtype=np.int32).reshape((size + 1,) * 3)
    points = np.stack(np.unravel_index(grid.ravel(), grid.shape), axis=1) + random.uniform(-0.18, 0.18, (node_count, 3))
    origins = grid[:-1, :-1, :-1].ravel()
    inclusions = scipy.ndimage.gaussian_filter(random.standard_normal((size,) * 3), size / 24).ravel()
    conductivity = np.where(inclusions > inclusions.std(), 1e3, 1.0)
    matrix = scipy.sparse.csr_matrix((node_count, node_count))
    for strides in itertools.permutations(((size + 1) ** 2, size + 1, 1)):
        cells = origins[:, None] + np.cumsum((0, *strides), dtype=np.int32)
        a, b, c = (points[cells[:, k]] - points[cells[:, 0]] for k in (1, 2, 3))
        normals = np.stack([np.cross(b, c), np.cross(c, a), np.cross(a, b)], axis=1)
        normals = np.concatenate([-normals.sum(axis=1, keepdims=True), normals], axis=1)
        scale = conductivity / (6 * abs(np.einsum("ij,ij->i", a, normals[:, 1])))
        values = normals @ normals.transpose(0, 2, 1) * scale[:, None, None]
        rows, columns = np.repeat(cells, 4, axis=1), np.tile(cells, 4)
        matrix += scipy.sparse.csr_matrix((values.ravel(), (rows.ravel(), columns.ravel())), shape=matrix.shape)
    free_nodes = random.permutation(grid[1:].ravel())
    return LinearSystem(matrix[free_nodes][:, free_nodes])


BUILDERS: dict[str, Builder] = {"tetrahedra": build_tetrahedra}
