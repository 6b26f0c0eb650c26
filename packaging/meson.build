# What is installed beside the library and the command.
if copies_starpu
  starpu_name = run_command('sh', '-c', 'objdump -p "$0" | sed -n "s/ *SONAME *//p"',
                            starpu_libdir / 'libstarpu-1.4.so', check: true).stdout().strip()
  configure_file(input: starpu_libdir / starpu_name, output: starpu_name, copy: true,
                 install_dir: is_wheel ? library_dir : library_dir / 'kryloom')
endif

public_headers = files('../include/kryloom.h')
foreach line : fs.read('../include/kryloom.h').split('\n')
  if line.startswith('#include <kryloom/')
    public_headers += files('../include' / line.split('<')[1].split('>')[0])
  endif
endforeach

if is_wheel
  subdir_done()
endif

install_subdir('../include', install_dir: get_option('includedir'), strip_directory: true)
documents = get_option('datadir') / 'doc/kryloom'
install_data('../LICENSE', '../NOTICE', install_dir: documents)
custom_target(output: 'reference.html', input: public_headers, install: true, install_dir: documents,
              command: [embed[0], files('../tools/docs/reference.py'), meson.project_source_root() / 'include', '@OUTPUT@'])

places = {'version': meson.project_version(), 'library': fs.name(library.full_path())}
places += {'includedir': run_command(relative_path, get_option('prefix') / get_option('includedir'),
                                     get_option('prefix') / get_option('libdir'), check: true).stdout().strip()}
configure_file(input: 'kryloom.pc.in', output: 'kryloom.pc', configuration: places,
               install_dir: get_option('libdir') / 'pkgconfig')
foreach name : ['KryloomConfig.cmake', 'KryloomConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: places, format: 'cmake@',
                 install_dir: get_option('libdir') / 'cmake/Kryloom')
endforeach
