# GCC 13 spells the standard c2x. `none` lets an older compiler reach the check that names the minimum.
project('kryloom', ['c', 'cpp'], version: '0.1.0', license: 'BSD-2-Clause', meson_version: '>=1.4',
        default_options: ['c_std=c23,c2x,none', 'warning_level=2', 'optimization=3', 'debug=true',
                          'cpp_std=c++23,none', 'cpp_eh=none', 'cpp_rtti=false'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-Wno-unused-parameter', # callbacks have fixed signatures
  '-Wno-missing-field-initializers', # the rest are zero, on purpose
  '-Wshadow',
  '-ffp-contract=off', # scalars round alike on every device
  '-fno-math-errno',
  '-fopenmp-simd',
  language: 'c')

includes = include_directories('.', 'include')
fs = import('fs')
subdir('tools/meson')

embed = [find_program('python3'), files('tools/meson/embed.py')]
relative_path = [embed[0], '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))']
sources = []
subdir('runtime')
subdir('ops')

python = import('python').find_installation('python3', pure: false, modules: 'cffi', required: get_option('python'))
is_wheel = get_option('wheel')
# A StarPU from the cache may be deleted at any time, so a copy is installed with the library.
copies_starpu = is_wheel or builds_starpu
library_dir = is_wheel ? python.get_install_dir() / 'kryloom' : get_option('libdir')
starpu_copy = is_wheel ? '$ORIGIN' : '$ORIGIN/kryloom'
run_paths = [copies_starpu ? starpu_copy : starpu_libdir]
run_paths += have_cuda ? [cuda_libdir] : []

# No release breaks a program, so the soname never changes.
library_version = is_wheel ? {} : {'version': meson.project_version(), 'soversion': '0'}
library = shared_library('kryloom', sources, include_directories: includes, dependencies: dependencies,
  c_args: ['-DKRY_HAVE_CUDA=@0@'.format(have_cuda.to_int()), '-DKRY_HAVE_METIS=@0@'.format(metis.found().to_int()),
           '-DKRY_PROFILING=@0@'.format(get_option('profiling').to_int()), '-DKRY_VERSION="@0@"'.format(meson.project_version())],
  gnu_symbol_visibility: 'hidden', link_language: 'c', kwargs: library_version,
  install: true, install_dir: library_dir, install_rpath: ':'.join(run_paths))
kryloom = declare_dependency(link_with: library, include_directories: includes, dependencies: [mpi, libm, threads])

subdir('packaging')
subdir('python')
if is_wheel
  subdir_done()
endif

from_bindir = run_command(relative_path, get_option('prefix') / get_option('libdir'),
                          get_option('prefix') / get_option('bindir'), check: true).stdout().strip()
executable('kryloom', dependencies: kryloom, install: true, install_rpath: '$ORIGIN' / from_bindir, sources: files(
  'tools/command/arguments.c',
  'tools/command/convert.c',
  'tools/command/devices.c',
  'tools/command/files.c',
  'tools/command/json.c',
  'tools/command/main.c',
  'tools/command/modes.c',
  'tools/command/options.c',
  'tools/command/placement.c',
  'tools/command/problem.c',
  'tools/command/progress.c',
  'tools/command/report.c',
  'tools/command/solve.c',
))
executable('own_function', 'examples/own_function.c', dependencies: kryloom,
           c_args: '-DFUNCTION_FILE="@0@"'.format(meson.current_source_dir() / 'examples/own_function.h'))
foreach name : ['heat', 'lobpcg', 'newton', 'own_cg', 'pipelined', 'recycling', 'sweep']
  executable(name, 'examples' / name + '.c', dependencies: kryloom)
endforeach
petsc = dependency('PETSc', method: 'pkg-config', required: false, include_type: 'system')
if petsc.found() and get_option('mpi') == '' # PETSc has the default one
  executable('from_petsc', 'examples/from_petsc.c', dependencies: [kryloom, petsc])
endif
if have_cuda
  executable('time_stepper', 'examples/time_stepper.c', compile_cuda.process('examples/moving_source.cu'),
             dependencies: [kryloom, cuda])
  executable('guest', 'examples/guest.c', dependencies: [kryloom, cuda])
endif
subdir('tools/bench')

cmocka = dependency('cmocka', method: 'pkg-config', required: get_option('tests'))
if cmocka.found()
  subdir('tests')
endif
