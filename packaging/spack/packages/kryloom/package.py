"""Spack's recipe for the checkout that it lies in."""

from pathlib import Path

from spack.package import (
    EnvironmentModifications,
    MesonPackage,
    conflicts,
    depends_on,
    extends,
    license,
    resource,
    variant,
    version,
)


class Kryloom(MesonPackage):
    """Sparse linear solvers on CPU cores, GPUs and MPI, whose operations are fused asynchronous tasks."""

    git = Path(__file__).resolve().parents[4].as_uri()

    license("BSD-2-Clause")
    version("main", branch="main")

    variant("cuda", default=False, description="Run on NVIDIA GPUs")
    variant("metis", default=True, description="Partition matrices")
    variant("python", default=False, description="The Python package")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("meson@1.4:", type="build")
    depends_on("gmake", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("python@3.11:", type="build")
    depends_on("fast-float", type="build")
    depends_on("mpi")
    depends_on("hwloc")
    depends_on("zlib-api")
    depends_on("xxhash")
    depends_on("netlib-lapack")
    depends_on("suite-sparse")
    depends_on("metis", when="+metis")
    depends_on("cuda@12.8:", when="+cuda")
    extends("python@3.11:", when="+python")
    depends_on("py-cffi", type=("build", "run"), when="+python")
    depends_on("py-numpy", type="run", when="+python")

    conflicts("%gcc@:12", msg="Kryloom is written in C23 and needs GCC 13 or later")

    # The build patches and compiles StarPU itself, and installs it beside the library.
    resource(
        name="starpu",
        url="https://files.inria.fr/starpu/starpu-1.4.10/starpu-1.4.10.tar.gz",
        sha256="8f35f59c337ba109e5ef5fb4f6331b4845d524921e184fcc89f2ecac60faaf03",
        placement="starpu-source",
    )

    def setup_build_environment(self, env: EnvironmentModifications) -> None:
        env.set("KRY_STARPU_ARCHIVE", str(Path(self.stage.source_path) / "starpu-source"))
        env.set("KRY_CACHE_DIR", str(Path(self.stage.path) / "cache"))

    def meson_args(self) -> list[str]:
        features = ["cuda", "metis", "python"]
        options = [f"-D{name}={'enabled' if self.spec.satisfies('+' + name) else 'disabled'}" for name in features]
        toolkit = self.spec["cuda"].prefix if self.spec.satisfies("+cuda") else ""
        return [*options, f"-Dtoolkit={toolkit}", "-Dtests=disabled"]
