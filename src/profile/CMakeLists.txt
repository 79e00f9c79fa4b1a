uvmprof_layer(profile uvmprof_schema uvmprof_record uvmprof_store)
file(GLOB_RECURSE sql_files CONFIGURE_DEPENDS *.sql)
uvmprof_embed(uvmprof_profile profile_files ${sql_files})
