"""Headless Chromium or Firefox on a report file. A test fails on any console error or network request."""

import json
import os
import shutil

import harness

try:
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service as ChromeService
    from selenium.webdriver.common.by import By
    from selenium.webdriver.firefox.service import Service as FirefoxService
except ImportError:
    webdriver = None

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage""".split()

# The address changes at once, but the page hears of it, and starts to draw, in a later task.
FOLLOW_ADDRESS = """
    window.addressHeard = location.href;
    addEventListener('hashchange', () => (window.addressHeard = location.href));
    for (const name of ['pushState', 'replaceState']) {
      const record = history[name].bind(history);
      history[name] = (...all) => (record(...all), (window.addressHeard = location.href));
    }"""

WAIT_UNTIL_DRAWN = """
    const done = arguments[0];
    const isHeard = () => window.addressHeard === location.href;
    const isDrawn = () => isHeard() && document.querySelector('main[aria-busy=false]');
    const check = () => (isDrawn() ? done() : setTimeout(check, 5));
    requestAnimationFrame(() => setTimeout(check));"""

READ_TABLE = """
    return [...document.querySelectorAll(`#${arguments[0]} tr[data-row]`)].map((row) => ({
      level: Number(row.getAttribute('aria-level')),
      ...Object.fromEntries(
        [...row.querySelectorAll('[data-key]')].map((cell) => [cell.dataset.key, cell.textContent])),
    }));"""

READ_FIGURES = """
    const cells = [...document.querySelectorAll(`${arguments[0]} [data-key]`)];
    return Object.fromEntries(cells.map((cell) => [cell.dataset.key, cell.lastChild?.textContent]));"""

FIREFOX_ERRORS = """
    const all = Services.console.getMessageArray().filter((each) => each.sourceName?.startsWith('file:'));
    Services.console.reset();
    return all.filter((each) => each.logLevel === each.error).map((each) => each.message);"""


class Browser:
    def __init__(self):
        if webdriver is None:
            harness.lacking("python3-selenium")
        self.driver = self.start()
        self.driver.set_script_timeout(120)
        self.resize(1366, 768)

    def open(self, path, view=""):
        self.driver.get("about:blank")
        self.driver.get(f"{path.as_uri()}#{view}")
        self.run(FOLLOW_ADDRESS)
        self.settle()

    def settle(self):
        self.driver.execute_async_script(WAIT_UNTIL_DRAWN)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    @property
    def view(self):
        return self.run("return location.hash.slice(1)")

    def all(self, selector):
        return self.driver.find_elements(By.CSS_SELECTOR, selector)

    def find(self, selector):
        return harness.wait_until(lambda: self.all(selector), selector)[0]

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def table(self, name):
        """The rows that are drawn, as {column key: text}, each with its level."""
        return self.run(READ_TABLE, name)

    def figures(self, selector):
        return self.run(READ_FIGURES, selector)

    def click(self, selector):
        self.centre(selector).click()
        self.settle()

    def centre(self, selector):
        element = self.find(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def point_at(self, selector, across, down):
        """Actions that start with the pointer at a share of an element's width, and `down` pixels into it."""
        box = self.run("return arguments[0].getBoundingClientRect().toJSON()", self.centre(selector))
        actions = webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(box["x"] + across * box["width"], box["y"] + down)
        actions.w3c_actions.key_action.pause()
        return actions

    def tooltip_at(self, selector, across=0.5, down=8):
        self.point_at(selector, across, down).perform()
        return self.find("#tooltip").text

    def choose(self, menu, name):
        (option,) = [option for option in self.all(f"#{menu} option") if option.text == name]
        option.click()
        self.settle()

    def press(self, *keys):
        self.driver.switch_to.active_element.send_keys(*keys)
        self.settle()

    def back(self):
        left = self.view
        self.driver.back()
        harness.wait_until(lambda: self.view != left, "the step back")
        self.settle()


class Chromium(Browser):
    def start(self):
        options = webdriver.ChromeOptions()
        options.binary_location = harness.need("chromium")
        for flag in FLAGS + ["--no-sandbox"] * harness.IS_ROOT:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        return webdriver.Chrome(service=ChromeService(harness.need("chromedriver")), options=options)

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def complaints(self):
        """What the console got, and what was fetched beside the file itself, since the last call."""
        events = [json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")]
        requests = [event["params"] for event in events if event["method"] == "Network.requestWillBeSent"]
        fetched = [each["request"]["url"] for each in requests if each.get("type") != "Document"]
        fetched += [each["documentURL"] for each in requests if each["documentURL"].startswith("http")]
        messages = [entry["message"] for entry in self.driver.get_log("browser")]
        return messages + [url for url in fetched if not url.startswith("data:")]


class Firefox(Browser):
    def start(self):
        installed = shutil.which("geckodriver", path=harness.ROOT / "tests/tools/bin")
        driver = installed or harness.need("geckodriver")
        options = webdriver.FirefoxOptions()
        options.binary_location = harness.need("firefox-esr")
        options.add_argument("-headless")
        options.set_preference("network.manage-offline-status", False)
        options.set_preference("dom.ipc.processPrelaunch.enabled", False)
        service = FirefoxService(driver, service_args=["--allow-system-access"], log_path=os.devnull)
        return webdriver.Firefox(service=service, options=options)

    def in_chrome(self, script, *arguments):
        """Runs a script in the browser's own window, around the page."""
        with self.driver.context(self.driver.CONTEXT_CHROME):
            return self.run(script, *arguments)

    def resize(self, width, height):
        """A window can't be narrower than 500 px, but the part of it that holds the page can."""
        self.driver.set_window_size(max(width, 600), height + 100)
        self.in_chrome("gBrowser.tabpanels.style.maxWidth = `${arguments[0]}px`", width)
        harness.wait_until(lambda: self.run("return innerWidth") == width, "the new width")

    def complaints(self):
        """The errors of report files since the last call. Their policy makes any request one."""
        return self.in_chrome(FIREFOX_ERRORS)


def number(text):
    """The figure in a cell, without its unit."""
    return float(text.split()[0].replace(",", "").rstrip("%"))
