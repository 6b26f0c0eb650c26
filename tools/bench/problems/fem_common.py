"""Meshes and forms that the finite-element problems share. A size is the reciprocal of the mesh width."""

from typing import Any, TypeAlias

import numpy as np
import skfem
from skfem.helpers import dot, grad

from problems.catalog import get_cache_directory
from problems.system import Array, SparseMatrix, open_atomically

Mesh: TypeAlias = Any  # skfem.Mesh
Basis: TypeAlias = Any  # skfem.Basis
Field: TypeAlias = Any  # skfem.DiscreteField: a trial or test function at the quadrature points
FormData: TypeAlias = Any  # the last argument of a form: coordinates, normals and named parameters
Extents: TypeAlias = tuple[float, float, float]

MASS_FORM = skfem.BilinearForm(lambda u, v, _: u * v)
DIFFUSION_FORM = skfem.BilinearForm(lambda u, v, w: w.coefficient * dot(grad(u), grad(v)))
UNIT_LOAD_FORM = skfem.LinearForm(lambda v, _: v)


def run_netgen(size: int, extents: Extents) -> tuple[Array, Array]:
    """Mesh a box at mesh width 2 / size, and refine it uniformly once. Return the points and the cells."""
    from netgen.csg import CSGeometry, OrthoBrick, Pnt  # A cached mesh does not need Netgen.

    geometry = CSGeometry()
    geometry.Add(OrthoBrick(Pnt(0, 0, 0), Pnt(*extents)))
    mesh = geometry.GenerateMesh(maxh=2 / size)
    mesh.Refine()
    return np.array(mesh.Coordinates()), mesh.Elements3D().NumPy()["nodes"][:, :4] - 1


def create_unstructured_box(size: int, extents: Extents = (1.0, 1.0, 1.0)) -> Mesh:
    path = get_cache_directory() / f"mesh-{'x'.join(f'{extent:g}' for extent in extents)}-{size}.npz"
    if not path.exists():
        points, cells = run_netgen(size, extents)
        with open_atomically(path) as file:
            np.savez_compressed(file, points=points, cells=cells)
    with np.load(path) as arrays:
        return skfem.MeshTet(np.array(arrays["points"].T, order="C"), np.array(arrays["cells"].T, order="C"))


def create_structured_mesh(size: int, dimension: int) -> Mesh:
    axis = np.linspace(0, 1, size + 1)
    return (skfem.MeshTri if dimension == 2 else skfem.MeshTet).init_tensor(*[axis] * dimension)


def create_lagrange_element(dimension: int, degree: int) -> Any:
    triangles, tetrahedra = (skfem.ElementTriP1, skfem.ElementTriP2), (skfem.ElementTetP1, skfem.ElementTetP2)
    return (triangles if dimension == 2 else tetrahedra)[degree - 1]()


def compute_checkerboard(basis: Basis, contrast: float) -> Array:
    """Return a coefficient at the quadrature points that is 1 or `contrast` on 4 blocks along each axis."""
    centroids = basis.mesh.p[:, basis.mesh.t].mean(axis=1)
    is_odd = np.floor(4 * centroids).sum(axis=0) % 2 == 1
    return np.where(is_odd, contrast, 1.0)[:, None] * np.ones(basis.W.size)


def restrict_matrix(matrix: SparseMatrix, indices: Array) -> SparseMatrix:
    return matrix.tocsr()[indices][:, indices]
