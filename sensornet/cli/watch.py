"""`sensornet watch`."""

lazy import asyncio

from sensornet.cli import network_options
from sensornet.cli.output import FAILED, FINISHED, complain, console
from sensornet.cli.signals import until_signal
lazy from sensornet.remote.client import Address, Client, Unreachable, token_from_environment
lazy from sensornet.remote.watch import StatusWatch
lazy from sensornet.ui.terminal.display import Display
lazy from sensornet.ui.terminal.table import closing_report


def watch(
    url: network_options.Url,
    /,
    *,
    ca: network_options.Ca = None,
    wait: network_options.Wait = 600,
    retry: network_options.Retry = 60,
) -> int:
    """Show a coordinator's live dashboard, with each node's health."""
    network_options.check_seconds("--wait", wait)
    network_options.check_seconds("--retry", retry)
    address = Address.parse(url, token_from_environment(), ca)
    screen, watching = console(), StatusWatch(wait, retry)

    async def show() -> None:
        async with Client(address) as client:
            following = asyncio.create_task(watching.follow(client))
            try:
                with Display(screen, is_paced=True) as display:
                    while not (await asyncio.wait([following], timeout=0.05))[0]:
                        display.warn(watching.trouble)
                        if status := watching.status:
                            display.refresh(lambda: status)
                following.result()
            finally:
                following.cancel()

    try:
        until_signal(show())
    except Unreachable as error:
        complain(f"cannot reach the coordinator at {address.url}: {error}")
    if watching.status is None:
        return FAILED
    screen.print(closing_report(watching.status, screen.width))
    if watching.status.error:
        complain(watching.status.error)
    return FINISHED if watching.status.status == "finished" else FAILED
