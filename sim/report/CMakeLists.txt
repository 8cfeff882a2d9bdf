include(web/embed.cmake)

derail_embed_page(failure_source failure
  STYLES shared/base.css failure/page.css
  SCRIPTS shared/dom.js shared/format.js shared/theme.js failure/run.js failure/view.js
          failure/diagram.js failure/timeline.js failure/panels.js failure/main.js)

target_sources(derail_sim PRIVATE
  failure_page.cpp
  story.cpp
  trace_log.cpp
  internal/messages.cpp
  internal/moments.cpp
  internal/plot.cpp
  internal/slice.cpp
  internal/wording.cpp
  ${failure_source})
