"""The HTML report, in headless Chromium. Skipped where there is none."""

import sys
import unittest

from browser import CHROMIUM, Browser
from profiles import HOSTILE_NAMES, MANY_FAULTS, ProfileTest

SKIPPED = 77
CRASH = """
    INSERT INTO _fatal_faults (id, process_id, time_ns, processor, device_id, address, access, reason)
    VALUES (1, 1, 8000, 'gpu', 1, 0, 'write', 'invalid_address');
    INSERT INTO _launches (id, shape_id, call_ns) VALUES (4, 1, 7500);
"""


class Page(ProfileTest):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def open(self, changes="", afterwards=""):
        self.output("report", self.profile(changes, afterwards), "--html", "page.html")
        self.browser.open((self.folder / "page.html").as_uri())

    def tearDown(self):
        self.browser.value("null")
        self.assertEqual(self.browser.complaints(), [])
        self.assertEqual(self.browser.requests(), [(self.folder / "page.html").as_uri()])

    def texts(self, selector):
        return self.browser.value(
            f"[...document.querySelectorAll('{selector}')].map((found) => found.textContent)"
        )

    def maps(self):
        return self.texts("#maps h3 button")

    def window(self):
        return self.browser.value("[view.start, view.end]")

    def side_at(self, time_ns, offset):
        """The colour, by name, of the first map at that place; the host's hatching counts as the host's."""
        return self.browser.value(
            f"""[...plots].slice(1, 2).map((plot) => {{
              const pixel = plot.context.getImageData(plot.x({time_ns}), plot.subject.y({offset}), 1, 1).data;
              const inks = ["host-holds", "host-hatch", "gpu-holds"];
              const name = inks.find((ink) => `${{channels(ink)}},255` === `${{pixel}}`);
              return name?.split("-")[0] ?? "blank";
            }})[0]"""
        )

    def test_the_map_shows_which_side_holds_the_pages(self):
        self.open("UPDATE _transfer_shapes SET first_touch = 1 WHERE id = 1;")
        self.assertEqual(self.maps(), ["x", "y"])
        self.assertEqual(
            [self.side_at(600, 1000), self.side_at(4000, 1000), self.side_at(4000, 9000)],
            ["host", "gpu", "blank"],
        )

    def test_a_fault_is_as_high_as_its_page(self):
        self.open("UPDATE _processes SET page_bytes = 8192;")
        self.assertEqual(
            self.browser.value("events.marks.filter((mark) => mark.start === 100)[0].high"), 8192
        )

    def test_zooming_by_button_drag_and_key(self):
        self.open()
        start, end = self.window()
        self.browser.click("#zoom-in")
        self.assertAlmostEqual(self.window()[0], start + (end - start) / 4)
        self.browser.click("#zoom-reset")
        left, right = self.browser.value("[timeline.x(1000), timeline.x(2500)]")
        self.browser.drag(self.browser.point("#timeline", left), self.browser.point("#timeline", right))
        for shown, wanted in zip(self.window(), (1000, 2500)):
            self.assertAlmostEqual(shown, wanted, delta=20)
        self.browser.press("ArrowRight")
        self.assertAlmostEqual(self.window()[0], 1375, delta=20)
        self.browser.press("0")
        self.assertEqual(self.window(), [start, end])

    def test_a_launch_a_buffer_or_a_line_filters_the_rest(self):
        self.open("INSERT INTO _source_lines VALUES ('/src/app.cu', 20, 'x[i] = 1;');")
        x, bottom = self.browser.value("[timeline.x(6035), timeline.subject.height - AXIS_HEIGHT]")
        self.browser.click("#timeline", x, bottom - 37)
        self.assertEqual(self.texts("#chips button"), ["✕ launch 3 of cudaMemPrefetchAsync"])
        self.assertEqual(self.maps(), ["y"])
        self.browser.press("Escape")
        self.assertEqual(self.maps(), ["x", "y"])

        self.browser.click("#maps h3 button")
        self.assertEqual(self.texts('[aria-label="Host lines"] tbody button'), ["app.cu:20"])
        self.browser.click("#chips button")
        self.browser.click("#tables button[title='app.cu:20']")
        self.assertEqual((self.maps(), self.texts("#selection .here")), (["x"], ["x[i] = 1;"]))

    def test_the_keyboard_alone_can_filter(self):
        self.open()
        self.browser.value("$('timeline').focus()")
        self.browser.press("n")
        self.assertEqual(self.texts("#chips button"), ["✕ launch 1 of add"])
        self.browser.value("document.querySelector('#tables button').focus()")
        self.browser.press("Enter")
        self.assertEqual(self.maps(), ["x"])
        self.assertEqual(self.browser.value("document.activeElement.textContent"), "x")

    def test_light_and_dark(self):
        self.open()
        before = self.browser.screenshot()
        self.browser.click("#theme")
        self.assertEqual(self.browser.value("getComputedStyle(document.documentElement).colorScheme"), "dark")
        self.assertNotEqual(self.browser.screenshot(), before)

    def test_names_stay_text(self):
        self.open(HOSTILE_NAMES + CRASH)
        self.browser.click("#maps h3 button")
        self.assertIn("</script><img src=x", self.maps()[0])
        self.assertIn("</script><img src=x", self.texts("#selection .here")[0])
        self.assertEqual(
            self.browser.value("[document.images.length, document.scripts.length, 'pwned' in window]"),
            [0, 2, False],
        )

    def test_a_crash_comes_first(self):
        self.open(CRASH)
        self.assertEqual(self.texts("#findings .badge")[0], "crash: null pointer")

    def test_binning_keeps_every_fault_in_the_sums(self):
        self.open(MANY_FAULTS)
        self.assertLess(self.browser.value("events.marks.length"), 160001)
        self.assertEqual(
            self.browser.value("events.marks.reduce((sum, mark) => sum + mark.events, 0)"), 400007 + 3
        )
        self.assertIn("merged", self.texts("#map-notes")[0])

    def test_a_program_that_never_used_cuda(self):
        tables = "processes devices allocations ranges launches launch_shapes launch_service"
        tables += " transfers transfer_shapes"
        self.open("".join(f"DELETE FROM _{table};" for table in tables.split()))
        self.assertIn("never initialised CUDA", self.texts("#headline")[0])


if __name__ == "__main__":
    if CHROMIUM is None:
        sys.exit(SKIPPED)
    unittest.main()
