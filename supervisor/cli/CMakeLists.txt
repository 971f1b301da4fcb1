add_executable(bullpen add.c check.c check_host.c check_links.c checklist.c ctl.c data.c flags.c
                       help.c main.c rollout.c run.c status.c try.c)
target_link_libraries(bullpen PRIVATE service dep_crypto)
bullpen_program(bullpen bin)

target_sources(bullpen PRIVATE act.c cancel.c clean.c jobs.c logs.c output.c pause.c record.c
                               remove.c retry.c show.c table.c target.c)
target_sources(bullpen PRIVATE add_lines.c feed.c progress.c unique.c)
target_sources(bullpen PRIVATE catalog.c completion.c man.c schedule.c)
target_sources(bullpen PRIVATE top/deeds.c top/detail.c top/dossier.c top/grid.c top/keys.c
                               top/panes.c top/screen.c top/survey.c top/terminal.c top/top.c
                               top/trend.c)
target_link_libraries(bullpen PRIVATE dep_ncurses dep_tinfo)
# The program prints its own man pages and completions, so a cross build has none.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET bullpen POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -DBULLPEN=$<TARGET_FILE:bullpen> -DSHARE=${PROJECT_BINARY_DIR}/share
            -P ${CMAKE_CURRENT_SOURCE_DIR}/generate.cmake)
  foreach(folder bash-completion fish man zsh)
    install(DIRECTORY ${PROJECT_BINARY_DIR}/share/${folder} DESTINATION share)
  endforeach()
endif()
