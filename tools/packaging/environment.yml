# What tools/wheel builds with. The wheel takes its libraries from here.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The last CUDA 12 knows every current GPU, and runs with drivers from 525 on.
  - cuda-version=12.9
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cudart-static
  - cuda-nvtx-dev
  - libcufft-dev
  - gxx_linux-64=12
  - sysroot_linux-64=2.17
  - cmake>=3.25
  - ninja
  - pkg-config
  - patchelf
  - python=3.12
  # Later ones bring in Amazon's libraries and ICU, or need a newer libstdc++ than old systems have.
  - hdf5=1.14.6=nompi*
  - libcurl=8.20
  - lerc=4.0.0=h27087fc_0
  - snappy=1.1.10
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
