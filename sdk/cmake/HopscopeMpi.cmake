# Plugins that use MPI are built once for each MPI, into a folder of their own: mpi/FAMILY-HASH. The hash
# is that of where the MPI is installed, so two builds of one version can stand side by side, and an
# upgrade in place replaces its variant. mpi.json there lets hopscope tell which MPI is loaded.

# The family and version, from MPI_Get_library_version.
function(_hopscope_name_mpi family_out version_out)
  set(MPI_DETERMINE_LIBRARY_VERSION ON)
  find_package(MPI QUIET REQUIRED COMPONENTS ${language})
  set(said "${MPI_${language}_LIBRARY_VERSION_STRING}")
  # Those that derive from MPICH may name it too, so it comes last.
  foreach(pair "Open MPI=openmpi" "Intel(R) MPI=intelmpi" "MVAPICH=mvapich" "CRAY MPICH=craympich" "MPICH=mpich" "=mpi")
    string(REGEX MATCH "(.*)=(.*)" pair "${pair}")
    string(FIND "${said}" "${CMAKE_MATCH_1}" place)
    if(place GREATER_EQUAL 0)
      set(${family_out} ${CMAKE_MATCH_2} PARENT_SCOPE)
      break()
    endif()
  endforeach()
  string(REGEX MATCH "[0-9]+(\\.[0-9]+)+" version "${said}")
  set(${version_out} "${version}" PARENT_SCOPE)
endfunction()

# The names by which a plugin asks the dynamic loader for MPI.
function(_hopscope_mpi_libraries out)
  set(names)
  foreach(library IN LISTS MPI_${language}_LIBRARIES)
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p "${library}" OUTPUT_VARIABLE headers ERROR_QUIET)
    if(headers MATCHES "SONAME +(libmpi[^ \n]*)")
      list(APPEND names "\"${CMAKE_MATCH_1}\"")
    endif()
  endforeach()
  list(FILTER names EXCLUDE REGEX "cxx")
  list(JOIN names ", " names)
  set(${out} "${names}" PARENT_SCOPE)
endfunction()

# Sets `folder_out` to mpi/FAMILY-HASH, and `description_out` to the text of its mpi.json.
function(_hopscope_describe_mpi folder_out description_out)
  _hopscope_name_mpi(family version)
  _hopscope_mpi_libraries(libraries)
  # Debian has mpicxx.mpich beside mpiexec.mpich. Cray's MPI has no launcher of its own.
  find_program(wrapper "${MPI_${language}_COMPILER}" NO_CACHE)
  get_filename_component(bin "${wrapper}" DIRECTORY)
  get_filename_component(suffix "${wrapper}" EXT)
  find_program(mpiexec NAMES mpiexec${suffix} mpiexec HINTS "${bin}" NO_CACHE)
  find_program(mpicxx NAMES mpicxx${suffix} mpicxx HINTS "${bin}" NO_CACHE)
  file(REAL_PATH "${mpiexec}" real_mpiexec)
  file(REAL_PATH "${mpicxx}" real_mpicxx)
  if(NOT mpiexec)
    set(mpiexec mpiexec)
  endif()

  string(SHA1 hash "${real_mpiexec};${real_mpicxx}")
  string(SUBSTRING ${hash} 0 6 hash)
  set(${folder_out} mpi/${family}-${hash} PARENT_SCOPE)
  set(${description_out} "{\"name\": \"${family}-${version}\", \"mpiexec\": \"${mpiexec}\",
 \"programs\": [\"${real_mpiexec}\", \"${real_mpicxx}\"], \"libraries\": [${libraries}]}\n" PARENT_SCOPE)
endfunction()

# Links a plugin with MPI, describes that MPI in its folder below `directory`, and gives that folder.
function(_hopscope_use_mpi target directory folder_out)
  set(language C)
  if(TARGET MPI::MPI_CXX)
    set(language CXX)
  endif()
  if(NOT TARGET MPI::MPI_${language})
    message(FATAL_ERROR "hopscope_add_plugin(${target} MPI) needs find_package(MPI) before it")
  endif()
  target_link_libraries(${target} PRIVATE MPI::MPI_${language})
  # CMake would leave out folders that a module has put on LIBRARY_PATH, and those below the source.
  foreach(library IN LISTS MPI_${language}_LIBRARIES)
    get_filename_component(folder "${library}" DIRECTORY)
    if(folder AND NOT folder MATCHES "^(/usr)?/lib(64|/[^/]*-linux-gnu)?$")
      set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH "${folder}")
    endif()
  endforeach()
  # So that LD_LIBRARY_PATH comes before the plugin's own search path.
  target_link_options(${target} PRIVATE LINKER:--enable-new-dtags)
  _hopscope_describe_mpi(folder description)
  file(CONFIGURE OUTPUT "${directory}/${folder}/mpi.json" CONTENT "${description}" @ONLY)
  set(${folder_out} ${folder} PARENT_SCOPE)
endfunction()
