"""A mixture of Open MPI and MPICH is refused."""

import subprocess

from harness import BUILD, CommandTest


class MpiMixtures(CommandTest):
    def test_a_program_with_another_mpi_is_refused(self):
        done = self.kryloom("-kry_device", "cpu", program="tests/other_mpi", status=1)
        self.assertRegex(done.stderr, "the program uses (MPICH|Open MPI), and Kryloom was built with another MPI")

    def test_another_mpis_launcher_is_refused(self):
        has_open_mpi = "libopen-pal" in subprocess.check_output(["ldd", BUILD / "kryloom"], text=True)
        launched = {"PMI_SIZE": "2", "PMI_RANK": "0"} if has_open_mpi else {"OMPI_COMM_WORLD_SIZE": "2"}
        self.assertIn("2 processes were launched", self.kryloom("solve", status=2, **launched).stderr)
