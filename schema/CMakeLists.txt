file(GLOB_RECURSE sql_files CONFIGURE_DEPENDS *.sql)
add_library(uvmprof_schema STATIC)
target_link_libraries(uvmprof_schema PUBLIC uvmprof_options)
uvmprof_embed(uvmprof_schema schema_files ${sql_files})
