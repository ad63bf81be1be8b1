"""The console's web server, on a thread of its own."""

import errno
import ipaddress
import socket
import threading

import uvicorn

from follower_ros.console.app import Robot, create_app
from follower_ros.console.settings import ConsoleSettings
from follower_ros.console.state import LiveState
from follower_ros.errors import Unavailable

_PORTS_TRIED = 10
_MAX_CONNECTIONS = 200


class Server:
    """Serves from construction until `close`. Raises `Unavailable` when it cannot listen."""

    def __init__(self, robot: Robot, live: LiveState, settings: ConsoleSettings) -> None:
        listener = _listen(settings.console_address, settings.console_port)
        port = listener.getsockname()[1]
        self.url = f"http://{_host(settings.console_address)}:{port}/"
        config = uvicorn.Config(
            create_app(robot, live, settings, port),
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_graceful_shutdown=3,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=self._server.run, args=([listener],), name="console", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()


def _listen(address: str, first_port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    ports = range(first_port, min(first_port + _PORTS_TRIED, 65536))
    for port in ports:
        try:
            listener = socket.create_server((address, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise Unavailable(f"Cannot listen on {address}:{port}: {error}.") from error
        else:
            # Without it each reply on a kept connection waits 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise Unavailable(f"Ports {ports[0]} to {ports[-1]} are all in use; set console_port.")


def _host(address: str) -> str:
    if ipaddress.ip_address(address).is_unspecified:
        return socket.gethostname()
    return f"[{address}]" if ":" in address else address
