install(SCRIPT install-unit.cmake)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME bullpen.conf)
