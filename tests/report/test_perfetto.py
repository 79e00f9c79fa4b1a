"""The Perfetto export, decoded by the field numbers of perfetto_trace.proto and held to its rules."""

import collections
import unittest

from profiles import HOSTILE_NAMES, ProfileTest

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
Event = collections.namedtuple("Event", "time type track name value flows_out flows_in")


def fields(message):
    found = collections.defaultdict(list)
    at = 0

    def varint():
        nonlocal at
        value = shift = 0
        while True:
            value |= (message[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
            if message[at - 1] < 0x80:
                return value

    while at < len(message):
        number, wire_type = divmod(varint(), 8)
        if wire_type == 0:
            found[number].append(varint())
        else:
            size = {1: lambda: 8, 2: varint}[wire_type]()
            found[number].append(message[at : at + size])
            at += size
    assert at == len(message)
    return found


class Perfetto(ProfileTest):
    def export(self, changes=""):
        """The events in time order, and each track's name. Names and tracks must be declared first."""
        self.output("export", self.profile(changes), "--format", "perfetto", "-o", "trace")
        names, tracks, events = {}, {}, []
        for index, packet in enumerate(map(fields, fields((self.folder / "trace").read_bytes())[1])):
            self.assertEqual((packet[10], packet[13]), ([1], [2 if index else 1]))
            for entry in (fields(entry) for data in packet[12] for entry in fields(data)[2]):
                names[entry[1][0]] = entry[2][0].decode()
            for track in map(fields, packet[60]):
                self.assertTrue(track[3] or track[5][0] in tracks)
                tracks[track[1][0]] = b"".join(track[2]).decode()
            for event in map(fields, packet[11]):
                self.assertIn(event[11][0], tracks)
                name = names[event[10][0]] if event[10] else None
                events.append(
                    Event(packet[8][0], event[9][0], event[11][0], name, event[30], event[47], event[48])
                )
        return sorted(events, key=lambda event: event.time), tracks

    def test_launches_faults_and_counters(self):
        events, tracks = self.export()

        def on(track):
            return [event for event in events if tracks[event.track] == track]

        self.assertEqual(
            [(event.time, event.name) for event in on("GPU 0 stream 7")],
            [
                (1000, "add"),
                (2500, None),
                (3200, "add"),
                (3700, None),
                (6000, "cudaMemPrefetchAsync"),
                (6070, None),
            ],
        )
        self.assertEqual(
            [event.name for event in on("GPU faults (GPU 0)")], ["x: fault", "x: fault", "y: fault", "fault"]
        )
        self.assertEqual([event.value for event in on("Bytes to GPU so far")], [[8192], [12288]])
        self.assertEqual(on("Managed bytes live")[-1].value, [24576])

    def test_flows_lead_from_launches_to_their_migrations(self):
        events, _ = self.export()
        starts, arrows = {}, []
        for event in events:
            starts.update(dict.fromkeys(event.flows_out, event.name))
            arrows += [(starts.pop(flow), event.name) for flow in event.flows_in]
        prefetch = "cudaMemPrefetchAsync"
        self.assertEqual(
            arrows, [("add", "x: fault"), (prefetch, "y: prefetch_call"), (prefetch, "y: fault")]
        )
        self.assertEqual(starts, {})

    def test_slices_that_overlap_never_share_a_track(self):
        events, _ = self.export(
            "UPDATE _launches SET end_ns = 3500 WHERE id = 1; UPDATE _migrations SET duration_ns = 5000;"
        )
        is_open = collections.Counter()
        for event in events:
            is_open[event.track] += {BEGIN: 1, END: -1}.get(event.type, 0)
            self.assertIn(is_open[event.track], (0, 1))
        self.assertEqual(set(is_open.values()), {0})

    def test_names_are_kept_as_valid_text(self):
        events, _ = self.export(HOSTILE_NAMES)
        self.assertTrue(
            any("</script>" in event.name and "\ufffd" in event.name for event in events if event.name)
        )


if __name__ == "__main__":
    unittest.main()
