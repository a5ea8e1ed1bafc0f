"""Whatever the text of a study holds, the page shows it as text and loads nothing."""

import http.server
import threading

from browser import answers_in, wait_for
from selenium.webdriver import Keys
from studies import BrowserTest, Study, new_folder


class TextTest(BrowserTest):
    def setUp(self):
        """Starts a server on this machine, which notes what it is asked for."""
        requests = self.requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append(self.path)
                self.send_error(404)

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.address = f"http://127.0.0.1:{server.server_port}"

    def test_markup_stays_text(self):
        browser = self.browser
        markup = ("</script>", "<!--<script>", f"<img src={self.address}/corpus>", "&amp;")
        placeholders = ("{{packet}}", "{{script}}")
        invisible = {"\u2028": r"\u2028", "\u202e": r"\u202E", "\x01": r"\x01", "\t": "⇥"}
        rater, arms = "<img src=x> Zoë", ("<!--", "</script><b>")
        phrases = (*markup, *placeholders, *invisible)
        instruction = ["Read </script> <b>this</b>.", "Then <!-- that."]
        instruction_file = new_folder() / "instruction.txt"
        instruction_file.write_text("\n\n".join(instruction))
        flags = ("--guess", "--instruction", instruction_file)
        study = Study(*flags, raters=[rater], arms=arms, phrases=phrases)
        browser.open(study.page)
        self.assertEqual(browser.text("h1"), f"Welcome, {rater}")
        self.assertEqual(browser.texts("#notice-text p")[:2], instruction)

        browser.press(Keys.TAB, Keys.ENTER)
        lines = browser.texts(".line")
        spelling = str.maketrans(invisible | {"\n": "↵"})
        snippets = study.items[0]["snippets"]
        self.assertEqual(lines, [snippet["text"].translate(spelling) for snippet in snippets])
        browser.press(" ")
        for phrase in phrases:
            self.assertIn(phrase.translate(spelling), browser.text(".line"))

        browser.press("r<b>bold" + Keys.ENTER)
        self.assertEqual(browser.texts("#choices bdi")[-2:], list(arms))
        browser.press("1")
        self.assertEqual(browser.run("return document.querySelectorAll('img, b').length"), 0)
        self.assertEqual(browser.run("return document.scripts.length"), 2)
        self.assertEqual(browser.run("return performance.getEntriesByType('resource')"), [])
        self.assertEqual(self.requests, [])

        file = browser.download()
        answer = {"id": study.ids[0], "interpretable": True, "rule": "<b>bold", "guess": arms[0]}
        self.assertEqual(answers_in(file), [answer])
        self.assertEqual(study.take(file)["imported"][0]["rater"], rater)

    def test_the_policy_forbids_every_load(self):
        load_all = """
            const [address] = arguments;
            const load = (tag, attributes) => new Promise((done) => {
              const element = Object.assign(document.createElement(tag), attributes);
              element.onload = element.onerror = done;
              document.body.append(element);
            });
            return Promise.allSettled([
              fetch(`${address}/fetch`, {mode: "no-cors"}),
              load("img", {src: `${address}/image`}),
              load("script", {src: `${address}/script`}),
              load("link", {rel: "stylesheet", href: `${address}/style`}),
            ]).then(() => null);
            """
        self.browser.open(Study().page)
        self.browser.run(load_all, self.address)
        self.assertEqual(self.requests, [])

        # From a page with no policy, the same requests do arrive.
        plain = new_folder() / "plain.html"
        plain.write_text("<!DOCTYPE html><body>")
        self.browser.driver.get(plain.as_uri())
        self.browser.run(load_all, self.address)
        wait_for(lambda: len(set(self.requests)) == 4, "the plain page's requests")
