"""A real browser with a profile of its own, and what a rater does with it."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.utils import free_port, is_connectable
from selenium.webdriver.remote.file_detector import UselessFileDetector

IS_FIREFOX = {"chromium": False, "firefox": True}[os.environ.get("RESIDUA_BROWSER", "chromium")]


def wait_for(condition, what):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting for {what}")
        time.sleep(0.005)
    return result


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    if path is None:
        raise FileNotFoundError(f"{names[0]} is not on the PATH; see docs/testing.md")
    return path


def chromium_options(profile, downloads, storage):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.add_argument("--headless=new")
    options.add_argument(f"--user-data-dir={profile}")
    options.add_argument("--disable-dev-shm-usage")
    options.add_argument("--disable-gpu")
    # The browser's own services, such as its updates, get nowhere.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not otherwise start as root.
    preferences = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    if storage == "refused":
        preferences["profile.default_content_setting_values.cookies"] = 2
    options.add_experimental_option("prefs", preferences)
    return options


def firefox_options(profile, downloads, storage):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr", "firefox")
    for argument in ("-headless", "-profile", str(profile)):
        options.add_argument(argument)
    # The driver would give all local files one storage, which a rater's Firefox does not.
    options.set_preference("security.fileuri.strict_origin_policy", True)
    options.set_preference("network.dns.disabled", True)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(downloads))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    if storage == "refused":
        options.set_preference("network.cookie.cookieBehavior", 2)
    if storage == "full":
        options.set_preference("dom.quotaManager.temporaryStorage.fixedLimit", 0)
    return options


class Browser:
    """Another one on the same `folder` has the same profile. `storage` may be refused or full."""

    def __init__(self, folder, storage="allowed"):
        profile, self.downloads = folder / "profile", folder / "downloads"
        profile.mkdir(parents=True, exist_ok=True)
        self.downloads.mkdir(exist_ok=True)
        options = (firefox_options if IS_FIREFOX else chromium_options)(
            profile, self.downloads, storage
        )
        port = free_port()
        command = [program("geckodriver" if IS_FIREFOX else "chromedriver"), f"--port={port}"]
        if IS_FIREFOX:
            command.append(f"--websocket-port={free_port()}")
        self.server = subprocess.Popen(
            command,
            env=os.environ | {"HOME": str(folder), "TMPDIR": str(folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.driver = None
        try:
            wait_for(lambda: is_connectable(port, "127.0.0.1"), "the browser's driver")
            self.driver = webdriver.Remote(
                f"http://127.0.0.1:{port}",
                options=options,
                file_detector=UselessFileDetector(),
            )
            self.driver.set_window_size(1280, 860)
            if storage == "full" and not IS_FIREFOX:
                self.devtools("Storage.overrideQuotaForOrigin", origin="file://", quotaSize=1)
        except BaseException:
            self.kill()
            raise

    def devtools(self, command, **parameters):
        route = ("POST", "/session/$sessionId/goog/cdp/execute")
        self.driver.command_executor._commands["devtools"] = route
        return self.driver.execute("devtools", {"cmd": command, "params": parameters})["value"]

    def processes(self):
        """The driver, and the browser that it started."""
        found = []
        for path in Path("/proc").glob("[0-9]*/stat"):
            with contextlib.suppress(OSError):
                state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
                if int(session) == self.server.pid and state != "Z":
                    found.append(int(path.parent.name))
        return found

    def kill(self):
        """Ends the whole browser at once, with no chance to write anything."""
        if self.server.returncode is not None:
            return
        os.killpg(self.server.pid, signal.SIGKILL)
        while left := self.processes():
            for process in left:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(process, signal.SIGKILL)
        self.server.wait()
        if self.driver:
            self.driver.command_executor.close()

    def open(self, page):
        self.driver.get(page.as_uri())
        self.wait_until_open()

    def reload(self):
        self.driver.refresh()
        self.wait_until_open()

    def wait_until_open(self):
        wait_for(lambda: self.text("#notice-buttons"), "the page to open")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        """Of the elements that are on show."""
        return self.run(
            "return [...document.querySelectorAll(arguments[0])]"
            ".filter((each) => each.getClientRects().length > 0).map((each) => each.textContent)",
            selector,
        )

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def saved(self):
        return int(self.text("#saved").split()[0])

    def press(self, *keys):
        """Each argument is a key or a run of keys. Waits after each until the page is ready."""
        for run in keys:
            webdriver.ActionChains(self.driver, duration=0).send_keys(run).perform()
            wait_for(lambda: not self.texts("[aria-busy=true]"), "an answer to be stored")

    def click(self, label):
        buttons = self.driver.find_elements(By.XPATH, f"//button[contains(., '{label}')]")
        next(button for button in reversed(buttons) if button.is_displayed()).click()

    def download(self):
        """Gives the file's new path."""
        self.click("Download answers")

        def whole_file():
            files = list(self.downloads.iterdir())
            is_whole = len(files) == 1 and files[0].suffix == ".json" and files[0].stat().st_size
            return is_whole and files[0]

        file = wait_for(whole_file, "the download")
        kept = self.downloads.parent / f"download-{time.monotonic_ns()}"
        kept.mkdir()
        return file.rename(kept / file.name)

    def load(self, file):
        """Gives what the page says of the file."""
        self.run("document.getElementById('notice-message').hidden = true")
        self.driver.find_element(By.ID, "file").send_keys(str(file))
        return wait_for(lambda: self.text("#notice-message"), "the file to be read")

    def warns_before_leaving(self):
        """Drivers answer the real dialog themselves, so this sends the event that would open it."""
        return self.run("return !dispatchEvent(new Event('beforeunload', {cancelable: true}))")


def entries_in(file):
    return json.loads(file.read_text())["answers"]


def answers_in(file):
    """Without their times."""
    return [
        {key: value for key, value in entry.items() if key not in ("seconds", "time")}
        for entry in entries_in(file)
    ]
