add_library(service STATIC
  asks.c caveats.c change.c control.c kin.c member.c notify.c origin.c pidfile.c prepare.c reload.c
  report.c secrets.c service.c signals.c successor.c takeover.c trial.c upgrade.c)
target_sources(service PRIVATE
  metrics/exposition.c metrics/http.c metrics/metrics.c metrics/mhd.c metrics/port.c
  metrics/readiness.c)
target_link_libraries(service PUBLIC pool PRIVATE dep_microhttpd dep_systemd ${CMAKE_DL_LIBS})
