add_subdirectory(cron)

file(GLOB sources CONFIGURE_DEPENDS *.c bull/*.c bullmq/*.c fleet/*.c lists/*.c worker/*.c)
add_library(queue STATIC ${sources})
target_link_libraries(queue PUBLIC redis ipc PRIVATE cron dep_crypto dep_zlib)

# Defines `const struct script FORMAT_NAME_script` for each name, from FORMAT/lua/NAME.lua or
# else lua/NAME.lua.
function(bullpen_scripts format)
  set(folder ${CMAKE_CURRENT_SOURCE_DIR}/${format}/lua)
  file(GLOB modules CONFIGURE_DEPENDS ${folder}/*.lua lua/*.lua)
  foreach(name IN LISTS ARGN)
    set(out ${PROJECT_BINARY_DIR}/lua/${format}_${name})
    add_custom_command(OUTPUT ${out}.c ${out}.lua DEPENDS embed.cmake ${modules} VERBATIM
      COMMAND ${CMAKE_COMMAND} -DNAME=${format}_${name}_script -DFOLDER=${folder} -DMAIN=${name}
              -DOUT=${out} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
    target_sources(queue PRIVATE ${out}.c)
  endforeach()
endfunction()

bullpen_scripts(any verify)
bullpen_scripts(bull add batch control count expire renew step)
bullpen_scripts(lists add batch control count poll pulse renew step tally)
bullpen_scripts(bullmq add batch control count expire peek renew scheduler shortcut step)
bullpen_scripts(fleet beat rollout roster)
