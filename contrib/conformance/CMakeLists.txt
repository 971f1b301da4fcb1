file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} suite/*.py reference/*.*)
bullpen_share(conformance ${files})

configure_file(bullpen-conformance ${PROJECT_BINARY_DIR}/bin/bullpen-conformance COPYONLY)
install(PROGRAMS bullpen-conformance DESTINATION bin)
install(FILES bullpen-conformance.1 DESTINATION share/man/man1)
