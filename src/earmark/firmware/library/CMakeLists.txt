cmake_minimum_required(VERSION 3.16)
project(earmark C)

file(GLOB core src/earmark/*.c)
file(GLOB vendor src/earmark/vendor/*.c)
add_library(earmark STATIC ${core} ${vendor})
target_include_directories(earmark PUBLIC src)
target_compile_features(earmark PUBLIC c_std_99)

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    target_compile_options(earmark PRIVATE -O2 -ffp-contract=fast -ffunction-sections -fdata-sections)
endif()
