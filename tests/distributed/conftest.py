import socket

import pytest


@pytest.fixture(autouse=True)
def gloo_on_loopback(monkeypatch):
    """Otherwise gloo listens on the address of the machine's name."""
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
