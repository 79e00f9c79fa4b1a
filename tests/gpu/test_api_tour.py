"""Every corner of the CUDA API, held against the truth that api_tour prints."""

from harness import CERTAIN, MIB, GpuTest, record_once

IN_RANGE = "address >= ? AND address < ?"
CPU_FAULTS = f"faults WHERE processor = 'cpu' AND {IN_RANGE}"
GPU_FAULTS = f"faults WHERE processor = 'gpu' AND {IN_RANGE}"


def bounds(fact):
    return fact["address"], fact["address"] + fact["bytes"]


class ApiTour(GpuTest):
    def tour(self, scenario, status=0):
        """Runs a scenario and checks every fact that it printed."""
        profile = self.clean_run(f"bench/api_tour {scenario}", status=status)
        self.assertIn('"fact"', profile.stdout)
        checks = {
            "allocation": self.check_allocation,
            "kernel": self.check_kernel,
            "operation": self.check_operation,
        }
        for kind, check in checks.items():
            for fact in profile.facts(kind):
                with self.subTest(**fact):
                    check(profile, fact)
        # CUDA fills __managed__ variables at start-up, and reports them only if their module is used.
        self.assert_no_rows(
            profile,
            """SELECT * FROM faults WHERE allocation_link IN ('none', 'not_recorded')
               AND (time_ns > (SELECT min(alloc_ns) FROM allocations)
                    OR EXISTS (SELECT 1 FROM allocations WHERE api = '__managed__'))""",
        )
        self.assert_no_rows(profile, "SELECT * FROM launch_arguments WHERE dangling")
        return profile

    def check_allocation(self, profile, fact):
        query = "SELECT * FROM allocations WHERE address = ? AND bytes = ?"
        rows = profile.rows(query, fact["address"], fact["bytes"])
        self.assertEqual(
            len(rows), sum(other["address"] == fact["address"] for other in profile.facts("allocation"))
        )
        expected = {key: fact[key] for key in ("name", "kind", "line") if fact[key]}
        self.assertEqual({key: rows[0][key] for key in expected}, expected)

    def check_kernel(self, profile, fact):
        launch = profile.launches_of(fact["kernel"])[fact["nth"]]
        query = f"SELECT DISTINCT launch_id, launch_link, stream_id FROM {GPU_FAULTS}"
        links = profile.rows(query, *bounds(fact))
        found = {(link["launch_id"], link["stream_id"], link["launch_link"] in CERTAIN) for link in links}
        self.assertEqual(found, {(launch["id"], launch["stream_id"], True)}, links)
        self.assertIsNotNone(launch["stream_id"])

    def check_operation(self, profile, fact):
        query = f"SELECT launch_id FROM {GPU_FAULTS}"
        kinds = profile.column(
            f"SELECT DISTINCT kind FROM ({query}) LEFT JOIN launches ON id = launch_id", *bounds(fact)
        )
        self.assertIn(kinds, ([], [fact["kind"]]))

    def assert_synchronized(self, profile):
        self.assert_no_rows(profile, "SELECT * FROM findings WHERE kind = 'unsynchronized_host_access'")

    def test_direct_waits(self):
        profile = self.tour("direct-waits")
        self.assertEqual(profile.one("SELECT count(*) FROM synchronizations"), profile.value("waits"))
        self.assert_synchronized(profile)
        self.assert_no_rows(profile, "SELECT * FROM doubts")

    def test_indirect_waits(self):
        self.assert_synchronized(self.tour("indirect-waits"))

    def test_conditional_node(self):
        profile = self.tour("conditional-node")
        inside = profile.value("inside")
        query = f"SELECT DISTINCT launch_id FROM {GPU_FAULTS}"
        (body,) = profile.launches_of("touch<120>")
        self.assertIn(profile.column(query, inside, inside + 2 * MIB), ([body["id"]], [None]))
        self.assertEqual(
            profile.rows("SELECT kind, count FROM doubts"), [{"kind": "nameless_work", "count": 1}]
        )

    def test_batch_of_copies(self):
        profile = self.tour("batch-of-copies")
        # CUPTI 12.9 does not pass on CUDA 13's form of the call, which leaves two nameless copies.
        is_unseen = profile.column("SELECT count FROM doubts WHERE kind = 'nameless_work'") == [2]
        sizes = profile.column("SELECT bytes FROM launches WHERE kind = 'memcpy'")
        self.assertEqual(sizes, [None if is_unseen else 2 * MIB] * 2)

    def test_other_memory(self):
        profile = self.tour("other-memory")
        self.assert_no_rows(profile, "SELECT * FROM allocations WHERE free_ns IS NULL AND api NOT GLOB '__*'")
        mapped = "SELECT count(*) FROM allocations WHERE api = 'cuMemMap'"
        self.assertEqual(profile.one(mapped), profile.value("mappings"))
        self.assertEqual(profile.column("SELECT bytes FROM allocations WHERE kind = 'array'"), [MIB])

    def test_raw_ring(self):
        counted = self.tour("raw-ring").rows("SELECT bytes_to_device, bytes_to_host FROM recordings")
        self.assertEqual(counted, [{"bytes_to_device": 4 * MIB, "bytes_to_host": 2 * MIB}])

    def assert_one_allocation_per_launch(self, profile, kernel):
        """The scenario's nth allocation is touched by its nth launch, and by no other."""
        addresses = {fact["address"] for fact in profile.facts("allocation")}
        allocations = [
            row["id"]
            for row in profile.rows("SELECT * FROM allocations ORDER BY alloc_ns")
            if row["address"] in addresses
        ]
        pairs = profile.rows("SELECT DISTINCT allocation_id, launch_id FROM faults WHERE processor = 'gpu'")
        launches = [launch["id"] for launch in profile.launches_of(kernel)]
        self.assertCountEqual([tuple(pair.values()) for pair in pairs], zip(allocations, launches))

    def test_launch_apis(self):
        profile = self.tour("launch-apis")
        self.assertEqual(profile.launches_of("touch<101>")[0]["line"], profile.value("chevron_line"))
        self.assert_no_rows(
            profile, "SELECT * FROM launches WHERE id NOT IN (SELECT launch_id FROM launch_arguments)"
        )
        self.assert_no_rows(
            profile, "SELECT * FROM launches WHERE coalesce(file, '') NOT LIKE '%launches.cu'"
        )
        kinds = {
            105: "per_thread_default",
            106: "per_thread_default",
            107: "legacy_default",
            113: "per_thread_default",
        }
        for tag, kind in kinds.items():
            with self.subTest(tag):
                stream_id = profile.launches_of(f"touch<{tag}>")[0]["stream_id"]
                self.assertEqual(profile.one("SELECT kind FROM streams WHERE id = ?", stream_id), kind)

    def test_struct_arguments(self):
        self.tour("struct-arguments")

    def test_host_threads(self):
        profile = self.tour("host-threads")
        self.assertEqual(profile.one("SELECT count(DISTINCT stream_id) FROM launches"), 4)
        for fact in profile.facts("thread"):
            query = f"SELECT DISTINCT thread_id FROM {CPU_FAULTS}"
            self.assertEqual(profile.column(query, *bounds(fact)), [fact["thread_id"]])

    def test_event_sync(self):
        self.assert_synchronized(self.tour("event-sync"))

    def test_graph_capture(self):
        profile = self.tour("graph-capture")
        self.assertEqual(len(profile.launches_of("touch<")), 2, "capturing runs nothing")
        self.assert_synchronized(profile)

    def test_graph_nodes(self):
        kinds = self.tour("graph-nodes").column("SELECT kind FROM launches")
        self.assertCountEqual(kinds, ["kernel", "kernel", "memset", "memcpy"])

    def test_graph_set_params(self):
        self.tour("graph-set-params")

    def test_graph_update(self):
        self.tour("graph-update")

    def test_graph_long(self):
        self.tour("graph-long")

    def test_cuda_copies(self):
        profile = self.tour("cuda-copies")
        counts = [
            profile.one("SELECT count(*) FROM launches WHERE kind = ?", kind) for kind in ("memcpy", "memset")
        ]
        self.assertEqual(counts, [48, 4])

    def test_libc_copies(self):
        profile = self.tour("libc-copies")
        for function in ("memset", "memcpy"):
            address = profile.value(f"{function}_address")
            with self.subTest(function):
                lines = profile.column(f"SELECT DISTINCT line FROM {CPU_FAULTS}", address, address + 2 * MIB)
                self.assertEqual(lines, [profile.value(f"{function}_line")])

    def test_hints(self):
        profile = self.tour("hints")
        self.assert_synchronized(profile)
        advice = ["set_preferred_location", "set_accessed_by", "set_read_mostly", "attach_single"]
        self.assertEqual(profile.column("SELECT advice FROM advice ORDER BY time_ns"), advice)
        prefetched, mapped = profile.value("prefetched_address"), profile.value("mapped_address")
        self.assert_no_rows(profile, f"SELECT * FROM migrations WHERE {IN_RANGE}", mapped, mapped + 2 * MIB)
        query = f"SELECT launch_id, cause, sum(bytes) FROM migrations WHERE {IN_RANGE} GROUP BY 1, 2"
        moves = [tuple(row.values()) for row in profile.rows(query, prefetched, prefetched + 2 * MIB)]
        calls = profile.column("SELECT id FROM launches WHERE kind = 'prefetch'")
        self.assertEqual(len(calls), 2)
        self.assertCountEqual(moves, [(call, "prefetch_call", 2 * MIB) for call in calls])

    def test_address_reuse(self):
        self.assert_one_allocation_per_launch(self.tour("address-reuse"), "touch<320>")

    def test_shared_page(self):
        self.assert_one_allocation_per_launch(self.tour("shared-page"), "touch<330>")

    def test_managed_variables(self):
        profile = self.tour("managed-variables")
        launch = profile.launches_of("touch_variable")[0]
        query = "SELECT DISTINCT allocation_id FROM faults WHERE processor = 'gpu' AND launch_id = ?"
        self.assertIn("lookup_table", map(profile.allocation_name, profile.column(query, launch["id"])))

    def test_async_allocations(self):
        reasons = self.tour("async-allocations").column(
            "SELECT end_reason FROM allocations WHERE name = 'scratch'"
        )
        self.assertEqual(reasons, ["freed_on_stream"] * 3)

    def test_managed_pool(self):
        if record_once("bench/api_tour managed-pool").status == 77:
            self.skipTest("the tour was built with CUDA 12")
        profile = self.tour("managed-pool")
        touched = profile.column("SELECT DISTINCT allocation_id FROM faults WHERE processor = 'gpu'")
        self.assertEqual([profile.allocation_name(each) for each in touched], ["pooled"])

    def test_pinned_memory(self):
        profile = self.tour("pinned-memory")
        self.assertEqual(len(profile.launches_of("touch<360>")), 2)
        self.assert_no_rows(profile, "SELECT * FROM faults WHERE processor = 'gpu'")

    def test_device_reset(self):
        profile = self.tour("device-reset")
        self.assert_one_allocation_per_launch(profile, "touch<370>")
        query = "SELECT end_reason FROM allocations WHERE address = ? ORDER BY alloc_ns LIMIT 1"
        self.assertEqual(profile.one(query, profile.facts("allocation")[0]["address"]), "context_destroyed")

    def test_self_kill(self):
        profile = self.tour("self-kill", status=137)
        self.assertEqual(
            profile.rows("SELECT end_reason, signal FROM processes"), [{"end_reason": "killed", "signal": 9}]
        )
        self.assertCountEqual(profile.column("SELECT DISTINCT processor FROM faults"), ["cpu", "gpu"])
