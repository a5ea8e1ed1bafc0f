"""An answer that the page counts as saved is never lost."""

import json
import os
import random
import shutil
import threading

from browser import IS_FIREFOX, Browser, answers_in, entries_in, wait_for
from selenium.common.exceptions import WebDriverException
from selenium.webdriver import Keys
from studies import BrowserTest, Study, new_folder
from urllib3.exceptions import HTTPError

START = (Keys.TAB, Keys.ENTER)


def rated(ids, keys):
    return [{"id": ids[i], "interpretable": key == "y"} for i, key in enumerate(keys)]


class StorageTest(BrowserTest):
    def test_a_reload_keeps_every_entry_and_a_later_download_extends_the_first(self):
        study, browser = Study(), self.browser
        browser.open(study.page)
        browser.press(*START, "y", "n")
        first = browser.download()
        study.take(first)
        browser.press("y")
        self.assertFalse(browser.warns_before_leaving())

        browser.reload()
        self.assertEqual((browser.text("h1"), browser.saved()), ("Welcome back, Ann", 3))
        browser.press(Keys.ENTER, "n")
        second = browser.download()
        self.assertEqual(answers_in(second), rated(study.ids, "ynyn"))
        self.assertEqual(entries_in(second)[:2], entries_in(first))
        self.assertEqual(study.take(second)["imported"][0]["answers"], 2)
        self.assertEqual(study.take(first)["imported"][0]["answers"], 0)

    def test_two_tabs_share_one_history_and_a_closed_tab_loses_nothing(self):
        study, browser = Study(), self.browser
        tabs, first_tab = browser.driver.switch_to, browser.driver.current_window_handle
        browser.open(study.page)
        browser.press(*START)
        tabs.new_window("tab")
        browser.open(study.page)
        browser.press(*START, "y", "y")
        browser.driver.close()

        tabs.window(first_tab)
        browser.press("n")
        self.assertEqual(browser.text("#place"), "Item 3 of 6")
        expected = rated(study.ids, "yy") + rated(study.ids, "n")
        self.assertEqual(answers_in(browser.download()), expected)

    def test_other_raters_and_studies_are_kept_apart(self):
        study, browser = Study(raters=("Ann", "Bo")), self.browser
        browser.open(study.page)
        browser.press(*START, "y")
        file = browser.download()
        for page, refusal in ((study.pages[1], "another rater"), (Study().page, "another study")):
            browser.open(page)
            self.assertIn(refusal, browser.load(file))
            self.assertEqual(browser.saved(), 0)

    def test_a_moved_page_goes_on_from_its_answers_file(self):
        study, browser = Study(), self.browser
        browser.open(study.page)
        browser.press(*START, "y")
        file = browser.download()
        browser.open(shutil.move(study.page, new_folder() / "moved.html"))
        # Firefox ties a page's storage to its path, and Chromium does not.
        self.assertEqual(browser.saved(), 0 if IS_FIREFOX else 1)
        browser.load(file)
        browser.reload()
        self.assertEqual(entries_in(browser.download()), entries_in(file))

    def test_a_damaged_file_changes_nothing(self):
        study, browser = Study(), self.browser
        browser.open(study.page)
        browser.press(*START, "y", "p")
        file = browser.download()
        good = json.loads(file.read_text())
        cases = [
            (file.read_text()[:-9], "not a whole file"),
            ("null", "not a whole file"),
            (json.dumps(good | {"format_version": 2}), "newer page"),
        ]
        for fault in ({"id": "none"}, {"interpretable": "yes"}, {"guess": "A"}, {"skip": "no"}):
            answers = [{"id": study.ids[1], "interpretable": True}, good["answers"][0] | fault]
            cases.append((json.dumps(good | {"answers": answers}), "answer 2 does not suit"))
        for i, (text, refusal) in enumerate(cases):
            damaged = file.with_name(f"{i}.json")
            damaged.write_text(text)
            self.assertIn(refusal, browser.load(damaged))
        self.assertEqual(entries_in(browser.download()), good["answers"])

    def test_refused_storage_is_announced_and_the_work_goes_on_elsewhere(self):
        study, browser = Study(), self.another_browser("refused")
        browser.open(study.page)
        self.assertIn("does not let the page save", browser.text("#warning"))
        self.assertNotIn("is saved", browser.text("#notice-text"))
        browser.press(*START, "y", "n")
        self.assertEqual(browser.text("#saved"), "0 saved, 2 not saved")
        self.assertTrue(browser.warns_before_leaving())
        file = browser.download()
        self.assertFalse(browser.warns_before_leaving())
        study.take(file)

        # A page that is written again starts from what has been imported.
        browser.open(study.write("--html")[0])
        self.assertEqual(entries_in(browser.download()), entries_in(file))

        # In another browser, the rater answers before they think of loading the file.
        browser = self.browser
        browser.open(study.page)
        browser.press(*START, "n", "p")
        self.assertEqual(browser.load(file), "Loaded 2 answers.")
        browser.reload()
        later = browser.download()
        self.assertEqual(answers_in(later), rated(study.ids, "yn") + rated(study.ids, "n"))
        self.assertEqual(study.take(later)["imported"][0]["answers"], 1)

    def test_full_storage_is_announced(self):
        study, browser = Study(), self.another_browser("full")
        browser.open(study.page)
        browser.press(*START, "y")
        self.assertIn("download them before you close", browser.text("#warning"))
        self.assertEqual(browser.text("#saved"), "0 saved, 1 not saved")
        self.assertEqual(answers_in(browser.download()), rated(study.ids, "y"))

    def test_a_write_that_fails_midway_is_not_counted_until_it_succeeds(self):
        study, browser = Study(), self.browser
        browser.open(study.page)
        browser.press(*START, "y")
        browser.run(
            """
            const put = IDBObjectStore.prototype.put;
            window.isFailing = true;
            IDBObjectStore.prototype.put = function (value, key) {
              const request = put.call(this, value, key);
              if (window.isFailing && value.id) request.onsuccess = () => this.transaction.abort();
              return request;
            };
            """
        )
        browser.press("n")
        self.assertEqual(browser.text("#saved"), "1 saved, 1 not saved")
        browser.run("window.isFailing = false")
        browser.press("y")
        wait_for(lambda: browser.saved() == 3, "all three answers to be stored")
        self.assertEqual(browser.text("#warning"), "")
        browser.reload()
        self.assertEqual(answers_in(browser.download()), rated(study.ids, "yny"))

    def test_killing_the_browser_loses_no_confirmed_answer(self):
        kills = int(os.environ.get("RESIDUA_KILLS", "3"))
        most_in_a_row = 8
        study = Study(neurons=kills * most_in_a_row // 2 + 1)
        chance, folder = random.Random(19), new_folder()
        keys = chance.choices("yn", k=len(study.ids))
        confirmed = pressed = in_flight = 0
        for life in range(kills + 1):
            browser = Browser(folder)
            self.addCleanup(browser.kill)
            browser.open(study.page)
            found = browser.saved()
            self.assertEqual(browser.text("#warning"), "")
            self.assertTrue(confirmed <= found <= pressed, (life, confirmed, found, pressed))
            if life == kills:
                break
            browser.press(*(START if found == 0 else [Keys.ENTER]))
            confirmed = pressed = found

            # Some kills follow a confirmation at once, and the rest come while keys are pressed.
            before_kill = chance.randint(1, 4)
            delay = chance.uniform(0, 0.2) if life % 3 else 0
            killer = threading.Timer(delay, browser.kill)
            try:
                for count in range(1, most_in_a_row + 1):
                    pressed += 1
                    browser.press(keys[pressed - 1])
                    confirmed = browser.saved()
                    self.assertEqual(confirmed, pressed)
                    if count == before_kill:
                        killer.start()
                        if delay == 0:
                            break
            except (WebDriverException, HTTPError, ConnectionError):
                if killer.ident is None:
                    raise
            killer.join()
            in_flight += pressed > confirmed

        file = browser.download()
        self.assertEqual(answers_in(file), rated(study.ids, keys[:found]))
        self.assertEqual(study.take(file)["imported"][0]["answers"], found)
        print(f"{kills} kills, {in_flight} during an answer; {found} answers kept", end=" ... ")
