"""The link that logs in. The token follows a `#`, so that no request, and so no proxy's log, holds it."""

import shlex
import sys
from pathlib import Path
from urllib.parse import quote

from micronilm.errors import MicronilmError
from micronilm.service.config import Web
from micronilm.service.state import read_notes, read_token, require_state

_EVERY_ADDRESS = ("0.0.0.0", "::")


def address_of(settings: Web) -> str:
    host = "localhost" if settings.host in _EVERY_ADDRESS else settings.host
    return f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"


def link_for(folder: Path) -> str:
    """It only reads, so root may ask while the service runs as another user."""
    require_state(folder)
    address, token = read_notes(folder).page, read_token(folder)
    if not (address and token):
        raise MicronilmError("the page has not been served with a token; start `serve`, or open it in Home Assistant")
    return f"{address}/login#{quote(token)}"


def greeting(folder: Path, address: str) -> str:
    """A log is kept, and pasted into forums. So only a terminal is shown the token."""
    if not address:
        return "The page opens through its proxy"
    if sys.stderr.isatty():
        return f"The page is at {address}/login#{quote(read_token(folder))}"
    command = shlex.join([sys.executable, "-m", "micronilm", "login", "--state", str(folder.absolute())])
    return f"The page is at {address}. For a link that logs in, run this as the folder's owner or as root: {command}"
