"""Ends a gRPC call whose answer lies unread. gRPC can only send a status, which waits behind that answer."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import unquote

import psutil

from nerlink_server.logs import logger


def cut_connection(peer: str) -> None:
    """`peer` is as a call's context gives it: `ipv4:127.0.0.1:40000` or `ipv6:%5B::1%5D:40000`."""
    host, _, port = unquote(peer).partition(":")[2].rpartition(":")
    wanted = _plain(host.strip("[]"), int(port)) if port else None  # it has left already
    for each in psutil.Process().net_connections("tcp"):
        if each.raddr and _plain(*each.raddr) == wanted:
            with suppress(OSError), socket.fromfd(each.fd, each.family, each.type) as connection:
                if _plain(*connection.getpeername()[:2]) == wanted:  # gRPC may have used the number again
                    connection.shutdown(socket.SHUT_RDWR)
                    logger.warning("closed a connection whose answer lay unread")


def _plain(host: str, port: int) -> tuple[object, int]:
    address = ipaddress.ip_address(host.partition("%")[0])
    return getattr(address, "ipv4_mapped", None) or address, port
