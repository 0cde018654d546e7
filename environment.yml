# Everything that hopscope needs, without root. ./bootstrap uses this where it cannot install system
# packages. If you have an MPI loaded, it leaves out the lines marked "own".
name: hopscope
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler    # own
  - cxx-compiler  # own
  - mpich>=5      # own
  - cmake
  - ninja
  - pkg-config
  - libboost-devel
  - libhwloc
  - libxml2-devel  # hwloc.pc requires its pkg-config file
  - libhwy
  - libsodium
  - fmt
  - nlohmann_json
  - simdjson
  - tomlplusplus
  - gtest
  - pytest
  - jsonschema
