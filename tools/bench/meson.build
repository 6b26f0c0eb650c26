executable('bench_recording', 'recording.c', dependencies: kryloom)
executable('bench_columns', 'columns.c', dependencies: kryloom)
executable('bench_load', 'load.c', dependencies: kryloom)
sparse_cases = files('sparse_cases.c')
executable('bench_matrices', 'matrices.c', sparse_cases, dependencies: kryloom)
if petsc.found() and get_option('mpi') == '' # PETSc has the default one
  foreach name : ['products_petsc', 'solvers_petsc', 'multigrid_petsc']
    executable('bench_' + name, name + '.c', 'petsc_peer.c', sparse_cases, dependencies: [kryloom, petsc])
  endforeach
endif
if get_option('libceed') != ''
  ceed = declare_dependency(compile_args: ['-isystem', get_option('libceed') / 'include'],
                            dependencies: cc.find_library('ceed', dirs: get_option('libceed') / 'lib'))
  executable('bench_elements_libceed', 'elements_libceed.c', dependencies: [kryloom, ceed])
endif
if have_cuda
  executable('bench_products_cusparse', 'products_cusparse.c', sparse_cases, dependencies: [kryloom, cuda])
  executable('bench_bandwidth', 'bandwidth.c', dependencies: [kryloom, cuda])
  executable('bench_chains', 'chains.c', dependencies: [kryloom, cuda])
endif

# The CG baselines may contract to FMA, unlike the library.
openmp = dependency('openmp', language: 'c', required: false)
if openmp.found()
  executable('bench_baseline_cpu', 'baselines/cg_cpu.c', dependencies: [openmp, libm], include_directories: includes,
             c_args: ['-ffp-contract=fast'] + (host_machine.cpu_family() == 'x86_64' ? ['-march=x86-64-v3'] : []),
             override_options: ['optimization=3'])
endif
if have_cuda
  baseline_object = custom_target('baseline_gpu', input: 'baselines/cg_gpu.cu', output: 'cg_gpu.cu.o',
    depfile: 'cg_gpu.cu.d', command: [nvcc, nvcc_arguments, '-std=c++17', '-O3', '-I@SOURCE_ROOT@',
                                      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  executable('bench_baseline_gpu', baseline_object, dependencies: cuda, link_language: 'cpp')
endif

# The time to solution. time_to_solution/programs.py compiles the backends of peers that are given as install prefixes.
harness = 'time_to_solution/harness'
harness_sources = files(harness / 'main.c', harness / 'system.c', harness / 'residual.c')
executable('bench_solution_kryloom', harness_sources, harness / 'backend_kryloom.c',
           harness / (have_cuda ? 'gpu.c' : 'gpu_absent.c'), dependencies: [kryloom, cuda])
if petsc.found() and get_option('mpi') == ''
  executable('bench_solution_petsc', harness_sources, harness / 'backend_petsc.c', harness / 'gpu_absent.c',
             dependencies: [petsc, mpi, libm], include_directories: includes)
endif
