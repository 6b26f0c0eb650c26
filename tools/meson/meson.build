# Checks the compiler, and finds the libraries, the CUDA toolkit and StarPU.
c23_features = '''
enum Kind : unsigned char { FIRST };
constexpr int count = 1;
static_assert(count == 1);
[[nodiscard]] bool is_null(typeof(nullptr) pointer);
'''
if not cc.compiles(c23_features, name: 'C23')
  error('Kryloom is written in C23 and needs GCC 13 or later, but', ' '.join(cc.cmd_array()), 'is', cc.get_id(),
        cc.version() + '. Name a newer compiler in CC; packaging/environment.yml installs GCC 16 from conda-forge.')
endif

if get_option('mpi') == ''
  mpi = dependency('mpi', language: 'c', include_type: 'system')
else
  mpi = dependency(get_option('mpi'), method: 'pkg-config', include_type: 'system')
endif
libm = cc.find_library('m')
threads = dependency('threads')
dependencies = [mpi, libm, threads, cc.find_library('rt', required: false), dependency('zlib')]
foreach name : ['hwloc', 'libxxhash']
  dependencies += dependency(name, method: 'pkg-config')
endforeach

meson.get_compiler('cpp').has_header('fast_float/fast_float.h', required: true)

# conda-forge has no pkg-config file for LAPACKE.
lapacke = dependency('lapacke', method: 'pkg-config', required: false, include_type: 'system')
dependencies += lapacke.found() ? lapacke : cc.find_library('lapacke', has_headers: 'lapacke.h')

# Debian keeps SuiteSparse's headers in a directory of their own, and has no pkg-config file for them.
klu = dependency('KLU', method: 'pkg-config', required: false, include_type: 'system')
if not klu.found()
  klu = declare_dependency(dependencies: cc.find_library('klu'), compile_args: '-isystem/usr/include/suitesparse')
endif
cc.has_header('klu.h', dependencies: klu, required: true)
dependencies += klu

metis = cc.find_library('metis', has_headers: 'metis.h', required: get_option('metis'))
dependencies += metis
summary('METIS', metis.found(), bool_yn: true)

have_cuda = false
if get_option('cuda').allowed()
  toolkit = run_command('../setup/cuda', get_option('toolkit'), check: false)
  have_cuda = toolkit.returncode() == 0
  reason = toolkit.stderr().strip()
  if toolkit.returncode() > 1 or (not have_cuda and get_option('cuda').enabled())
    absent = '-Dcuda=enabled, but KRY_CUDA=off, or nvcc is not in CUDA_HOME, on the PATH or in /usr/local/cuda'
    error(reason != '' ? reason : absent)
  elif not have_cuda and reason != ''
    warning('building without CUDA:', reason)
  endif
endif
summary('CUDA', have_cuda, bool_yn: true)

cuda = []
starpu_arguments = []
if have_cuda
  paths = toolkit.stdout().splitlines()
  nvcc = find_program(paths[0])
  cuda_host_compiler = paths[1]
  cuda_includedir = paths[2]
  cuda_libdir = paths[3]
  summary('CUDA host compiler', cuda_host_compiler)
  starpu_arguments = [paths[0], cuda_includedir, cuda_libdir]

  cuda_libraries = []
  foreach name : ['cudart', 'cublas', 'cusparse', 'nvrtc']
    cuda_libraries += cc.find_library(name, dirs: cuda_libdir)
  endforeach
  cuda = declare_dependency(compile_args: ['-isystem', cuda_includedir], dependencies: cuda_libraries)

  architectures = get_option('gpu_architectures')
  nvcc_targets = ['-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[0])]
  foreach architecture : architectures
    nvcc_targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
  endforeach
  # What every call of nvcc needs.
  nvcc_arguments = ['-ccbin', cuda_host_compiler] + nvcc_targets
  compile_cuda = generator(nvcc, output: '@BASENAME@.cu.o', depfile: '@BASENAME@.cu.d',
    arguments: nvcc_arguments + (get_option('werror') ? ['-Werror=all-warnings'] : []) + [
      '-std=c++17', '-O3', '--fmad=false', '-I@SOURCE_ROOT@', '-I@SOURCE_ROOT@/include',
      '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-fno-threadsafe-statics,-Wall,-Wextra',
      '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
endif

# An unpatched StarPU reads out of bounds for a task with many buffers, and resets the GPUs when it first starts.
starpu = dependency('starpu-1.4', method: 'pkg-config', include_type: 'system', required: false)
builds_starpu = not starpu.found()
if starpu.found()
  starpu_config = {'prefix': '#include <starpu_config.h>', 'dependencies': [starpu, cuda]}
  is_patched = cc.has_define('STARPU_HAS_KRYLOOM_PATCHES', kwargs: starpu_config)
  builds_starpu = not is_patched or (have_cuda and not cc.has_define('STARPU_USE_CUDA', kwargs: starpu_config))
  reason = is_patched ? 'has no CUDA' : 'lacks the patches in tools/setup/patches'
  starpu_libdir = starpu.get_variable('libdir')
  if builds_starpu
    warning('the StarPU in', starpu_libdir, reason + ', so Kryloom builds its own')
  endif
endif
if builds_starpu
  built = run_command('../setup/starpu', starpu_arguments, env: {'CC': ' '.join(cc.cmd_array())}, check: false)
  if built.returncode() != 0
    error(built.stderr().strip())
  endif
  starpu_prefix = built.stdout().strip()
  starpu_libdir = starpu_prefix / 'lib'
  fs.read(starpu_prefix / 'complete') # so that ninja configures again after the cache is deleted
  starpu = declare_dependency(compile_args: ['-isystem', starpu_prefix / 'include/starpu/1.4'],
                              dependencies: cc.find_library('starpu-1.4', dirs: starpu_libdir))
endif
summary('StarPU', starpu_libdir)
dependencies += [starpu, cuda]
