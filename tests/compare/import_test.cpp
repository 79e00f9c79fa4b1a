#include "import/import.hpp"

#include <random>

#include "base/error.hpp"
#include "workspace.hpp"

namespace uvmprof::test {
namespace {

class Import : public Workspace {
 protected:
  // Makes the file "in" from one of the scripts beside this test.
  void make(const std::string& script, const std::string& changes = "") const {
    unlink(path("in").c_str());
    change("in", read_file(UVMPROF_SOURCE_DIR "/tests/compare/" + script + ".sql").value() + changes);
  }

  void import_nsight(const std::string& changes = "") const {
    make("nsight_export", changes);
    const Outcome outcome = uvmprof("import in -o out --force");
    ASSERT_EQ(outcome.code, 0) << outcome.text;
  }

  void expect_refused(const std::string& cause, const std::string& name = "in") const {
    const std::vector<std::string> before = files();
    const Outcome outcome = uvmprof("import " + shell_word(name) + " -o out");
    EXPECT_EQ(outcome.code, 1);
    EXPECT_SAYS(outcome, cause);
    EXPECT_EQ(files(), before);
  }

  std::string out(const std::string& sql) const { return query("out", sql); }

  std::string recorded() const {
    return out("SELECT event_kind, state FROM coverage WHERE state != 'not_recorded' ORDER BY 1");
  }
};

TEST_F(Import, LinksAnNsightExport) {
  import_nsight();
  EXPECT_EQ(out("SELECT command, host, tool, tool_version, exit_code FROM runs"),
            "./app 'a b',node1,Nsight Systems,2025.3.1,-");
  EXPECT_EQ(out("SELECT pid, driver_version, cuda_version FROM processes"), "7,580.65.06,13.0");
  EXPECT_EQ(out("SELECT ordinal, name, demand_paging FROM devices"), "0,Busy GPU,1");
  EXPECT_EQ(out("SELECT cuda_id, kind FROM streams"), "13,non_blocking");
  EXPECT_EQ(out("SELECT l.name, call_ns / 1000, l.start_ns / 1000, l.end_ns / 1000, grid_x, thread_id, "
                "s.function FROM launches l "
                "JOIN sites s ON s.id = site_id"),
            "scale(float*),400,1000,1900,8,9,main");
  EXPECT_EQ(out("SELECT r.name FROM launches l JOIN ranges r ON r.id = range_id"), "step");
  EXPECT_EQ(out("SELECT kind, bytes, alloc_ns, free_ns FROM allocations"), "managed,4194304,100000,3000000");
  EXPECT_EQ(
      out("SELECT time_ns / 1000, processor, count, line, allocation_link, launch_id, "
          "unsynchronized_launch_id FROM faults"),
      "300,cpu,1,12,exact,-,-; 320,cpu,1,12,exact,-,-; 1100,gpu,40,-,sampled,1,-; 1400,gpu,2,-,sampled,1,-; "
      "2100,cpu,1,30,exact,1,-");
  EXPECT_EQ(out("SELECT direction, cause, sum(bytes), allocation_id FROM migrations GROUP BY 1"),
            "device_to_host,fault,4096,1; host_to_device,fault,3145728,1");
  EXPECT_EQ(out("SELECT source, completeness FROM recordings"), "imported,unknown");
  EXPECT_EQ(contents("out").find("hidden"), std::string::npos);
}

TEST_F(Import, WhatAnOldExportLacksIsNotRecorded) {
  import_nsight(R"(
      DROP TABLE CUDA_UM_CPU_PAGE_FAULT_EVENTS; DROP TABLE CUDA_UM_GPU_PAGE_FAULT_EVENTS;
      DROP TABLE CUDA_GPU_MEMORY_USAGE_EVENTS; DROP TABLE TARGET_INFO_CUDA_DEVICE; DROP TABLE META_DATA_CAPTURE;
      ALTER TABLE META_DATA_EXPORT RENAME TO EXPORT_META_DATA;
      ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL DROP COLUMN mangledName;
      ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY DROP COLUMN virtualAddress;
      ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY DROP COLUMN migrationCause)");
  EXPECT_EQ(recorded(), "launch,unknown; launch_time,unknown; migration,unknown");
  EXPECT_EQ(out("SELECT command, tool_version, d.name, l.name FROM runs, devices d, launches l"),
            "./app,2025.3.1,Busy GPU,scale(float*)");
  EXPECT_EQ(out("SELECT cause, sum(bytes) FROM migrations"), "unknown,3149824");
  EXPECT_EQ(out("SELECT cpu_faults, gpu_faults FROM totals WHERE grouping = 'process'"), "-,-");
}

TEST_F(Import, FaultsThatWereAskedForAndAreMissingAreLost) {
  import_nsight(R"(DROP TABLE CUDA_UM_GPU_PAGE_FAULT_EVENTS;
                   INSERT INTO META_DATA_CAPTURE VALUES ('PROCESS_0:COLLECT_UVM_GPU_PAGE_FAULTS', 'true'))");
  EXPECT_EQ(out("SELECT state FROM coverage WHERE event_kind = 'gpu_fault'"), "lossy");
}

TEST_F(Import, FindsWaitsWithoutTheirTable) {
  import_nsight("DROP TABLE CUPTI_ACTIVITY_KIND_SYNCHRONIZATION");
  EXPECT_EQ(
      out("SELECT return_ns, (SELECT count(unsynchronized_launch_id) FROM faults) FROM synchronizations"),
      "2000000,0");
}

TEST_F(Import, AWaitForAnEventCoversOnlyWhatHadFinished) {
  const std::string event_wait = "UPDATE StringIds SET value = 'cudaEventSynchronize_v3020' WHERE id = 2;";
  const std::string last_fault = "SELECT unsynchronized_launch_id FROM faults WHERE time_ns = 2100000";
  import_nsight(event_wait);
  EXPECT_EQ(out(last_fault), "-");
  import_nsight(event_wait + "UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET end = 2500000");
  EXPECT_EQ(out(last_fault), "1");
}

TEST_F(Import, KeepsProcessesAndTotalsAcrossManyBuffers) {
  import_nsight(R"(
      CREATE TABLE MPI_RANKS (globalTid, rank);
      INSERT INTO MPI_RANKS VALUES (134217737, 3);
      INSERT INTO PROCESSES VALUES (134217728, 8, './worker');
      INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY
      WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
      SELECT 900000 - 10 * i, 900005 - 10 * i, 0, 0, 0, 0, (7 + i % 2) << 24, 4096, 11, 1, 0x20000000 + 4096 * i FROM n)");
  EXPECT_EQ(
      out("SELECT pid, rank, count(*), sum(bytes) FROM migrations JOIN processes p ON p.id = process_id "
          "WHERE cause = 'prefetch_call' GROUP BY 1"),
      "7,-,10000,40960000; 8,3,10000,40960000");
}

TEST_F(Import, ARowOutOfOrderLateInTheFileChangesNothing) {
  const auto migrations = [&](const std::string& order) {
    import_nsight(R"(
        INSERT INTO CUPTI_ACTIVITY_KIND_MEMCPY
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
        SELECT 4000000 + 10 * i, 4000005 + 10 * i, 0, 0, 0, 0, 7 << 24, 4096, 11, 1, 4096 * i FROM n ORDER BY )" +
                  order);
    return out("SELECT count(*), sum(id * address), (SELECT count(*) FROM runs) FROM migrations");
  };
  const std::string in_order = migrations("i");
  const std::vector<std::string> before = files();
  EXPECT_EQ(migrations("i = 1, i"), in_order);
  EXPECT_EQ(files(), before);
}

TEST_F(Import, LinksAnNvprofFile) {
  make("nvprof_file");
  ASSERT_EQ(uvmprof("import in -o out").code, 0);
  EXPECT_EQ(out("SELECT command, tool, started_at, d.name FROM runs, devices d"),
            "./app --size 4,nvprof,2001-09-09T01:46:40Z,Old GPU");
  EXPECT_EQ(out("SELECT kind, l.start_ns / 1000, bytes, r.name FROM launches l LEFT JOIN ranges r ON r.id = "
                "range_id"),
            "kernel,899,-,step; memcpy,1899,64,-");
  EXPECT_EQ(out("SELECT processor, access, count, allocation_link, launch_id FROM faults"),
            "cpu,write,1,not_recorded,-; gpu,read,32,not_recorded,1");
  EXPECT_EQ(out("SELECT direction, cause, bytes FROM migrations"), "host_to_device,speculation,65536");
  EXPECT_EQ(out("SELECT kind, start_ns / 1000, end_ns / 1000 FROM paging_events"),
            "thrashing,1299,-; throttling,1399,1499");
}

TEST_F(Import, ReadsTheAllocationsThatNvprofTracked) {
  make("nvprof_file", R"(
      CREATE TABLE CUPTI_ACTIVITY_KIND_MEMORY (memoryKind, address, bytes, start, end, deviceId, name);
      INSERT INTO CUPTI_ACTIVITY_KIND_MEMORY VALUES (5, 0x10000000, 65536, 1000000000000101000, 1000000000003000000, 0, 0))");
  ASSERT_EQ(uvmprof("import in -o out").code, 0);
  EXPECT_EQ(out("SELECT kind, name, end_reason, m.bytes FROM migrations m JOIN allocations a ON a.id = "
                "allocation_id"),
            "managed,-,freed,65536");
}

TEST_F(Import, LeavesTheInputAloneEvenInWalMode) {
  make("nsight_export", "PRAGMA journal_mode = WAL");
  const std::string before = contents("in");
  EXPECT_EQ(uvmprof("import in -o out").code, 0);
  EXPECT_SAYS(uvmprof("import in -o ./in --force"), "is also an input");
  EXPECT_SAYS(uvmprof("import in -o out"), "already exists");
  EXPECT_EQ(files(), (std::vector<std::string>{"in", "out"}));
  EXPECT_TRUE(contents("in") == before);
}

TEST_F(Import, RefusesWhatItCannotReadAndWritesNothing) {
  expect_refused("cannot read in");
  make("nsight_export");
  const std::string whole = contents("in");
  for (const size_t length : {size_t{50}, whole.size() / 2, whole.size() - 4096, whole.size() - 1}) {
    write("in", whole.substr(0, length));
    expect_refused("damaged or cut short");
  }
  write("in", "");
  expect_refused("is empty");
  write("in", "Time,Kernel\n");
  expect_refused("is not an SQLite file");
  write("my run.nsys-rep", "NVIDIA Tegra Profiler Report 1.\n");
  expect_refused("nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'", "my run.nsys-rep");
  Scenario().save(path("in"));
  expect_refused("already a uvmprof profile");

  for (const auto& [changes, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {"DROP TABLE StringIds", "not from Nsight Systems or nvprof"},
           {"UPDATE META_DATA_EXPORT SET value = '4'", "has export schema 4"},
           {"ALTER TABLE CUPTI_ACTIVITY_KIND_MEMCPY RENAME bytes TO size",
            "CUPTI_ACTIVITY_KIND_MEMCPY has no column bytes"},
           {"UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET bytes = -1", "impossible size"},
           {"UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET start = 1 << 61", "impossible time"},
           {"UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 70000", "GPU number 70000"}}) {
    make("nsight_export", changes);
    expect_refused(cause);
  }
  unlink(path("in").c_str());
  change("in", "CREATE TABLE StringIds (id, value)");
  expect_refused("no CUDA events");
}

TEST_F(Import, ADamagedFileEndsInRecordsOrAnError) {
  make("nsight_export", "PRAGMA page_size = 512; VACUUM");
  const std::string whole = contents("in");
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 100; ++round) {
    std::string damaged = whole;
    for (int byte = 0; byte < 4; ++byte) damaged[random() % damaged.size()] = static_cast<char>(random());
    write("in", damaged);
    try {
      import::read_trace(path("in"), import::Order::sorted, [](size_t, std::span<const std::byte> records) {
        EXPECT_EQ(record::for_each_record(records, [](record::View) {}), records.size());
    });
  }
  catch (const Error&) {
    ++refused;
  }
}
EXPECT_GT(refused, 0);
EXPECT_LT(refused, 100);
}  // namespace

}  // namespace uvmprof::test
}  // namespace uvmprof::test
