"""Firefox and WebKit through Selenium, each able to reach nothing but this machine."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.common.proxy import Proxy

# Where tests/run.py puts it.
PATH = os.pathsep.join([os.path.join(sys.prefix, "geckodriver", "bin"), os.environ["PATH"]])
QUIET_FIREFOX = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.newtabpage.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "browser.startup.page": 0,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "network.trr.mode": 5,
    "toolkit.telemetry.enabled": False,
}


def program(engine, *names):
    """The path of the first of these programs that is installed. CI may skip none."""
    for name in names:
        if path := shutil.which(name, path=PATH):
            return path
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    return give_up(f"{engine} was not tested, as {names[0]} is not installed. See docs/widget.md.")


@contextmanager
def _offline(options):
    """Send all but loopback to a proxy that refuses, and yield the driver's environment."""
    with socket.socket() as closed, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        closed.bind(("127.0.0.1", 0))  # Ours, and never listening.
        proxy = f"127.0.0.1:{closed.getsockname()[1]}"
        options.proxy = Proxy({"httpProxy": proxy, "sslProxy": proxy, "noProxy": ["127.0.0.1"]})
        yield {**os.environ, "HOME": home}


@contextmanager
def _screen():
    """Yield the name of a virtual screen, which WebKit cannot do without."""
    command = [program("WebKit", "Xvfb"), "-displayfd", "1", "-nolisten", "tcp"]
    command += ["-screen", "0", "1400x1200x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield f":{int(server.stdout.readline())}"
        finally:
            server.terminate()


# Each driver is given by its path, since Selenium would otherwise go and download one.
@contextmanager
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = os.path.realpath(program("Firefox", "firefox-esr", "firefox"))
    options.add_argument("-headless")
    for name, value in QUIET_FIREFOX.items():
        options.set_preference(name, value)
    with _offline(options) as environment:
        service = webdriver.FirefoxService(program("Firefox", "geckodriver"), env=environment)
        with webdriver.Firefox(options, service) as driver:
            yield driver


@contextmanager
def webkit():
    path, options = program("WebKit", "WebKitWebDriver"), webdriver.WebKitGTKOptions()
    with ExitStack() as stack:
        environment = stack.enter_context(_offline(options)) | {
            "DISPLAY": stack.enter_context(_screen()),
            "GDK_BACKEND": "x11",
            "WEBKIT_DISABLE_COMPOSITING_MODE": "1",
        }
        service = webdriver.WebKitGTKService(path, env=environment)
        yield stack.enter_context(webdriver.WebKitGTK(options, service))
