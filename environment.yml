# Everything that builds and runs hst, without root. docs/install.md has the commands.
name: hst
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The oldest that serve, so that the programs run with old drivers and systems. Newer ones may take their place.
  - cuda-version=12.1
  - gxx_linux-64=12
  - sysroot_linux-64=2.17
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cudart-static
  - libcufft-dev
  - cmake>=3.25
  - ninja
  - pkg-config
  - hdf5>=2
  - blosc
  - cli11
  - cpp-httplib
  - eigen
  - fmt
  - libdeflate
  - libiconv
  - libpng
  - libtiff
  - lz4-c
  - nlohmann_json
  - tomlplusplus
  - zlib
  - zstd
  # For the tests.
  - catch2
