uvmprof_layer(report uvmprof_wording nlohmann_json::nlohmann_json)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS *.sql *.html *.css *.js)
uvmprof_embed(uvmprof_report report_files ${assets})
