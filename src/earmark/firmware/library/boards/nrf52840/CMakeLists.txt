# cmake -S boards/nrf52840 -B BUILD -DDEVICE=FOLDER, where FOLDER holds the sensor's earmark_device.h.
cmake_minimum_required(VERSION 3.16)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/../cortex_m4.cmake)
project(earmark_nrf52840 C)

set(DEVICE "" CACHE PATH "The folder that `earmark export --key` wrote")
if(NOT EXISTS "${DEVICE}/earmark_device.h")
    message(FATAL_ERROR "Give -DDEVICE=FOLDER: the folder that `earmark export --key` wrote")
endif()

add_subdirectory(../.. earmark)
add_executable(sensor.elf main.c ../cortex_m4.c)
target_include_directories(sensor.elf PRIVATE ${DEVICE})
target_compile_options(sensor.elf PRIVATE -O2)
target_link_libraries(sensor.elf earmark)
target_link_options(sensor.elf PRIVATE -nostartfiles -Wl,--gc-sections
    -T${PROJECT_SOURCE_DIR}/../cortex_m4.ld)
