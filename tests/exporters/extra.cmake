add_dependencies(exporters_test openwork)

# Without MLIR's tools, the tests that compile an export are skipped.
set(llvm /usr/lib/llvm-19)
find_program(MLIR_OPT NAMES mlir-opt-19 mlir-opt HINTS ${llvm}/bin)
find_program(MLIR_RUNNER NAMES mlir-cpu-runner-19 mlir-cpu-runner HINTS ${llvm}/bin)
find_library(MLIR_RUNNER_UTILS mlir_runner_utils HINTS ${llvm}/lib)
find_library(MLIR_C_RUNNER_UTILS mlir_c_runner_utils HINTS ${llvm}/lib)
set_source_files_properties(exporters/mlir_test.cpp PROPERTIES COMPILE_DEFINITIONS
    "MLIR_OPT=\"${MLIR_OPT}\";MLIR_RUNNER=\"${MLIR_RUNNER}\";MLIR_LIBRARIES=\"${MLIR_RUNNER_UTILS},${MLIR_C_RUNNER_UTILS}\"")
