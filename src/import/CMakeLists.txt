uvmprof_layer(import uvmprof_record uvmprof_store)
file(GLOB sql_files CONFIGURE_DEPENDS sql/*.sql)
uvmprof_embed(uvmprof_import import_files ${sql_files})
