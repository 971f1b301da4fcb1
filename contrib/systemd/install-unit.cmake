# The unit names the program by its full path, which "cmake --install --prefix" settles last.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(BULLPEN "${prefix}/bin/bullpen" ABSOLUTE)
set(unit "${prefix}/lib/systemd/system/bullpen@.service")

message(STATUS "Installing: $ENV{DESTDIR}${unit}")
configure_file("${CMAKE_CURRENT_LIST_DIR}/bullpen@.service.in" "$ENV{DESTDIR}${unit}" @ONLY)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${unit}")
