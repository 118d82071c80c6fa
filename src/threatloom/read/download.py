"""Fetch the one URL that the user gave, within a size and a time."""

import ipaddress
import socket
import time
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread

import httpx

from threatloom.read import limits
from threatloom.read.limits import Unreadable, check_size

MAX_REDIRECTS = 10
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "message/rfc822": ".eml",
}


def download(url: str) -> tuple[bytes, str]:
    """The content, and the suffix that its media type stands for."""
    result: Future[tuple[bytes, str]] = Future()
    deadline = time.monotonic() + limits.DOWNLOAD_SECONDS

    def fetch() -> None:
        try:
            result.set_result(_follow(url, deadline))
        except Exception as error:
            result.set_exception(error)

    # httpx times each read alone, so a server that drips its headers would never time out.
    Thread(target=fetch, daemon=True).start()
    try:
        return result.result(limits.DOWNLOAD_SECONDS)
    except (TimeoutError, httpx.TimeoutException) as error:
        raise Unreadable(
            f"did not arrive within {limits.DOWNLOAD_SECONDS} seconds; save it and give the file."
        ) from error
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise Unreadable(f"cannot be fetched: {str(error).rstrip('.')}.") from error


def _follow(url: str, deadline: float) -> tuple[bytes, str]:
    headers = {"User-Agent": "threatloom"}
    with httpx.Client(headers=headers, timeout=limits.DOWNLOAD_SECONDS) as client:
        request = client.build_request("GET", url)
        first = request.url.host
        for _ in range(MAX_REDIRECTS + 1):
            response = client.send(request, stream=True)
            if response.next_request is None:
                return _content(response, deadline)
            response.close()
            request = response.next_request
            if request.url.host != first and _is_local(request.url.host) and not _is_local(first):
                raise Unreadable(f"redirects into a private network, to {request.url.host}.")
    raise Unreadable(f"redirects more than {MAX_REDIRECTS} times; save it and give the file.")


def _is_local(host: str) -> bool:
    with suppress(OSError):  # behind a proxy, only the proxy can resolve names
        addresses = [ipaddress.ip_address(found[4][0]) for found in socket.getaddrinfo(host, None)]
        return not all(address.is_global for address in addresses)
    return False


def _content(response: httpx.Response, deadline: float) -> tuple[bytes, str]:
    if not response.is_success:
        raise Unreadable(
            f"the server answered {response.status_code} {response.reason_phrase}; "
            "check the address, or save the page in a browser and give the file."
        )
    check_size(int(response.headers.get("Content-Length", 0)), limits.MAX_BYTES)
    content = bytearray()
    for part in response.iter_bytes():
        content += part
        check_size(len(content), limits.MAX_BYTES)
        if time.monotonic() > deadline:
            raise TimeoutError
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    by_name = ".md" if response.url.path.endswith(".md") else ""
    return bytes(content), _SUFFIXES.get(media_type, by_name)
