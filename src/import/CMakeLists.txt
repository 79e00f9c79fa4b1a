uvmprof_layer(import uvmprof_profile)
file(GLOB sql_files CONFIGURE_DEPENDS sql/*.sql)
uvmprof_embed(uvmprof_import import_files ${sql_files})
