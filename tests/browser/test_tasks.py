"""Each task is rated by its keys, and the study must get just what was pressed."""

from pathlib import Path

from browser import answers_in, entries_in, wait_for
from selenium.webdriver import Keys
from studies import BrowserTest, Study


class TasksTest(BrowserTest):
    def start(self, study):
        self.browser.open(study.page)
        self.browser.press(Keys.TAB, Keys.ENTER)
        self.assertEqual(self.browser.text("#place"), f"Item 1 of {len(study.ids)}")
        return self.browser

    def check_shown(self, passages):
        """Every span has the packet's text and shade, and the marks stand in one column."""
        shown = self.browser.run(
            "return [...document.querySelectorAll('.line')].map((line) => [...line.children].map("
            "(span) => [span.textContent, Number(span.style.getPropertyValue('--shade')),"
            " span.matches('.marked')]))"
        )
        expected = [
            [
                [span["text"].replace("\n", "↵"), span["shade"], i == passage["marked"]]
                for i, span in enumerate(passage["spans"])
            ]
            for passage in passages
        ]
        self.assertEqual(shown, expected)
        lefts = self.browser.run(
            "return [...document.querySelectorAll('.marked')]"
            ".map((mark) => mark.getBoundingClientRect().left)"
        )
        self.assertLess(max(lefts) - min(lefts), 1.5)

    def test_rating_with_guesses_skips_and_a_correction(self):
        study = Study("--guess")
        ids, browser = study.ids, self.start(study)
        self.check_shown(study.items[0]["snippets"])
        short = browser.text(".line")
        browser.press(" ")
        self.assertGreater(len(browser.text(".line")), len(short))
        browser.press(" ")
        self.assertEqual(browser.text(".line"), short)

        browser.press(Keys.RIGHT, "y")
        self.assertEqual(browser.saved(), 0, "The guess is part of the answer")
        browser.press("1", "n0", "rsynonyms, «p» & é" + Keys.ENTER + "2")
        browser.press("s2", "srtoo long" + Keys.ENTER)
        browser.press(Keys.LEFT * 4)
        self.assertIn("You said: not interpretable.", browser.text("#question"))
        browser.press(Keys.LEFT, "y1")  # The same answer again is no correction.
        browser.press(Keys.LEFT * 5, Keys.RIGHT, "y2", "s" + Keys.ESCAPE, "n1")
        self.assertEqual((browser.text("#place"), browser.saved()), ("Done", 6))

        file = browser.download()
        self.assertEqual(file.name, "Ann.answers.json")
        expected = [
            {"id": ids[0], "interpretable": True, "guess": "A"},
            {"id": ids[1], "interpretable": False, "guess": ""},
            {"id": ids[2], "interpretable": True, "rule": "synonyms, «p» & é", "guess": "B"},
            {"id": ids[3], "skip": "I would rather not read this"},
            {"id": ids[4], "skip": "too long"},
            {"id": ids[1], "interpretable": True, "guess": "B"},
            {"id": ids[5], "interpretable": False, "guess": "A"},
        ]
        self.assertEqual(answers_in(file), expected)

        rater = study.take(file)["raters"][0]
        self.assertEqual((rater["person"], rater["corrections"]), (True, 1))
        columns = ("item", "person", "status", "yes", "rule", "skip_reason", "time")
        times = [entry["time"] for entry in entries_in(file)]
        self.assertCountEqual(
            [tuple(row[column] for column in columns) for row in study.rows()],
            [
                (ids[0], "1", "analysed", "1", "", "", times[0]),
                (ids[1], "1", "corrected", "0", "", "", times[1]),
                (ids[2], "1", "analysed", "1", "synonyms, «p» & é", "", times[2]),
                (ids[3], "1", "skipped", "", "", "I would rather not read this", times[3]),
                (ids[4], "1", "skipped", "", "", "too long", times[4]),
                (ids[1], "1", "analysed", "1", "", "", times[5]),
                (ids[5], "1", "analysed", "0", "", "", times[6]),
            ],
        )

    def test_spectrum_needs_a_rule_and_a_mark_for_each_example(self):
        study = Study("--task", "spectrum")
        browser, examples = self.start(study), study.items[0]["examples"]
        browser.press("y")
        self.assertIn("State the rule", browser.text("#question"))
        browser.press("numbers" + Keys.ENTER)
        self.check_shown(examples)
        fits = [i % 3 == 0 for i in range(len(examples))]
        browser.press("n" + Keys.UP, "".join("y" if fit else "n" for fit in fits), "n")

        file = browser.download()
        expected = [
            {"id": study.ids[0], "interpretable": True, "rule": "numbers", "fits": fits},
            {"id": study.ids[1], "interpretable": False},
        ]
        self.assertEqual(answers_in(file), expected)
        self.assertEqual(study.take(file)["imported"][0]["answers"], 2)

    def test_intruder_by_key_and_by_click(self):
        study = Study("--task", "intruder")
        browser = self.start(study)
        self.check_shown(study.items[0]["snippets"])
        browser.press("y6", "5", "1")
        browser.driver.find_elements("css selector", ".row")[2].click()
        wait_for(lambda: browser.saved() == 3, "the click to be saved")

        file = browser.download()
        expected = [{"id": study.ids[i], "intruder": row} for i, row in enumerate((4, 0, 2))]
        self.assertEqual(answers_in(file), expected)
        self.assertEqual(study.take(file)["imported"][0]["answers"], 3)

    def test_practice_teaches_and_is_not_kept(self):
        browser = self.browser
        browser.open(Study("--task", "intruder").page)
        browser.press(Keys.ENTER, "4")
        self.assertRegex(browser.text("#question"), r"^Right\. Four marks are on numbers")
        browser.press(Keys.ENTER, "5")
        self.assertRegex(browser.text("#question"), r"^Not quite\. Four marks are on colours")
        browser.press(Keys.ENTER, Keys.ENTER)
        self.assertEqual((browser.text("#place"), browser.saved()), ("Item 1 of 6", 0))

    def test_a_held_key_or_a_pause_gives_no_answer(self):
        browser = self.start(Study())
        keydown = "dispatchEvent(new KeyboardEvent('keydown', arguments[0]))"
        browser.run(keydown, {"key": "y", "code": "KeyY", "repeat": True})
        browser.press("p", "y")
        self.assertEqual(browser.text("h1"), "Paused")
        browser.press("p")
        self.assertEqual((browser.text("#place"), browser.saved()), ("Item 1 of 6", 0))
        browser.run(keydown, {"key": "н", "code": "KeyY"})  # Y, on a Russian keyboard
        wait_for(lambda: browser.saved() == 1, "the answer")

    def test_an_answers_time_leaves_out_pauses_other_windows_and_sleep(self):
        browser = self.browser
        browser.open(Study().page)
        browser.run("window.now = performance.now(); performance.now = () => window.now")

        def let_pass(seconds, has_focus=True):
            """The page's timer ticks once in a quarter of a second."""
            browser.run(
                "document.hasFocus = () => arguments[1]; window.now += arguments[0] * 1000;"
                "return new Promise((done) => setTimeout(done, 300))",
                seconds,
                has_focus,
            )

        browser.press(Keys.TAB, Keys.ENTER)
        let_pass(1.5)
        let_pass(1, has_focus=False)
        browser.press("p")
        let_pass(1)
        browser.press("p")
        let_pass(3600)  # A tick counts for two seconds at most.
        browser.press("y")
        self.assertEqual(entries_in(browser.download())[0]["seconds"], 3.5)

    def test_the_clock_stops_after_five_idle_minutes(self):
        source = (Path(__file__).parents[2] / "resources/rating/active_clock.js").read_text()
        trial = """
            let now = 0;
            const performance = {now: () => (now += 1000)};
            const clock = new ActiveClock();
            for (let i = 0; i < 400; i += 1) clock.tick(true);
            const idle = clock.seconds;
            clock.noteInput();
            clock.tick(true);
            return [idle, clock.seconds];
            """
        self.assertEqual(self.browser.run(source + trial), [300, 301])
