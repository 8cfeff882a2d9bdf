# The two pages are plain HTML, CSS and JavaScript in web/. A new module must be listed here.
# `./dev lint` checks them, `npm --prefix tests/browser run format` formats them, and
# `./dev test -R browser` tests them in Chromium and Firefox.
include(web/embed.cmake)
find_file(DERAIL_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js REQUIRED
  DOC "Chart.js 3, which the dashboard embeds (Debian: libjs-chart.js)")

set(shared_scripts shared/dom.js shared/format.js shared/theme.js)
derail_embed_page(failure_source failure
  STYLES shared/base.css failure/page.css
  SCRIPTS ${shared_scripts} failure/run.js failure/search.js failure/view.js failure/address.js
          failure/parts.js failure/diagram.js failure/timeline.js failure/operations.js
          failure/verdict.js failure/notes.js failure/details.js failure/legend.js failure/main.js)
derail_embed_page(dashboard_source dashboard
  LIBRARY ${DERAIL_CHART_JS}
  STYLES shared/base.css dashboard/page.css
  SCRIPTS ${shared_scripts} dashboard/data.js dashboard/parts.js dashboard/charts.js
          dashboard/verdict.js dashboard/failures.js dashboard/trends.js dashboard/benchmarks.js
          dashboard/scores.js dashboard/main.js)

target_sources(derail_sim PRIVATE ${dashboard_source} ${failure_source})
