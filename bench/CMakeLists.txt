file(GLOB sources CONFIGURE_DEPENDS micro/*.cc)
add_executable(flywheel-microbench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(flywheel-microbench PRIVATE flywheel_protocol flywheel_store benchmark::benchmark_main)
