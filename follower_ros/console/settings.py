"""The parameters of the operator node, which are all the console's."""

import ipaddress
from dataclasses import dataclass

from follower_ros.core.settings import Settings, setting
from follower_ros.errors import InvalidInput

MIN_TOKEN_LENGTH = 16


@dataclass(frozen=True)
class ConsoleSettings(Settings):
    console: bool = setting(True, "Serve the web console. The services work without it.")
    console_address: str = setting(
        "127.0.0.1", "The IP address to listen on. Any but loopback needs console_token."
    )
    console_port: int = setting(
        8470,
        "The port to listen on, or the next free one of ten. 0 takes any free port.",
        limits=(0, 65535),
    )
    console_token: str = setting(
        "",
        f"A secret of {MIN_TOKEN_LENGTH} characters or more that a browser must give. "
        'It reads back as "(hidden)".',
        secret=True,
    )
    console_hosts: str = setting(
        "", "Host names that the console is reached by besides this machine's, comma-separated."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            address = ipaddress.ip_address(self.console_address)
        except ValueError as error:
            raise InvalidInput(
                "Parameter console_address must be an IP address such as 127.0.0.1 or 0.0.0.0, "
                f"not {self.console_address!r}."
            ) from error
        if self.console_token and len(self.console_token) < MIN_TOKEN_LENGTH:
            raise InvalidInput(
                f"Parameter console_token must have at least {MIN_TOKEN_LENGTH} characters."
            )
        # A further host name on loopback means a proxy in front, which other machines can reach.
        reachable = not address.is_loopback or self.console_hosts
        if self.console and reachable and not self.console_token:
            raise InvalidInput(
                "Other machines could reach the console with this console_address or "
                "console_hosts, so parameter console_token must be set."
            )
