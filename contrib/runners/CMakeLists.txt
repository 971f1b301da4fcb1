file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     node/*.cjs python/*.py ruby/*.rb sidekiq/*.rb)
bullpen_share(runners ${scripts})

add_subdirectory(c)
