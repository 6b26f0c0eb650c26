"""The GPU peers' candidate settings for each kind of problem, the most promising first."""

from problems.catalog import Kind

from time_to_solution.settings import Library, Setting

HYPRE_PRECONDITIONERS = {
    "BoomerAMG aggressive": "aggressive_levels=1",
    "BoomerAMG aggressive, cuSPARSE": "aggressive_levels=1 vendor_spmv=1",
    "BoomerAMG": "aggressive_levels=0",
    "BoomerAMG, cuSPARSE": "aggressive_levels=0 vendor_spmv=1",
    "BoomerAMG aggressive, multipass": "aggressive_levels=1 aggressive_interpolation=8",
    "Jacobi": "preconditioner=jacobi",
}


def format_amgx_multigrid(*options: str) -> str:
    common = ["max_iters=1", "cycle=V", "max_levels=50", "presweeps=1", "postsweeps=1"]
    common += ["coarse_solver=NOSOLVER", "coarsest_sweeps=2", "min_coarse_rows=2"]
    return ", ".join(["main:preconditioner(amg)=AMG", *(f"amg:{option}" for option in [*common, *options])])


# These follow the configurations AMG_CLASSICAL_L1_TRUNC, AMG_CLASSICAL_AGGRESSIVE_L1_TRUNC and PCG_AGGREGATION_JACOBI
# that come with AmgX.
CLASSICAL = ["selector=PMIS", "interpolator=D2", "interp_max_elements=4", "max_row_sum=0.9"]
CLASSICAL += ["smoother=JACOBI_L1", "relaxation_factor=1"]
AGGREGATION = ["algorithm=AGGREGATION", "smoother=BLOCK_JACOBI", "relaxation_factor=0.8"]
AMGX_PRECONDITIONERS = {
    "classical aggressive": format_amgx_multigrid(*CLASSICAL, "aggressive_levels=1"),
    "classical": format_amgx_multigrid(*CLASSICAL),
    "aggregation of 4": format_amgx_multigrid(*AGGREGATION, "selector=SIZE_4"),
    "aggregation of 2": format_amgx_multigrid(*AGGREGATION, "selector=SIZE_2"),
}


def create_hypre_settings(method: str, options: str = "") -> list[Setting]:
    return [
        Setting(Library.HYPRE, f"{method}, {name}", f"method={method.lower()} {options} {preconditioner}")
        for name, preconditioner in HYPRE_PRECONDITIONERS.items()
    ]


def create_amgx_settings(method: str) -> list[Setting]:
    return [
        Setting(Library.AMGX, f"{method}, {name}", f"config_version=2, solver(main)={method}, {preconditioner}")
        for name, preconditioner in AMGX_PRECONDITIONERS.items()
    ]


def list_gpu_settings(kind: Kind) -> list[Setting]:
    """Neither backend takes complex matrices, and the smoothers of both need a diagonal without zeros."""
    if kind in (Kind.HELMHOLTZ, Kind.SADDLE_POINT, Kind.UNSYMMETRIC_SADDLE_POINT):
        return []
    if kind is Kind.DIFFUSION_PENALTY_ROWS:
        return [*create_hypre_settings("PCG", "two_norm=0"), *create_amgx_settings("PCG")]
    if kind in (Kind.DIFFUSION_IDENTITY_ROWS, Kind.CONVECTION, Kind.GENERAL):
        return [*create_hypre_settings("BiCGStab"), *create_amgx_settings("PBICGSTAB")]
    return [*create_hypre_settings("PCG"), *create_amgx_settings("PCG")]
