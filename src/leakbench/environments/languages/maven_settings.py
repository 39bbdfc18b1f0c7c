"""Maven's settings. It ignores the proxy variables, and Java ignores HOME."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies_environment
from xml.etree.ElementTree import Element, ParseError, SubElement, parse, tostring

from leakbench.errors import BuildError


def settings_for(prefix: Path, folder: Path) -> tuple[list[str], dict[str, str]]:
    """Options and variables for the Maven in `prefix`. Writes a file into `folder`."""
    users = Path(os.path.expanduser("~/.m2/settings.xml"))
    options = ["--settings", str(users)] if os.path.isfile(users) else []
    if options and _has_proxy(users):
        return options, {}
    proxies, variables = _proxies()
    if not len(proxies):
        return options, {}
    # The installation's own settings are kept: they block repositories without TLS.
    stock = (prefix / "bin/mvn").resolve().parents[1] / "conf/settings.xml"
    settings = parse(stock).getroot() if stock.is_file() else Element("settings")
    for element in settings.iter():
        element.tag = element.tag.rpartition("}")[2]
    settings.attrib.clear()
    settings[:] = [*(part for part in settings if part.tag != "proxies"), proxies]
    (file := folder / "settings.xml").write_bytes(tostring(settings))
    return [*options, "--global-settings", str(file)], variables


def _has_proxy(file: Path) -> bool:
    try:
        found = parse(file).iterfind("{*}proxies/{*}proxy")
    except (OSError, ParseError, ValueError):  # Maven will say what is wrong with it
        return False
    return any(one.findtext("{*}active", "true").strip() != "false" for one in found)


def _proxies() -> tuple[Element, dict[str, str]]:
    """The login goes by variables, so that it is in no file and on no command line."""
    given, proxies, variables = getproxies_environment(), Element("proxies"), {}
    for protocol in ("https", "http"):
        address = given.get(protocol) or given.get("all", "")
        try:
            url = urlsplit(address if "://" in address else f"http://{address}")
            port = url.port or 80
        except ValueError:  # its message may quote a part of the password
            raise BuildError(f"{protocol.upper()}_PROXY is not a proxy's address.") from None
        if url.scheme != "http" or not url.hostname:  # Maven speaks nothing else to a proxy
            continue
        fields = {"id": f"leakbench-{protocol}", "protocol": protocol, "host": url.hostname}
        fields |= {"port": str(port), "nonProxyHosts": _exempt(given.get("no", ""))}
        for tag, value in (("username", url.username), ("password", url.password)):
            if value:
                name = f"LEAKBENCH_{protocol}_PROXY_{tag}".upper()
                variables[name], fields[tag] = unquote(value), f"${{env.{name}}}"
        proxy = SubElement(proxies, "proxy")
        for tag, text in fields.items():
            SubElement(proxy, tag).text = text
    return proxies, variables


def _exempt(no_proxy: str) -> str:
    """A name there covers the hosts beneath it. Maven knows no ports and no address ranges."""
    entries = map(re.compile(r"(?:\*?\.)?([\w.*-]+)(:\d+)?").fullmatch, re.split(r"[, ]", no_proxy))
    return "|".join(f"{found[1]}|*.{found[1]}" for found in entries if found)
