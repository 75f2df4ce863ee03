# Each file of kernels/ is compiled once for each instruction set that isa.h names for the target.
# Only those objects get -m flags, so the library starts on any processor.

set(isas scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    list(APPEND isas avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    list(APPEND isas neon)
endif()
set(flags_avx2 -mavx2 -mfma)
set(flags_avx512 ${flags_avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)

# Where the linker happens to put the sparse kernel's loop would change its speed by 7%.
set(optimization -O3 -falign-loops=64)
if(OPENWORK_SANITIZE) # Instrumenting unrolled loops takes minutes for each file.
    set(optimization -O1 -DOW_SANITIZED)
endif()

ow_glob(kernels kernels/*.c)
foreach(isa IN LISTS isas)
    string(TOUPPER ${isa} macro)
    add_library(ow_kernels_${isa} OBJECT ${kernels})
    target_compile_definitions(ow_kernels_${isa} PRIVATE OW_FOR_${macro})
    target_compile_options(ow_kernels_${isa} PRIVATE
        ${OW_WARNINGS} ${optimization} -ffp-contract=fast -fno-math-errno ${flags_${isa}})
    target_link_libraries(ow_kernels_${isa} PRIVATE ow_backends)
    set_property(GLOBAL APPEND PROPERTY OW_LAYERS ow_kernels_${isa})
endforeach()
