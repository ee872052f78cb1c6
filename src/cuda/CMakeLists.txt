set_directory_properties(PROPERTIES COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wshadow>")

copse_headers(cuda gpu)
add_library(copse-cuda MODULE kernel.cu module.cpp)
target_link_libraries(copse-cuda PRIVATE copse copse_cuda_headers CUDA::cudart_static ${CMAKE_DL_LIBS})
# A fused multiply-add would round differently from the ranks that fold on the host.
target_compile_options(copse-cuda PRIVATE
                       "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-fmad=false>")
set_target_properties(copse-cuda PROPERTIES CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
                      UNITY_BUILD OFF)
