# The compilers, tools and libraries that Kryloom's build needs, for a machine without apt or root.
name: kryloom
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc>=13
  - gxx
  - binutils
  - make
  - patch
  - curl
  - pkg-config
  - meson>=1.4
  - ninja
  - python>=3.11
  - cffi
  - numpy
  - openmpi>=5
  - libhwloc
  - libxml2-devel # hwloc.pc requires it
  - zlib
  - xxhash
  - fast_float
  - blas-devel # for lapacke.h
  - libklu
  - metis
  - cmocka
