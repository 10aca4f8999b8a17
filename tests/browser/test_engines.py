"""A drag, a brush and the saved page in Firefox and in WebKit, which is Safari's engine."""

import ast
import json

import numpy as np
import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import ethik_widget as ew
from tests.browser.chromium import PATIENCE
from tests.browser.engines import firefox, webkit
from tests.browser.lab import EXECUTE, READY, jupyterlab
from tests.widget.saved_page import agrees

DATA = """
import numpy as np
import ethik_widget as ew

rng = np.random.default_rng(0)
age = rng.uniform(20, 70, 600)
pictures = rng.random((600, 8, 8))
"""
TABLE = "table = ew.explore({'age': age}, age / 100)\ntable"
IMAGES = "images = ew.explore(pictures, pictures[:, 2, 3])\nimages"
AGE = np.random.default_rng(0).uniform(20, 70, 600)
SLIDER = "input[type=range]"


class Window:
    def __init__(self, driver):
        self.driver = driver
        driver.set_window_size(1400, 1200)
        driver.set_script_timeout(PATIENCE)

    def until(self, condition):
        return WebDriverWait(self.driver, PATIENCE, poll_frequency=0.1).until(lambda _: condition())

    def widget(self, position=0):
        """The widget at this position, once it waits for no answer."""

        def settled():
            found = self.driver.find_elements(By.CSS_SELECTOR, ".ethik-widget")[position:]
            return found and found[0].get_attribute("data-settled") == "true" and found[0]

        return self.until(settled)

    def drag(self, element, start, end):
        """`start` and `end` are (x, y) as shares of the element's box."""
        self.driver.execute_script("arguments[0].scrollIntoView({ block: 'center' })", element)
        size = np.array([element.rect["width"], element.rect["height"]])
        first, *rest = ((np.linspace(start, end, 5) - 0.5) * size).round().astype(int).tolist()
        mouse = ActionChains(self.driver, duration=20)
        mouse.move_to_element_with_offset(element, *first).click_and_hold()
        for offset in rest:
            mouse.move_to_element_with_offset(element, *offset)
        mouse.release().perform()

    def eval(self, expression):
        """The value of a Python expression in the kernel."""
        asked = ["", {"x": f"__import__('json').dumps({expression})"}, PATIENCE * 1000]
        reply = self.driver.execute_script(f"return ({EXECUTE})(arguments[0])", asked)
        return json.loads(ast.literal_eval(reply["user_expressions"]["x"]["data"]["text/plain"]))


@pytest.fixture(scope="module")
def server():
    with jupyterlab(None) as lab:
        yield lab


@pytest.fixture(scope="module", params=[firefox, webkit])
def window(request):
    with request.param() as driver:
        yield Window(driver)


@pytest.fixture
def notebook(window, server):
    driver = window.driver
    if not driver.execute_script("return 'jupyterapp' in window"):
        driver.get(server.url(server.write(DATA, TABLE, IMAGES)))
        window.until(lambda: driver.execute_script(f"return Boolean({READY})"))
        driver.execute_script("jupyterapp.shell.collapseLeft()")
        driver.execute_script("return jupyterapp.commands.execute('notebook:run-all-cells')")
    return window


def drag_age_up(window):
    """Drag, and check the number shown against the definition of τ. Returns τ."""
    slider = window.widget().find_element(By.CSS_SELECTOR, SLIDER)
    # The input itself takes no pointer events, and WebKit's driver will not aim at such.
    window.drag(slider.find_element(By.XPATH, ".."), (0.5, 0.5), (0.8, 0.5))
    window.until(lambda: float(slider.get_attribute("aria-valuenow")) > 0.4)
    widget, tau = window.widget(), float(slider.get_attribute("aria-valuenow"))
    mean_age = AGE.mean() + tau * (np.quantile(AGE, 0.95) - AGE.mean())
    shown = widget.find_element(By.CSS_SELECTOR, "[data-indicator=mean] .ew-after")
    window.until(lambda: agrees(shown.get_attribute("textContent"), mean_age / 100))
    return tau


def test_a_drag_reaches_python_and_its_numbers_come_back(notebook):
    tau = drag_age_up(notebook)
    assert notebook.eval("table.stress") == {"age": tau}


def test_a_brush_stresses_the_pixels_under_it(notebook):
    picture = notebook.widget(1).find_element(By.CSS_SELECTOR, "canvas[data-mark=map]")
    notebook.drag(picture, (2.5 / 8, 1.5 / 8), (5.5 / 8, 3.5 / 8))
    notebook.until(lambda: notebook.eval("bool(images.stress)"))
    assert notebook.eval("np.argwhere(images.region)[[0, -1]].tolist()") == [[1, 2], [3, 5]]
    notebook.until(lambda: "12 pixels" in notebook.widget(1).text)


def test_a_saved_page_answers_a_drag(window, tmp_path):
    ew.explore({"age": AGE}, AGE / 100).save(tmp_path / "audit.html")
    window.driver.get((tmp_path / "audit.html").as_uri())
    drag_age_up(window)


def test_a_saved_page_draws_its_maps(window, tmp_path):
    pictures = np.random.default_rng(0).random((600, 8, 8))
    ew.explore(pictures, pictures[:, 2, 3], placement="alone").save(tmp_path / "maps.html")
    window.driver.get((tmp_path / "maps.html").as_uri())
    canvas = window.widget().find_element(By.CSS_SELECTOR, "canvas[data-mark=map]")
    read = "return [...arguments[0].getContext('2d').getImageData(0, 0, 8, 8).data]"
    red, _, blue, alpha = np.reshape(window.driver.execute_script(read, canvas), (64, 4)).T
    assert divmod(np.argmax((red - blue) * alpha), 8) == (2, 3)
